"""The 10 ms frame grid. Frame t stands for the time from t / 100 to (t + 1) / 100 seconds."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from diar.audio import SAMPLE_RATE
from diar.turns import Region, Turn

FRAME_RATE = 100
FRAME_HOP = SAMPLE_RATE // FRAME_RATE
FRAMES_PER_STEP = 2
STEP = FRAMES_PER_STEP * FRAME_HOP
"""Samples per step: the segmenter's results, and the hybrid's features, come every 20 ms."""
STEP_RATE = SAMPLE_RATE // STEP
NOBODY = -1

Mask = NDArray[np.bool_]
Labels = NDArray[np.int32]
"""A speaker's index per frame, or NOBODY."""


def frame_count(samples: int) -> int:
    """Whole frames only, so that no turn ends after the audio does."""
    return samples // FRAME_HOP


def runs(mask: Mask) -> NDArray[np.intp]:
    """One row of (first, one past last) for each stretch of true frames."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def mask_to_regions(mask: Mask) -> list[Region]:
    return [(first / FRAME_RATE, stop / FRAME_RATE) for first, stop in runs(mask).tolist()]


def regions_to_mask(regions: Iterable[Region], frames: int) -> Mask:
    mask = np.zeros(frames, bool)
    for start, end in regions:
        mask[max(round(start * FRAME_RATE), 0) : max(round(end * FRAME_RATE), 0)] = True
    return mask


def activity_to_turns(activity: Iterable[Mask]) -> list[Turn]:
    """Turns in time order from one mask per speaker, who are numbered as they first speak."""
    speakers = sorted(filter(None, map(mask_to_regions, activity)))
    return sorted(
        Turn(start, end, f"spk{number:02d}")
        for number, regions in enumerate(speakers, 1)
        for start, end in regions
    )


def labels_to_turns(labels: Labels) -> list[Turn]:
    return activity_to_turns(labels == label for label in np.unique(labels) if label != NOBODY)
