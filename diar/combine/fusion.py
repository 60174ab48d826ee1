"""Fusion: align the labels of any number of outputs, then vote piece by piece, with overlap.

The outline is that of D. Raj and others, "DOVER-Lap: a method for combining overlap-aware
diarization outputs", IEEE SLT 2021. The weights and the repair of split speakers are ours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from diar.combine.labels import align_labels
from diar.combine.reliability import estimate_weights, reports_overlap
from diar.errors import DiarError
from diar.evaluate.der import Indices
from diar.evaluate.timeline import Activity, Floats, Timeline, speakers_of
from diar.settings import option
from diar.turns import ANY_NUMBER, SpeakerLimits, Turn

CONTEXT_WEIGHT = 0.9
"""Below 1, so that the votes nearby never overturn a unanimous piece."""
ROUNDS = 2


@dataclass(frozen=True)
class FusionSettings:
    context: float = option(1.0, "Seconds around a moment whose votes help to decide it")
    estimate_reliability: bool = option(True, "Weigh inputs by how well they agree with the rest")

    def __post_init__(self) -> None:
        if self.context < 0:
            raise DiarError(f"the context must not be negative, as {self.context} is")


DEFAULTS = FusionSettings()


def fuse(
    inputs: Sequence[Sequence[Turn]],
    weights: Sequence[float] | None = None,
    limits: SpeakerLimits = ANY_NUMBER,
    settings: FusionSettings = DEFAULTS,
) -> list[Turn]:
    """One recording's fused turns. `weights` multiply the estimated reliabilities."""
    given = [1.0] * len(inputs) if weights is None else weights
    if len(given) != len(inputs) or not (all(0 <= each < np.inf for each in given) and any(given)):
        raise DiarError(f"expected {len(inputs)} weights, none negative and not all zero")
    # Sorted, so that ties fall the same way in whatever order the inputs come.
    order = sorted(
        np.flatnonzero(given).tolist(), key=lambda index: (sorted(inputs[index]), given[index])
    )
    outputs = [sorted(inputs[index]) for index in order]
    timeline = Timeline(*outputs)
    activities = [timeline.activity(turns) for turns in outputs]
    if not any(activity.any() for activity in activities):
        return []
    shares = np.array(given)[order] / max(given)
    if settings.estimate_reliability:
        shares *= estimate_weights(activities, timeline.durations)
    shares /= shares.sum()

    speaking = _how_many(activities, shares, timeline.durations)
    labels, votes = align_labels(activities, shares, timeline.durations)
    fused = _who(votes, speaking, timeline, limits, settings.context)
    for _ in range(ROUNDS):
        votes = np.zeros_like(votes)
        for share, activity, own in zip(shares, activities, labels, strict=True):
            votes += share * _shared_votes(activity, own, fused, timeline.durations)
        fused = _who(votes, speaking, timeline, limits, settings.context)

    ranking = [index for index in np.argsort(-shares, kind="stable") if outputs[index]]
    if fused.any(axis=1).sum() < limits.minimum and limits.minimum > 1:
        for index in ranking:
            if limits.minimum <= len(activities[index]) <= (limits.maximum or np.inf):
                return outputs[index]
    names = _names(speakers_of(outputs[ranking[0]]), labels[ranking[0]], len(fused))
    return sorted(
        Turn(start, end, name)
        for name, row in zip(names, fused, strict=True)
        for start, end in timeline.regions(row)
    )


def _how_many(activities: Sequence[Activity], shares: Floats, durations: Floats) -> Indices:
    """All inputs vote on whether anyone speaks; only those that report overlap, on how many."""
    counts = np.array([activity.sum(axis=0) for activity in activities])
    aware = reports_overlap(activities, durations)
    counting = shares * aware if aware.any() else shares
    speaking = (shares @ (counts > 0) > 0.5 - 1e-9).astype(np.intp)
    for number in range(2, counts.max() + 1):
        speaking += (speaking > 0) & (counting @ (counts >= number) > counting.sum() / 2 - 1e-9)
    return speaking


def _who(
    votes: Floats, speaking: Indices, timeline: Timeline, limits: SpeakerLimits, context: float
) -> Activity:
    """The most voted speakers in each piece."""
    support = votes + CONTEXT_WEIGHT * _nearby(votes, timeline, context) if context else votes
    ranks = _ranks(support)
    if limits.maximum is not None:
        allowed = _ranks(np.dot(ranks < speaking, timeline.durations))[:, None] < limits.maximum
        ranks = np.where(allowed, _ranks(np.where(allowed, support, -1)), np.inf)
    return (ranks < speaking) & ((votes > 0) | (ranks == 0))


def _ranks(values: Floats) -> Floats:
    """0 for the largest in each column."""
    return np.argsort(np.argsort(-values, axis=0, kind="stable"), axis=0).astype(float)


def _nearby(votes: Floats, timeline: Timeline, context: float) -> Floats:
    """Mean votes around each piece, over three nested windows so that nearer time counts more."""
    middles = timeline.edges[1:] - timeline.durations / 2
    reaches = context * np.array([[0.5], [1], [2]])
    totals = np.pad(np.cumsum(votes * timeline.durations, axis=1), ((0, 0), (1, 0)))
    after, before = (
        np.array([np.interp(times, timeline.edges, total) for total in totals])
        for times in (middles + reaches, middles - reaches)
    )
    return ((after - before) / (2 * reaches)).mean(axis=1)


def _shared_votes(activity: Activity, own: Indices, fused: Activity, durations: Floats) -> Floats:
    """Let each of an input's speakers vote for the fused speakers in the shares it meets them.

    So both halves of a speaker whom the input split still count, and a merged one counts less.
    """
    alone = (activity.sum(axis=0) == 1) & (fused.sum(axis=0) == 1)
    met = (activity * (durations * alone)) @ fused.T
    met[np.arange(len(own)), own] += 1e-3  # for a speaker who is never alone
    return np.minimum((met / met.sum(axis=1, keepdims=True)).T @ activity, 1)


def _names(speakers: Sequence[str], labels: Indices, size: int) -> list[str]:
    """The names that the weightiest input gives, and new ones for speakers whom it lacks."""
    known = dict(zip(labels.tolist(), speakers, strict=True))
    new = (name for number in count(1) if (name := f"spk{number:02d}") not in speakers)
    return [known.get(label) or next(new) for label in range(size)]
