"""Giving the speakers of several outputs common labels, in polynomial time."""

from collections.abc import Sequence

import numpy as np

from diar.evaluate.der import Indices, best_mapping
from diar.evaluate.timeline import Activity, Floats

ROUNDS = 2


def align_labels(
    activities: Sequence[Activity], weights: Floats, durations: Floats
) -> tuple[list[Indices], Floats]:
    """Each input's common label per speaker, and the weighted votes per label and piece.

    Inputs are matched, the weightiest first, to the votes of the others so far. A second round
    lets the early ones change their minds. A speaker with no match gets a new label.
    """
    labels = [np.zeros(0, np.intp) for _ in activities]
    votes = np.zeros((0, len(durations)))
    for index in np.tile(np.argsort(-weights, kind="stable"), ROUNDS):
        activity, weight = activities[index], weights[index]
        if len(labels[index]):
            votes[labels[index]] = (votes[labels[index]] - weight * activity).round(12)
        speakers, matches = best_mapping(activity, votes, durations)
        own = np.full(len(activity), -1)
        own[speakers] = matches
        unmatched = len(own) - len(speakers)
        unused = np.flatnonzero(~votes.any(axis=1))[:unmatched]
        own[own < 0] = np.append(unused, len(votes) + np.arange(unmatched - len(unused)))
        votes = np.pad(votes, ((0, unmatched - len(unused)), (0, 0)))
        votes[own] += weight * activity
        labels[index] = own
    return labels, votes
