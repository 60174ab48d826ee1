"""What a microphone hears besides talk: breath, thumps, pens, paper and the room's steady noise."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from diar.audio import SAMPLE_RATE, Floats
from local.simulation.channels import at_level, decibels, equalised, excerpt, music
from local.simulation.noises import coloured_noise


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def steady_noise(samples: int, noises: Sequence[Floats], rng: Generator) -> Floats:
    """At unit power: ventilation, and at times mains hum, a recorded noise or music."""
    noise = at_level(coloured_noise(samples, 1 - log_uniform(rng, 0.01, 0.7), rng))
    kind = rng.random()
    if kind < 0.15:
        period = equalised(rng.standard_normal(rng.choice([133, 160, 267, 320]), "f4"), 8, rng)
        noise += at_level(np.resize(period, samples), rng.uniform(-15, 5))
    elif kind < 0.4 and noises:
        noise += at_level(_recorded(samples, noises, rng), rng.uniform(0, 15))
    elif 0.4 <= kind < 0.44:
        noise += at_level(excerpt(music(8, rng), samples, rng), rng.uniform(0, 12))
    return at_level(equalised(noise, 3, rng))


def bustle(samples: int, noises: Sequence[Floats], rng: Generator) -> Floats:
    """A few sources that each sound now and then, or nearly always, at up to unit power."""
    mix = np.zeros(samples, np.float32)
    for _ in range(rng.integers(1, 5)):
        sound = _source(6 * SAMPLE_RATE, noises, rng)
        loudest, rest = rng.uniform(-15, 0), log_uniform(rng, 0.2, 15)
        start = int(rng.uniform(0, rest) * SAMPLE_RATE)
        while start < samples:
            length = int(log_uniform(rng, 0.2, 4) * SAMPLE_RATE)
            fade = signal.windows.tukey(length, rng.uniform(0.05, 1)).astype(np.float32)
            burst = excerpt(sound, length, rng) * fade * decibels(loudest - rng.uniform(0, 12))
            mix[start : start + length] += burst[: samples - start]
            start += length + int(rng.exponential(rest) * SAMPLE_RATE)
    return mix


def _source(samples: int, noises: Sequence[Floats], rng: Generator) -> Floats:
    kind = rng.integers(5 if noises else 3)
    if kind == 0:  # breath or wind on the microphone
        sound = _band(samples, 30, log_uniform(rng, 80, 800), rng) * _swell(samples, 1, 20, rng)
    elif kind == 1:  # paper, clothes, a pen or breath from afar
        low = log_uniform(rng, 50, 3000)
        sound = _band(samples, low, low * log_uniform(rng, 2, 60), rng)
        sound *= _swell(samples, 1, 60, rng)
    elif kind == 2:  # steps, knocks, keys and crackle
        strikes = rng.random(samples) < log_uniform(rng, 2, 100) / SAMPLE_RATE
        time = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
        decay = np.exp(-time / log_uniform(rng, 0.002, 0.05))
        ring = _band(len(time), 30, log_uniform(rng, 100, 20000), rng) * decay
        sound = signal.oaconvolve(strikes * rng.lognormal(0, 0.8, samples), ring)[:samples]
    else:
        sound = _recorded(samples, noises, rng)
    return at_level(equalised(sound.astype(np.float32), rng.uniform(2, 7), rng))


def _band(samples: int, low: float, high: float, rng: Generator) -> Floats:
    edges = low, min(high, 0.49 * SAMPLE_RATE)
    shape = signal.butter(rng.integers(1, 3), edges, "bandpass", fs=SAMPLE_RATE, output="sos")
    return signal.sosfilt(shape, rng.standard_normal(samples))


def _swell(samples: int, slowest: float, fastest: float, rng: Generator) -> Floats:
    """A random envelope that turns between `slowest` and `fastest` times a second."""
    count = int(log_uniform(rng, slowest, fastest) * samples / SAMPLE_RATE) + 2
    knots = rng.lognormal(0, rng.uniform(0.3, 1.2), count)
    return np.interp(np.arange(samples), np.linspace(0, samples, count), knots).astype(np.float32)


def _recorded(samples: int, noises: Sequence[Floats], rng: Generator) -> Floats:
    """At another speed, so that a few recordings stand for many."""
    speed = log_uniform(rng, 0.5, 1.4)
    piece = excerpt(noises[int(rng.integers(len(noises)))], int(samples * speed) + 8, rng)
    return np.resize(soxr.resample(piece, speed, 1, "LQ"), samples)
