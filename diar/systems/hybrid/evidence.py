"""The log-odds that two groups of pieces are one speaker, by voice, place and the segmenter."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diar.audio import Floats
from diar.neural.voice import voice_noise
from diar.systems.hybrid.settings import HybridSettings

Indices = NDArray[np.intp]


class Weights(NamedTuple):
    voice: float
    contrast: float
    place: float
    joined: float
    """For the segmenter hearing both sides as one speaker."""
    parted: float
    """For it hearing them as two."""
    absent: float = 0
    """For how often two such talkers would have met. One who has moved never meets their past."""
    move_cost: float = np.inf
    """People move, so different places can only count this much against one speaker."""
    mingled: float = 0
    """More against different places that take turns, as nobody does with themselves."""


SORTING = Weights(voice=7.2, contrast=9.0, place=4.0, joined=1.3, parted=0.7)
"""For giving pieces to speakers."""
COUNTING = Weights(
    voice=25, contrast=1.55, place=2.9, joined=0.8, parted=3, absent=1.5, move_cost=3.7, mingled=2
)
"""For deciding whether two sets of pieces are different people at all."""
VOICE_SPREAD = 10.0
LIVELINESS = 12.0
"""Two voices must lie this many times further apart than one usually wanders in that direction.
People in conversation vary far more than the readers on whom the threshold was set."""
MOST_WANDERINGS = 256
CONTRAST_NOISE, CONTRAST_THRESHOLD, CONTRAST_SPREAD = 0.74, 0.94, 2.6


class Groups(NamedTuple):
    """Pieces, or groups of them. Everything is a sum over pieces, so that groups simply add."""

    seconds: Floats
    pairs: Floats
    """(6, groups, groups): the inner products of voices and of contrasts, and place evidence,
    each times both sides' seconds; then the three kinds of `encounters`."""
    noise: float
    """See `voice_noise`."""
    sways: Floats
    """(groups, wanderings): the inner products of voices and `wanderings`, times the seconds."""

    @property
    def squares(self) -> Floats:
        """(2, groups): a view of each group's own inner products."""
        return self.pairs[:2].diagonal(axis1=1, axis2=2)

    def pooled(self, labels: Indices) -> "Groups":
        members = one_hot(labels)
        pairs = members.T @ self.pairs @ members
        return Groups(self.seconds @ members, pairs, self.noise, members.T @ self.sways)


def one_hot(labels: Indices) -> Floats:
    return np.eye(labels.max() + 1, dtype=np.float32)[labels]


def make_groups(
    seconds: Floats,
    voices: Floats,
    contrasts: Floats,
    places: Floats,
    met: Floats,
    wandering: Floats,
) -> Groups:
    centred = voices - voices.mean(axis=0)  # only gaps matter, and small sums round less
    pairs = np.stack([centred @ centred.T, contrasts @ contrasts.T, places, *met])
    pairs[:3] *= np.outer(seconds, seconds)
    some = wandering[:: len(wandering) // MOST_WANDERINGS + 1]
    return Groups(seconds, pairs, voice_noise(wandering), seconds[:, None] * centred @ some.T)


def gap_odds(gap: Floats, noise: Floats, threshold: Floats | float, spread: float) -> Floats:
    """A Gaussian log-likelihood ratio, per two dimensions, for the squared gap between two means.

    The gap is narrow for one speaker, `1 + spread` times as wide for two, and `noise` widens both.
    Without noise the ratio is zero at `threshold`.
    """
    drift = threshold * spread / ((1 + spread) * float(np.log1p(spread)))
    same = noise + drift
    apart = same + spread * drift
    return np.log(apart / same) - gap * (1 / same - 1 / apart)


def evidence(
    between: Groups,
    seconds: Floats,
    squares: tuple[Floats, Floats],
    weights: Weights,
    settings: HybridSettings,
    sways: Floats | None = None,
) -> Floats:
    """Rows against columns. `between` describes the rows, and `seconds` and `sways` the columns."""
    rows, pairs = between.seconds[:, None], between.pairs
    both, brevity = rows * seconds, np.reciprocal(rows) + np.reciprocal(seconds)
    gaps = squares[0][..., None] / rows**2 + squares[1] / seconds**2 - 2 * pairs[:2] / both
    threshold = np.full_like(both, settings.voice_threshold)
    if sways is not None and sways.size:
        along = (between.sways / rows)[:, None] - sways / seconds[:, None]
        usual = np.median(along**2, axis=2) / np.maximum(gaps[0], 1e-3)
        threshold = np.maximum(threshold, LIVELINESS * usual)
    voice = gap_odds(gaps[0], between.noise * brevity, threshold, VOICE_SPREAD)
    contrast = gap_odds(gaps[1], CONTRAST_NOISE * brevity, CONTRAST_THRESHOLD, CONTRAST_SPREAD)
    joined, parted, expected = np.log1p(np.maximum(pairs[3:], 0))
    place = weights.place * pairs[2] / both
    mingled = np.minimum((pairs[3] + pairs[4]) / (pairs[5] + 1), 1)
    return (
        weights.voice * voice
        + weights.contrast * contrast
        + np.maximum(place, -weights.move_cost)
        + weights.mingled * mingled * np.minimum(place, 0)
        + weights.joined * joined
        - weights.parted * parted
        + weights.absent * expected
    )


def affinities(pieces: Groups, labels: Indices, settings: HybridSettings) -> Floats:
    """(pieces, speakers) evidence. A piece is left out of its own speaker, unless it is alone."""
    members, speakers = one_hot(labels), pieces.pooled(labels)
    own = members * (members.sum(axis=0) > 1)
    towards = pieces.pairs @ members
    itself = pieces.pairs.diagonal(axis1=1, axis2=2)[..., None]
    return evidence(
        pieces._replace(pairs=towards - own * itself),
        speakers.seconds - own * pieces.seconds[:, None],
        (pieces.squares, speakers.squares[:, None] - own * (2 * towards[:2] - itself[:2])),
        SORTING,
        settings,
    )
