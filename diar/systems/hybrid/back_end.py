"""The back end: each subsegment's speaker, within sections and then across them."""

from typing import NamedTuple

import numpy as np

from diar.audio import Floats
from diar.frames import STEP_RATE
from diar.neural.calibration import Calibration
from diar.neural.vectors import Indices, one_hot
from diar.systems.hybrid.analysis import Analysis
from diar.systems.hybrid.clustering import best_merge, cluster, posteriors
from diar.systems.hybrid.evidence import gather_evidence
from diar.systems.hybrid.scoring import Scorer
from diar.systems.hybrid.voices import Voices
from diar.turns import ANY_NUMBER, SpeakerLimits

TOLD_APART = 4
"""Log-odds against joining two speakers of one section, where there was more to go by."""
LEAST_OVERLAP, LEAST_OVERLAP_SHARE = 1, 0.06
"""In seconds, and of the speech. The segmenter hears less than this in a monologue."""


class Assignment(NamedTuple):
    """Of one section."""

    posteriors: Floats
    """(subsegments, clusters). Somebody who speaks only over others has none."""
    speakers: Indices
    """The recording's speaker for each cluster."""


def assign(
    analysis: Analysis, scorer: Scorer, limits: SpeakerLimits = ANY_NUMBER, merge_bias: float = 0
) -> list[Assignment]:
    """Sections join one at a time, so the cost grows in proportion to the recording."""
    known: Voices | None = None
    sections = np.empty((0, len(analysis.sections)), np.float32)
    assignments: list[Assignment] = []
    for index, section in enumerate(analysis.sections):
        evidence = gather_evidence(section, analysis.calibration)
        labels = cluster(evidence, scorer, limits, merge_bias)
        own, members = posteriors(evidence, labels, scorer), one_hot(labels)
        # A cluster that only the user's count keeps alive still keeps its own subsegments.
        own = np.where((members @ own.max(axis=0) < 0.5)[:, None], members, own)
        assignments.append(Assignment(own, len(sections) + np.arange(own.shape[1])))
        found = evidence.voices.pooled(members)
        sections = np.pad(sections, ((0, own.shape[1]), (0, 0)))
        sections[-own.shape[1] :, index] = 1
        if known is None:
            known = found
            continue
        both = Voices(*map(np.concatenate, zip(known, found, strict=True)))
        bounds = limits if section is analysis.sections[-1] else SpeakerLimits(limits.minimum)
        names = match(both, sections, analysis.calibration, scorer, bounds, merge_bias)
        assignments = [Assignment(own, names[speakers]) for own, speakers in assignments]
        known, sections = both.pooled(one_hot(names)), one_hot(names).T @ sections
    if len(sections) == 1 and limits.maximum != 1 and is_interrupted(analysis):
        return [
            Assignment(np.pad(own, ((0, 0), (0, 1))), np.append(names, 1))
            for own, names in assignments
        ]
    return assignments


def is_interrupted(analysis: Analysis) -> bool:
    """Whether there is so much overlap that a lone speaker must have company."""
    counts = np.concatenate([section.segmentation.counts for section in analysis.sections])
    overlap, speech = (counts[:, 2] > 0.5).sum(), (counts[:, 0] < 0.5).sum()
    return bool(overlap > max(LEAST_OVERLAP * STEP_RATE, LEAST_OVERLAP_SHARE * speech))


def match(
    voices: Voices,
    sections: Floats,
    calibration: Calibration,
    scorer: Scorer,
    limits: SpeakerLimits,
    bias: float,
) -> Indices:
    """Join the speakers of (speakers, sections), by voice: over an hour, people change seats."""
    labels = np.arange(len(sections))
    while labels.max() + 1 > limits.minimum:
        members = one_hot(labels)
        clusters, present = voices.pooled(members), members.T @ sections
        scores = scorer.matches(clusters, calibration) - TOLD_APART * (present @ present.T > 0)
        merge = best_merge(clusters.seconds, scores)
        if not merge.is_due(len(scores), limits, bias):
            break
        labels = merge.applied(labels)
    return labels
