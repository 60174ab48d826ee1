"""Ways to choose the blocks that a new E-HMM speaker starts from.

Each takes the free segments, as rows of (first block, one past last), all at least `width` long.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from diar.audio import Floats
from diar.models import gmm
from diar.models.blocks import Blocks, Indices
from diar.systems.gmm.realignment import SpeakerHmm

POOL = 0  # the state that starts with all the speech
LONGEST_SEED = 200  # blocks
TURN_WINDOW = 2  # blocks
TURN_PROMINENCE = 1.5  # standard deviations
SIMILAR = 0.1  # likelihood ratio per frame and dimension


def largest_segment(hmm: SpeakerHmm, segments: Indices, width: int) -> slice:
    first, stop = segments[np.diff(segments).argmax()]
    return slice(first, min(stop, first + max(LONGEST_SEED, width)))


def maximum_likelihood(hmm: SpeakerHmm, segments: Indices, width: int) -> slice:
    return _best_window(hmm.speakers[POOL].scores, segments, width)


def likelihood_ratio(hmm: SpeakerHmm, segments: Indices, width: int) -> slice:
    others = [speaker.scores for name, speaker in hmm.speakers.items() if name != POOL]
    rivals = np.max(others, axis=0) if others else np.float32(0)
    return _best_window(hmm.speakers[POOL].scores - rivals, segments, width)


def turn_detection(hmm: SpeakerHmm, segments: Indices, width: int) -> slice:
    """The likeliest window that holds no change of speaker, if there is one."""
    subsegments = np.concatenate(
        [first + _subsegments(hmm.blocks[first:stop]) for first, stop in segments]
    )
    subsegments = subsegments[np.diff(subsegments)[:, 0] >= width]
    return maximum_likelihood(hmm, subsegments if len(subsegments) else segments, width)


STRATEGIES: dict[str, Callable[[SpeakerHmm, Indices, int], slice]] = {
    "largest": largest_segment,
    "likelihood": maximum_likelihood,
    "ratio": likelihood_ratio,
    "turns": turn_detection,
}


def _best_window(scores: Floats, segments: Indices, width: int) -> slice:
    totals = np.r_[0, np.cumsum(scores, dtype=np.float64)]
    firsts = np.concatenate([np.arange(first, stop - width + 1) for first, stop in segments])
    first = firsts[(totals[firsts + width] - totals[firsts]).argmax()]
    return slice(first, first + width)


def _subsegments(blocks: Blocks) -> Indices:
    """Split at peaks of the generalised likelihood ratio, unless both sides are alike."""
    sums = np.cumsum(blocks.terms.sum(axis=1), axis=0, dtype=np.float64)
    sums = np.vstack([np.zeros_like(sums[0]), sums])

    def cost(first: Indices, stop: Indices) -> gmm.Doubles:
        gaussians = gmm.maximise(gmm.Statistics(sums[stop] - sums[first]))
        return (stop - first) * np.log(gaussians.variances).mean(axis=1) / 2

    def ratio(first: Indices, middle: Indices, stop: Indices) -> gmm.Doubles:
        return (cost(first, stop) - cost(first, middle) - cost(middle, stop)) / (stop - first)

    edges = np.array([0, len(blocks)])
    points = np.arange(TURN_WINDOW, len(blocks) - TURN_WINDOW + 1)
    if len(points) >= 3:
        curve = ratio(points - TURN_WINDOW, points, points + TURN_WINDOW)
        curve = np.convolve(curve, [0.25, 0.5, 0.25], "same")
        edges = np.r_[0, points[_peaks(curve, TURN_PROMINENCE * curve.std())], len(blocks)]
    while len(edges) > 2 and (gaps := ratio(edges[:-2], edges[1:-1], edges[2:])).min() < SIMILAR:
        edges = np.delete(edges, gaps.argmin() + 1)
    return np.c_[edges[:-1], edges[1:]]


def _peaks(curve: gmm.Doubles, height: float) -> list[int]:
    """Maxima that stand `height` above the troughs on both sides."""
    slopes = np.diff(curve)
    troughs = [0, *(np.flatnonzero((slopes[:-1] < 0) & (slopes[1:] >= 0)) + 1), len(curve) - 1]
    hills = ((a, a + int(curve[a : b + 1].argmax()), b) for a, b in pairwise(troughs))
    return [top for a, top, b in hills if curve[top] - max(curve[a], curve[b]) > height]
