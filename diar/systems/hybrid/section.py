"""One section of a recording, cut into pieces. Long recordings are heard a section at a time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from diar.audio import Audio, Floats
from diar.frames import STEP, STEP_RATE, Mask
from diar.frontend.spatial import SoundField
from diar.neural.network import Network
from diar.neural.segmenter import Segmentation
from diar.neural.voice import Pairs, contrasts, describe_voices, wanderings
from diar.systems.hybrid.evidence import Groups, make_groups
from diar.systems.hybrid.pieces import (
    Pieces,
    cut_pieces,
    encounters,
    links,
    local_membership,
    piece_of_step,
)
from diar.systems.hybrid.places import place_evidence

LONGEST = 720 * STEP_RATE
"""Bounds memory, and the pairs of pieces to compare."""
SURE_LINK = 0.4


def section_bounds(steps: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(0, steps, -(-steps // LONGEST) + 1).astype(int).tolist()))


@dataclass(frozen=True)
class Section:
    microphones: Audio
    beam: Audio
    first: int
    segmentation: Segmentation
    speech: Mask
    """Per step."""

    @cached_property
    def pieces(self) -> Pieces:
        return cut_pieces(self.segmentation, self.speech)

    @cached_property
    def seconds(self) -> Floats:
        return (np.diff(self.pieces)[:, 0] / STEP_RATE).astype(np.float32)

    @cached_property
    def membership(self) -> Floats:
        return local_membership(self.segmentation, self.pieces)

    @cached_property
    def links(self) -> Floats:
        return links(self.membership)

    @property
    def linked_pairs(self) -> Pairs:
        return np.argwhere(np.triu(self.links) > SURE_LINK)

    @cached_property
    def field(self) -> SoundField:
        return SoundField(self.microphones, self.first, self.first + self.segmentation.steps)

    @cached_property
    def directions(self) -> Floats:
        """The summed directions of each piece, after those of the background."""
        piece = piece_of_step(self.pieces, self.segmentation.steps)
        silent = ~self.speech & (self.segmentation.counts[:, 0] > 0.8)
        groups = np.where(piece >= 0, piece + 1, np.where(silent, 0, -1))
        return self.field.directions(groups, len(self.pieces) + 1)

    def voices(self, network: Network) -> Floats:
        return describe_voices(self.beam, (self.first + self.pieces) * STEP, network)

    def groups(self, voices: Floats, place: Network) -> Groups:
        """The pieces, ready to be clustered."""
        wandering = wanderings(voices, self.seconds, self.linked_pairs)
        contrast = contrasts(voices, self.seconds, wandering)
        places = place_evidence(self.directions[1:], place)
        met = encounters(self.links, self.seconds)
        return make_groups(self.seconds, voices, contrast, places, met, wandering)
