"""What lies between a voice and its file: responses, equalisers, music, telephones and codecs."""

import io

import numpy as np
import soundfile as sf
import soxr
from numpy.random import Generator
from scipy import fft, signal

from diar.audio import SAMPLE_RATE, Floats

TELEPHONE_RATE = 8000
TELEPHONE_BAND = signal.butter(3, (250, 3500), "bandpass", fs=TELEPHONE_RATE, output="sos")
TELEPHONE_CODECS = ("ULAW", "ULAW", "GSM610", "G721_32")


def decibels(gain: float) -> float:
    return 10 ** (gain / 20)


def at_level(sound: Floats, gain_db: float = 0) -> Floats:
    """Scaled to unit power, then by the gain."""
    return sound * np.float32(decibels(gain_db) / (sound.std() + 1e-9))


def excerpt(sound: Floats, samples: int, rng: Generator) -> Floats:
    """From a random place, going round if the sound is too short."""
    first = rng.integers(len(sound))
    if first + samples <= len(sound):
        return sound[first : first + samples]
    return np.resize(np.roll(sound, -first), samples)


def equalised(sound: Floats, spread_db: float, rng: Generator) -> Floats:
    """Through smooth random gains over frequency, finer towards the low end."""
    orders = np.arange(1, 9)[:, None]
    shapes = np.cos(np.pi * orders * np.linspace(0, 1, 129) ** 0.5) / orders**0.5
    gains = 10 ** (rng.standard_normal(8) @ shapes * spread_db / 20)
    taps = fft.fftshift(fft.irfft(gains)) * np.hanning(256)
    return signal.oaconvolve(sound, taps.astype(np.float32), "same")


def statistical_response(rt60: float, direct_db: float, rng: Generator) -> Floats:
    """A direct path, `direct_db` above sparse early echoes and a dense, decaying tail."""
    time = np.arange(int(rt60 * SAMPLE_RATE)) / SAMPLE_RATE
    density = np.minimum((time / rng.uniform(0.02, 0.08)) ** 2 + 0.005, 1)
    echoes = rng.standard_normal(len(time)) * (rng.random(len(time)) < density) / density**0.5
    response = equalised((echoes * 10 ** (-3 * time / rt60)).astype(np.float32), 1.5, rng)
    response *= decibels(-direct_db) / np.linalg.norm(response)
    response[0] += 1
    return response


def damped(response: Floats, rt60: float) -> Floats:
    """A measured (..., taps) response from its direct path on, as if the walls absorbed more."""
    first = max(int(np.abs(np.atleast_2d(response)).max(axis=0).argmax()) - 32, 0)
    kept = response[..., first : first + int(rt60 * SAMPLE_RATE)]
    return kept * 10 ** (-3 * np.arange(kept.shape[-1], dtype="f4") / (rt60 * SAMPLE_RATE))


def music(seconds: float, rng: Generator) -> Floats:
    """Random notes of a pentatonic scale on one synthetic instrument, with a drum or without."""
    beat, time = int(rng.uniform(0.12, 0.5) * SAMPLE_RATE), np.arange(SAMPLE_RATE) / SAMPLE_RATE
    orders = np.arange(1, 9)[:, None]
    timbre = rng.uniform(0.2, 1, orders.shape) * orders ** -rng.uniform(0.5, 2)
    envelope = np.exp(-time * rng.uniform(1, 8)) * np.minimum(time * rng.uniform(10, 300), 1)
    steps = (12 * np.arange(3)[:, None] + [0, 2, 4, 7, 9]).ravel()
    sounds = [
        (timbre * np.sin(2 * np.pi * pitch * orders * time)).sum(axis=0) * envelope
        for pitch in rng.uniform(60, 130) * 2 ** (steps / 12)
    ]
    drum = rng.standard_normal(SAMPLE_RATE) * np.exp(-40 * time) * rng.choice([0, 0.7])
    mix = np.zeros(int((seconds + 1) * SAMPLE_RATE), np.float32)
    for start in range(0, len(mix) - SAMPLE_RATE, beat):
        notes = rng.integers(len(sounds), size=rng.integers(1, 4))
        mix[start : start + SAMPLE_RATE] += drum + sum(sounds[note] for note in notes)
    return at_level(mix[:-SAMPLE_RATE])


def _recoded(sound: Floats, rate: int, **format: object) -> Floats:
    file = io.BytesIO()
    sf.write(file, sound * (0.8 / (np.abs(sound).max() + 1e-9)), rate, **format)
    file.seek(0)
    return np.resize(sf.read(file, dtype="float32")[0], len(sound))


def telephone(sound: Floats, rng: Generator) -> Floats:
    """Through the telephone band and one of its codecs, at unit power."""
    narrow = signal.sosfilt(TELEPHONE_BAND, soxr.resample(sound, SAMPLE_RATE, TELEPHONE_RATE))
    coded = _recoded(narrow, TELEPHONE_RATE, format="WAV", subtype=rng.choice(TELEPHONE_CODECS))
    return at_level(np.resize(soxr.resample(coded, TELEPHONE_RATE, SAMPLE_RATE), len(sound)))


def mp3(sound: Floats, rng: Generator) -> Floats:
    """Through MP3 at a low bit rate, at unit power."""
    level = rng.uniform(0.6, 0.95)
    return at_level(_recoded(sound, SAMPLE_RATE, format="MP3", compression_level=level))
