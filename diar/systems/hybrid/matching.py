"""Which speakers of a long recording's sections are the same person."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from diar.audio import Floats
from diar.neural.network import Network
from diar.neural.voice import Pairs, contrasts, wanderings
from diar.systems.hybrid.clustering import merge
from diar.systems.hybrid.evidence import Indices, make_groups, one_hot
from diar.systems.hybrid.pieces import encounters
from diar.systems.hybrid.places import place_evidence
from diar.systems.hybrid.section import Section
from diar.systems.hybrid.settings import HybridSettings
from diar.turns import SpeakerLimits

SAMPLES = 3
"""Pieces of each section's speaker by which places are compared, or one if there are many."""
MANY_SPEAKERS = 200


class Cast(NamedTuple):
    """What is kept of a section's pieces and speakers."""

    labels: Indices
    seconds: Floats
    voices: Floats
    linked_pairs: Pairs
    encounters: Floats
    """Between the speakers."""
    places: Floats
    """(speakers, SAMPLES, ...) directions."""


def cast_of(section: Section, voices: Floats, labels: Indices) -> Cast:
    members, samples = one_hot(labels), []
    for seconds in members.T * section.seconds:
        longer = np.flatnonzero(seconds >= np.median(seconds[seconds > 0]))
        samples.append(longer[((np.arange(SAMPLES) + 0.5) * len(longer) / SAMPLES).astype(int)])
    places = section.directions[1:][np.array(samples)]
    met = members.T @ encounters(section.links, section.seconds) @ members
    return Cast(labels, section.seconds, voices, section.linked_pairs, met, places)


def match(
    casts: Sequence[Cast], place: Network, limits: SpeakerLimits, settings: HybridSettings
) -> list[Indices]:
    """For each section, the recording's speaker for each of its own."""
    edges = np.cumsum([0] + [len(cast.places) for cast in casts])
    if len(casts) == 1:
        return [np.arange(edges[1])]
    firsts = np.cumsum([0] + [len(cast.labels) for cast in casts])
    voices = np.concatenate([cast.voices for cast in casts])
    seconds = np.concatenate([cast.seconds for cast in casts])
    pairs = np.concatenate([cast.linked_pairs + firsts[i] for i, cast in enumerate(casts)])
    wandering = wanderings(voices, seconds, pairs)

    def per_speaker(values: Floats) -> Floats:
        """Sums over each speaker's pieces, weighted by their seconds."""
        parts = zip(casts, np.split(values, firsts[1:-1]), strict=True)
        return np.concatenate([(one_hot(c.labels).T * c.seconds) @ part for c, part in parts])

    talk = per_speaker(np.ones_like(seconds))
    kept = SAMPLES if len(talk) < MANY_SPEAKERS else 1
    samples = np.concatenate([some[:kept] for cast in casts for some in cast.places])
    met = np.zeros((3, len(talk), len(talk)), np.float32)
    for cast, (first, stop) in zip(casts, pairwise(edges), strict=True):
        met[:, first:stop, first:stop] = cast.encounters
    groups = make_groups(
        talk,
        per_speaker(voices) / talk[:, None],
        per_speaker(contrasts(voices, seconds, wandering)) / talk[:, None],
        place_evidence(samples, place).reshape(len(talk), kept, -1, kept).mean(axis=(1, 3)),
        met,
        wandering,
    )
    return np.split(merge(groups, limits, settings), edges[1:-1])
