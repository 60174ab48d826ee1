"""What an analysis says about who is who, for subsegments and for clusters of them."""

from typing import NamedTuple

import numpy as np

from diar.audio import Floats
from diar.frames import STEP_RATE
from diar.neural.calibration import CLIP_SECONDS, Calibration
from diar.neural.vectors import sigmoid, unit
from diar.systems.hybrid.analysis import Section
from diar.systems.hybrid.subsegments import links

ENDLESS_COSINE = 0.92
"""What the cosine for one speaker would be with endless speech. It fixes the noise's scale."""
PLACE_LIMIT = 4
NEAR_SECONDS = 20
SURE_LINK, PRIOR_PAIRS, WEAK_DIRECTION = 0.4, 20, 8


class Pairs(NamedTuple):
    """(n, n) sums over pairs of different subsegments."""

    joined: Floats
    """The segmenter hears one speaker in both."""
    parted: Floats
    """It hears two."""
    weight: Floats
    """The product of their durations."""
    place: Floats
    """The log-likelihood ratio for one place, times `weight`."""
    near_weight: Floats
    """As `weight`, but fading with the time between the two, since people and arrays move."""
    near_place: Floats


class Clusters(NamedTuple):
    """Subsegments, or clusters of them. Everything is a sum, so that clusters simply add."""

    count: Floats
    seconds: Floats
    embeddings: Floats
    """Times the duration."""
    embedding_squares: Floats
    signal: Floats
    """The part of an embedding's length that is expected to be the speaker, times the duration."""
    signal_squares: Floats
    agreement: Floats
    """The `place_agreement` of their section, times the duration."""
    pairs: Pairs

    def pooled(self, members: Floats) -> "Clusters":
        """`members` is (n, clusters)."""
        *sums, pairs = self
        return Clusters(
            *(members.T @ each for each in sums),
            Pairs(*(members.T @ each @ members for each in pairs)),
        )


def side_by_side(first: Clusters, second: Clusters) -> Clusters:
    """The clusters of different sections, between which there are no pairs."""
    before, after = len(first.seconds), len(second.seconds)
    pairs = zip(first.pairs, second.pairs, strict=True)
    return Clusters._make(
        [
            *map(np.concatenate, zip(first[:-1], second[:-1], strict=True)),
            Pairs(*(np.pad(a, (0, after)) + np.pad(b, (before, 0)) for a, b in pairs)),
        ]
    )


class Evidence(NamedTuple):
    """About one section's subsegments."""

    calibration: Calibration
    subsegments: Clusters
    discriminants: Floats
    gaps: Floats
    """The seconds from each subsegment's end to the next one's start."""


def noise_seconds(calibration: Calibration) -> float:
    """The duration at which an embedding is half speaker and half noise."""
    return CLIP_SECONDS * max(ENDLESS_COSINE / calibration.same - 1, 0.05)


def signal_share(seconds: Floats, calibration: Calibration) -> Floats:
    return np.sqrt(seconds / (seconds + noise_seconds(calibration)))


def gather_evidence(section: Section, calibration: Calibration) -> Evidence:
    seconds, times = section.seconds, section.times
    vectors = calibration.normalise(section.embeddings[: len(seconds)])
    joined, parted = links(section.membership)
    weight = np.outer(seconds, seconds) * (1 - np.eye(len(seconds), dtype=np.float32))
    near = weight / (1 + ((times[:, None] - times) / NEAR_SECONDS) ** 2)
    place, agreement = np.zeros_like(weight), 0.0
    if section.spatial.microphones > 1:
        place = np.tanh(section.spatial.place_llrs.astype(np.float32) / PLACE_LIMIT)
        unlinked = near * (joined + parted < 0.1)
        agreement = place_agreement(vectors, PLACE_LIMIT * place, unlinked, calibration)
    signal = seconds * signal_share(seconds, calibration)
    subsegments = Clusters(
        np.ones_like(seconds),
        seconds,
        seconds[:, None] * vectors,
        seconds**2,
        signal,
        signal**2,
        seconds * agreement,
        Pairs(joined, parted, weight, weight * place, near, near * place),
    )
    linked = np.argwhere(np.triu(joined - parted) > SURE_LINK)
    gaps = (section.subsegments[1:, 0] - section.subsegments[:-1, 1]) / STEP_RATE
    return Evidence(calibration, subsegments, discriminants(vectors, seconds, linked), gaps)


def place_agreement(
    vectors: Floats, place: Floats, weight: Floats, calibration: Calibration
) -> float:
    """0 to 1: how much more alike the voices are from one place than from two, in this recording.

    It is 1 if the difference is that between one speaker and two, and 0 for a useless array.
    """
    cosines = vectors @ vectors.T
    average = (weight * cosines).sum() / (weight.sum() + 1e-6)
    one, two = (
        (side * (cosines - average)).sum() / (side.sum() + 2)
        for side in (weight * sigmoid(place), weight * sigmoid(-place))
    )
    return float(np.clip((one - two) / (calibration.same - calibration.different), 0, 1))


def discriminants(vectors: Floats, seconds: Floats, linked: np.ndarray) -> Floats:
    """Unit vectors that keep what tells this recording's speakers apart, as LDA would.

    The within-speaker covariance comes from the pairs that the segmenter links. Being relative,
    these sort subsegments well, but cannot say how many speakers there are.
    """
    count, size = vectors.shape
    within = vectors[linked[:, 0]] - vectors[linked[:, 1]]
    within /= np.sqrt((1 / seconds[linked]).sum(axis=1, keepdims=True))
    prior = ((within**2).sum() / size + 1e-3) / (len(within) + 1)
    scatter = within.T @ within + np.eye(size, dtype="f4") * prior * (len(within) + PRIOR_PAIRS)
    whitening = np.linalg.inv(np.linalg.cholesky(scatter / (2 * len(within) + PRIOR_PAIRS))).T
    white = (vectors - seconds @ vectors / seconds.sum()) @ whitening
    spreads, axes = np.linalg.eigh((white.T * seconds) @ white / count)
    spreads = spreads.clip(0)
    return unit(white @ axes * np.sqrt(spreads / (spreads + WEAK_DIRECTION * (1 + size / count))))
