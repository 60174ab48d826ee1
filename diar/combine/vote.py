"""The AMI paper's vote: pick the one whole output that best stands for the majority.

M. Huijbregts, D. van Leeuwen and F. de Jong, "The majority wins: a method for combining speaker
diarization systems", Interspeech 2009.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from diar.evaluate.der import activity_errors
from diar.evaluate.timeline import Floats, Timeline
from diar.turns import Turn


class Vote(NamedTuple):
    ranking: list[int]
    """Every input's index, best first: the majority group, then the rest."""
    majority: list[int]
    distances: Floats

    @property
    def winner(self) -> int:
        return self.ranking[0]


def vote(inputs: Sequence[Sequence[Turn]]) -> Vote:
    """Split the outputs into two groups and take the most central member of the larger.

    Ties, between groups or members, go to the one nearer to all inputs, then to the earlier.
    """
    distances = symmetric_distances(inputs)
    overall = distances.sum(axis=1).round(6)
    majority = min(_two_groups(distances), key=lambda group: (-len(group), overall[group].min()))
    within = distances[:, majority].sum(axis=1).round(6)
    ranking = sorted(range(len(inputs)), key=lambda i: (i not in majority, within[i], overall[i]))
    return Vote(ranking, sorted(majority), distances)


def symmetric_distances(inputs: Sequence[Sequence[Turn]]) -> Floats:
    """DER(A against B) + DER(B against A), in percent, with no collar."""
    timeline = Timeline(*inputs)
    activities = [timeline.activity(turns) for turns in inputs]
    distances = np.zeros((len(inputs), len(inputs)))
    for a, b in combinations(range(len(inputs)), 2):
        errors = activity_errors(activities[a], activities[b], timeline.durations)
        distances[a, b] = distances[b, a] = errors.der + errors.swapped().der
    return distances


def _two_groups(distances: Floats) -> list[list[int]]:
    """Agglomerative clustering with average linkage."""
    groups = [[index] for index in range(len(distances))]
    while len(groups) > 2:
        first, second = min(
            combinations(groups, 2), key=lambda pair: distances[np.ix_(*pair)].mean().round(6)
        )
        groups.remove(second)
        first += second
    return groups
