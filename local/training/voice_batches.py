"""Endless batches of filterbanks: clean readers, heard through random rooms, noise and channels."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from diar.audio import SAMPLE_RATE, Floats
from diar.frames import FRAME_HOP
from diar.frontend import fbank
from local.simulation import channels
from local.simulation.channels import at_level, excerpt
from local.simulation.noises import coloured_noise

SPEEDS = (0.88, 1, 1.12)
"""Each reader at each speed counts as a speaker of its own."""
FFT_SIZE = 32768
LEAD = 3200
"""Samples before a clip whose echoes reach into it."""
RESPONSES = 3000
GROUP, NEIGHBOURS = 8, 150
ENVELOPE_ORDER = 28
"""Cepstra below this order are the vocal tract, and those above it the harmonics."""
TYPICAL_SECONDS = 30
"""A reader who has more than this is drawn no more often for it."""


@cache
def pitch_shift(percent: int) -> Floats:
    """The matrix that moves a log spectrum's harmonics, and leaves its envelope in place."""
    bins = np.arange(fbank.FFT_SIZE // 2 + 1)
    cosines = fft.dct(np.eye(len(bins)), norm="ortho")[:, :ENVELOPE_ORDER]
    envelope = cosines @ cosines.T
    stretch = np.maximum(1 - np.abs(bins[:, None] - bins / (1 + percent / 100)), 0)
    return (envelope + (np.eye(len(bins)) - envelope) @ stretch).astype(np.float32)


class VoiceBatches:
    def __init__(
        self, tapes: Sequence[Floats], measured: Sequence[Floats], noises: Sequence[Floats]
    ) -> None:
        rng = np.random.default_rng(0)
        self.voices = [
            soxr.resample(tape, SAMPLE_RATE * speed, SAMPLE_RATE).astype(np.float16)
            for tape in tapes
            for speed in SPEEDS
        ]
        seconds = np.array([len(voice) / SAMPLE_RATE for voice in self.voices])
        shares = np.minimum(seconds, TYPICAL_SECONDS) ** 0.7
        self.shares = shares / shares.sum()
        self.responses = [self._response(measured, rng) for _ in range(RESPONSES)]
        hums = [
            channels.equalised(coloured_noise(4 * SAMPLE_RATE, pole, rng), 4, rng)
            for pole in rng.uniform(0, 0.99, 200)
        ]
        babble = [
            np.sum([excerpt(tapes[who], 4 * SAMPLE_RATE, rng) for who in crowd], axis=0)
            for crowd in (rng.choice(len(tapes), count) for count in rng.integers(3, 8, 200))
        ]
        recorded = [
            channels.equalised(soxr.resample(piece, rng.uniform(0.7, 1.4), 1), 3, rng)
            for noise in noises
            for piece in np.array_split(noise, len(noise) // (3 * SAMPLE_RATE) + 1)
            if piece.any()
        ]
        tunes = [channels.music(4, rng) for _ in range(100)]
        self.noises = [at_level(noise) for noise in (*hums, *babble, *recorded * 2, *tunes)]

    @staticmethod
    def _response(measured: Sequence[Floats], rng: Generator) -> NDArray[np.complex64]:
        """A room, or none, and a microphone's colouring."""
        kind, rt60 = rng.random(), rng.uniform(0.15, 0.9)
        if kind < 0.35:
            response = np.ones(1, np.float32)
        elif kind < 0.5 and measured:
            response = channels.damped(measured[int(rng.integers(len(measured)))], 2 * rt60)
        else:
            response = channels.statistical_response(rt60, rng.uniform(-8, 14), rng)
        coloured = channels.equalised(np.pad(response, 128), rng.uniform(1, 4), rng)
        return fft.rfft(coloured, FFT_SIZE)

    def _speech(self, voice: int, samples: int, rng: Generator) -> Floats:
        """Spliced from three places, so that the words cannot be learned by heart."""
        lengths = np.diff([0, *np.sort(rng.integers(samples, size=2)), samples])
        parts = [excerpt(self.voices[voice], n, rng).astype(np.float32) for n in lengths]
        fade = np.linspace(0, 1, 80, dtype=np.float32)
        for part in parts:
            if len(part) > len(fade):
                part[: len(fade)] *= fade
                part[-len(fade) :] *= fade[::-1]
        return np.concatenate(parts)

    def _heard(self, voice: int, samples: int, rng: Generator) -> Floats:
        speech = self._speech(voice, LEAD + samples, rng)
        if rng.random() < 0.1:
            other = self._speech(int(rng.integers(len(self.voices))), len(speech), rng)
            speech += other * channels.decibels(rng.uniform(-25, -10))
        response = self.responses[rng.integers(RESPONSES)]
        heard = at_level(fft.irfft(fft.rfft(speech, FFT_SIZE) * response)[LEAD : LEAD + samples])
        noise = excerpt(self.noises[int(rng.integers(len(self.noises)))], samples, rng)
        heard += noise * channels.decibels(-rng.triangular(2, 12, 45))
        channel = rng.random()
        if channel < 0.1:
            return channels.telephone(heard, rng)
        if channel < 0.12:
            return channels.mp3(heard, rng)
        return np.tanh(heard / 2) if channel < 0.16 else heard

    def clip(self, voice: int, frames: int, rng: Generator, pitch_share: float = 0.1) -> Floats:
        """(frames, bands), without their mean. Readers keep one pace and pitch; talkers do not."""
        hop = round(FRAME_HOP * rng.uniform(0.86, 1.14))
        heard = 0.03 * self._heard(voice, (frames - 1) * hop + fbank.WINDOW, rng)
        spectra = fbank.frame_spectra(sliding_window_view(heard, fbank.WINDOW)[::hop])
        power = spectra.real**2 + spectra.imag**2 + fbank.FLOOR
        if rng.random() < pitch_share:
            power = np.exp(np.log(power) @ pitch_shift(int(rng.integers(-12, 16))))
        features = np.log(power @ fbank.MEL_WEIGHTS + fbank.FLOOR)
        features -= features.mean(axis=0)
        if rng.random() < 0.4:
            first = rng.integers(fbank.BANDS)
            features[:, first : first + rng.integers(1, 9)] = 0
        return features

    def any_voices(self, count: int, rng: Generator) -> NDArray[np.int64]:
        return rng.choice(len(self.voices), count, False, self.shares)

    def similar_voices(
        self, count: int, centres: Floats, weights: Floats, rng: Generator
    ) -> NDArray[np.int64]:
        """Groups of neighbours among the unit `centres`, alike in sex and corpus at least."""
        shares = self.shares * weights / (self.shares @ weights)
        anchors = rng.choice(len(shares), -(-count // GROUP), False, shares)
        chosen = np.empty(0, np.int64)
        for cosines in centres[anchors] @ centres.T:
            cosines[chosen] = -1
            near = np.argsort(-cosines)[:NEIGHBOURS]
            chosen = np.append(
                chosen, rng.choice(near, GROUP, False, shares[near] / shares[near].sum())
            )
        return chosen[:count]
