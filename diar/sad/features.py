"""What the GMM speech detectors share: their models, and the preparation of their features."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from diar.audio import Audio, Floats
from diar.frames import FRAME_RATE, Mask
from diar.frontend.cepstra import BANDS, POWER_FLOOR, cepstra, log_energy, with_derivatives
from diar.models.gmm import Gmm
from diar.sad.voicing import STEP, moving_mean, voicing

CHUNK = 600 * FRAME_RATE
CEPSTRA = 12
QUIET_SHARE = 0.1
LOUD_SHARES = (0.85, 0.99)
LOUD_VOWEL_SHARES = (0.5, 0.98)
MASKING = 10 ** (-28 / 10)  # a floor this far below loud speech hides breath and rustle
VERSION_1_MASKING = 10 ** (-25 / 10)
VOWEL = 0.7  # voicing that noise seldom reaches
LEAST_VOICING = 0.1
VOICING_SPANS = (1, 5, 15, 41)  # in steps of 30 ms
PAPERS_FEATURES = 3 * (CEPSTRA + 1)
FEATURES = PAPERS_FEATURES + len(VOICING_SPANS)
SMOOTHING = 20  # frames
STEADY_DECIBELS = 5.0


@dataclass(frozen=True)
class SpeechModels:
    """Models of features that were divided by `scale`."""

    speech: Gmm
    non_speech: Gmm
    scale: Floats

    @property
    def voiced(self) -> bool:
        """Whether they take voicing, as those of version 1 do not."""
        return len(self.scale) == FEATURES


@dataclass(frozen=True)
class Chunk:
    """Some minutes of a recording, which a detector adapts to on their own."""

    frames: slice
    features: Floats
    energy: Floats
    audible: Mask  # not digital silence
    steady: bool  # the level never moves as speech makes it


def chunks(
    beam: Audio, power: Floats, crossings: Floats | None = None, voiced: bool = True
) -> Iterator[Chunk]:
    """From band powers: 12 cepstra and `crossings` or else energy, two derivatives, and voicing.

    They are relative to those of the quietest frames, so gain and colour do not matter.
    Without `voiced` they are the features of models of version 1.
    """
    edges = np.linspace(0, len(power), max(round(len(power) / CHUNK), 1) + 1).astype(int)
    for frames in (slice(*span) for span in pairwise(edges)):
        bands = power[frames]
        energy = log_energy(bands)
        audible = _audible(energy)
        if audible.sum() <= SMOOTHING:
            continue
        low, high, highest = np.quantile(energy[audible], [QUIET_SHARE, *LOUD_SHARES])
        quiet, loud = audible & (energy <= low), (energy >= high) & (energy <= highest)
        if voiced:
            means = _voicing_means(beam, frames, quiet, loud)
            floor = _loud_voice(bands, energy, means[:, 0] * audible) * np.float32(MASKING)
        else:
            means = np.empty((len(bands), 0), np.float32)
            floor = bands[loud].mean(axis=0) * np.float32(VERSION_1_MASKING)
        masked = bands + floor
        last = log_energy(masked) if crossings is None else crossings[frames]
        statics = np.column_stack([cepstra(masked, CEPSTRA), last])
        statics -= statics[quiet].mean(axis=0)
        statics[~audible] = 0
        features = np.hstack([with_derivatives(statics), np.log(means + LEAST_VOICING)])
        yield Chunk(frames, features, energy, audible, _steady(energy[audible]))


def _voicing_means(beam: Audio, frames: slice, quiet: Mask, loud: Mask) -> Floats:
    """A column per span, so that consonants are seen with the vowels around them."""
    values = voicing(beam, frames, quiet, loud, MASKING)
    means = np.column_stack([moving_mean(values, span) for span in VOICING_SPANS])
    return np.repeat(means, STEP, axis=0)[: len(quiet)]


def _loud_voice(bands: Floats, energy: Floats, clarity: Floats) -> Floats:
    """The band powers of loud vowels. The loudest frames may be knocks, if little is said."""
    weights = np.square(np.maximum(clarity - VOWEL, 0)) + np.float32(1e-5)
    low, high = np.quantile(energy, LOUD_VOWEL_SHARES, weights=weights, method="inverted_cdf")
    weights *= (energy >= low) & (energy <= high)
    return weights @ bands / weights.sum()


def _audible(energy: Floats) -> Mask:
    """Neither digital silence, nor the partly filled windows beside it."""
    silent = energy < np.log(2 * BANDS * POWER_FLOOR)
    return np.convolve(silent, np.ones(5))[2:-2] == 0 if len(energy) else silent


def _steady(energy: Floats) -> bool:
    decibels = np.convolve(energy, np.full(SMOOTHING, 10 / np.log(10) / SMOOTHING), "valid")
    return bool(decibels.max() - np.quantile(decibels, QUIET_SHARE) < STEADY_DECIBELS)
