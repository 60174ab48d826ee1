"""The back end: each subsegment's speaker, within sections and then across them."""

from typing import NamedTuple

import numpy as np

from diar.audio import Floats
from diar.neural.calibration import Calibration
from diar.neural.vectors import Indices, one_hot
from diar.systems.hybrid.analysis import Analysis
from diar.systems.hybrid.clustering import best_merge, cluster, posteriors
from diar.systems.hybrid.evidence import Clusters, gather_evidence, side_by_side
from diar.systems.hybrid.scoring import Scorer
from diar.turns import ANY_NUMBER, SpeakerLimits

TOLD_APART = 4
"""Log-odds against joining two speakers of one section, where there was more to go by."""


class Assignment(NamedTuple):
    """Of one section."""

    posteriors: Floats
    """(subsegments, clusters)."""
    speakers: Indices
    """The recording's speaker for each cluster."""


def assign(
    analysis: Analysis, scorer: Scorer, limits: SpeakerLimits = ANY_NUMBER, merge_bias: float = 0
) -> list[Assignment]:
    """Sections join one at a time, so the cost grows in proportion to the recording."""
    known: Clusters | None = None
    assignments: list[Assignment] = []
    for section in analysis.sections:
        evidence = gather_evidence(section, analysis.calibration)
        labels = cluster(evidence, scorer, limits, merge_bias)
        own, members = posteriors(evidence, labels, scorer), one_hot(labels)
        # A cluster that only the user's count keeps alive still keeps its own subsegments.
        own = np.where((members @ own.max(axis=0) < 0.5)[:, None], members, own)
        found = evidence.subsegments.pooled(members)
        earlier = len(known.seconds) if known else 0
        assignments.append(Assignment(own, earlier + np.arange(own.shape[1])))
        if known is None:
            known = found
            continue
        both = side_by_side(known, found)
        last = section is analysis.sections[-1]
        bounds = limits if last else SpeakerLimits(limits.minimum)
        names = match(both, analysis.calibration, scorer, bounds, merge_bias)
        assignments = [Assignment(own, names[speakers]) for own, speakers in assignments]
        known = both.pooled(one_hot(names))
    return assignments


def match(
    speakers: Clusters, calibration: Calibration, scorer: Scorer, limits: SpeakerLimits, bias: float
) -> Indices:
    """Join several sections' speakers, by voice alone: over an hour, people change seats."""
    labels = np.arange(len(speakers.seconds))
    while labels.max() + 1 > limits.minimum:
        clusters = speakers.pooled(one_hot(labels))
        scores = scorer.matches(clusters, calibration) - TOLD_APART * (clusters.pairs.weight > 0)
        merge = best_merge(clusters.seconds, scores)
        if not merge.is_due(len(scores), limits, bias):
            break
        labels = merge.applied(labels)
    return labels
