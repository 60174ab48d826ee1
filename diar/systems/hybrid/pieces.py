"""Short stretches in which one person speaks alone: the units that are clustered."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from diar.audio import Floats
from diar.frames import STEP_RATE, Mask, runs
from diar.neural.segmenter import Segmentation

SHORTEST = round(0.24 * STEP_RATE)
LONGEST = round(2.4 * STEP_RATE)
CHANGE_SPAN = 8
"""Steps between the two moments compared to find a change of speaker."""
CHANCE_SECONDS = 30

Pieces = NDArray[np.intp]
"""One row of (first step, one past the last) for each piece, in time order."""


def cut_pieces(segmentation: Segmentation, speech: Mask) -> Pieces:
    """Cut speech at overlaps, at changes of speaker, and into equal parts of at most LONGEST."""
    alone = segmentation.classes[..., 1:4]
    before, after = alone[:, :-CHANGE_SPAN], alone[:, CHANGE_SPAN:]
    change = np.zeros_like(alone[..., :1])
    change[:, CHANGE_SPAN // 2 : -CHANGE_SPAN // 2, 0] = before.sum(2) * after.sum(2) - (
        before * after
    ).sum(2)
    steady = (segmentation.counts[:, 2] < 0.5) & (segmentation.blend(change)[:, 0] < 0.3)
    stretches = runs(speech & steady)
    stretches = stretches[stretches[:, 1] - stretches[:, 0] >= SHORTEST]
    pieces = [
        piece
        for first, stop in (stretches if len(stretches) else runs(speech))
        for piece in pairwise(np.linspace(first, stop, (stop - first - 1) // LONGEST + 2))
    ]
    return np.array(pieces, np.intp).reshape(-1, 2)


def piece_of_step(pieces: Pieces, steps: int) -> NDArray[np.intp]:
    """Each step's piece, or -1."""
    index = np.full(steps, -1)
    for piece, (first, stop) in enumerate(pieces):
        index[first:stop] = piece
    return index


def local_membership(segmentation: Segmentation, pieces: Pieces) -> Floats:
    """(windows, 3, pieces): the fraction of each piece that a window gives each local speaker."""
    windows, length, _ = segmentation.classes.shape
    talk = np.zeros((windows, length + 1, 3), np.float32)
    np.cumsum(segmentation.classes[..., 1:4], axis=1, out=talk[:, 1:])
    edges = (pieces[None] - segmentation.starts[:, None, None]).clip(0, length)
    window = np.arange(windows)[:, None]
    inside = talk[window, edges[..., 1]] - talk[window, edges[..., 0]]
    return (inside / np.diff(pieces).astype(np.float32)).transpose(0, 2, 1)


def links(membership: Floats) -> Floats:
    """(pieces, pieces): up to 1 where the segmenter hears one speaker, down to -1 for two."""
    locals_ = membership.reshape(-1, membership.shape[2])
    seen = membership.sum(axis=1)
    same, together = locals_.T @ locals_, seen.T @ seen
    link = (2 * same - together) / (together + 0.5)
    np.fill_diagonal(link, 0)
    return link


def encounters(links: Floats, seconds: Floats) -> Floats:
    """(3, pieces, pieces): links that join, links that part, and those expected by chance."""
    chance = np.outer(seconds, seconds) / max(seconds.sum(), CHANCE_SECONDS)
    return np.stack([np.maximum(links, 0), np.maximum(-links, 0), chance])
