"""Time cut into pieces at every boundary, so that turns become exact boolean matrices."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from diar.frames import Mask, runs
from diar.turns import Region, Turn

Floats = NDArray[np.float64]
Spans = Sequence[Region] | Sequence[Turn] | Floats
Activity = NDArray[np.bool_]
"""A row per speaker and a column per piece."""


def bounds(spans: Spans) -> Floats:
    """One row of (start, end) per span."""
    if isinstance(spans, np.ndarray):
        return spans
    return np.array([[span[0] for span in spans], [span[1] for span in spans]], float).T


def speakers_of(turns: Sequence[Turn]) -> list[str]:
    """Names in the order in which they first speak."""
    return list(dict.fromkeys(turn.speaker for turn in sorted(turns)))


class Timeline:
    """The pieces between the boundaries of the given spans, the only ones it may be asked about."""

    def __init__(self, *groups: Spans) -> None:
        self.edges = np.unique(np.concatenate([[0.0], *(bounds(each).ravel() for each in groups)]))
        self.durations = np.diff(self.edges)

    def depth(self, spans: Spans) -> NDArray[np.intp]:
        """How many of the spans cover each piece."""
        first, stop = np.searchsorted(self.edges, bounds(spans)).T
        size = len(self.edges)
        return np.cumsum(np.bincount(first, minlength=size) - np.bincount(stop, minlength=size))[
            :-1
        ]

    def covered(self, spans: Spans) -> Mask:
        return self.depth(spans) > 0

    def activity(self, turns: Sequence[Turn]) -> Activity:
        """Rows follow `speakers_of`. Speakers who overlap themselves count once."""
        own: dict[str, list[Turn]] = {speaker: [] for speaker in speakers_of(turns)}
        for turn in turns:
            own[turn.speaker].append(turn)
        rows = [self.covered(spans) for spans in own.values()]
        return np.array(rows, bool).reshape(len(rows), len(self.durations))

    def regions(self, pieces: Mask) -> list[Region]:
        return [(start, end) for start, end in self.edges[runs(pieces)].tolist()]
