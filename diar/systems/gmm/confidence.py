"""Confidence weights: how much each frame counts when speaker models are trained.

C. Fredouille and N. Evans, "New implementations of the E-HMM-based system for speaker diarization
in meeting rooms", ICASSP 2008. These are the w(t) of its eq. 6, which `diar.models.gmm.accumulate`
applies.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from diar.audio import Floats
from diar.frames import Mask, regions_to_mask
from diar.turns import Region, Turn


def frame_weights(
    speech: Mask, non_speech: float = 0.0, overlap: Mask | None = None, overlap_weight: float = 1.0
) -> Floats:
    """1 for speech, and fixed values for non-speech and for overlapped speech."""
    weights = np.where(speech, 1.0, non_speech).astype(np.float32)
    if overlap is not None:
        weights[overlap & speech] = overlap_weight
    return weights


def overlap_mask(turns: Iterable[Turn], frames: int) -> Mask:
    """Frames in which two or more different speakers talk."""
    regions: dict[str, list[Region]] = defaultdict(list)
    for start, end, speaker in turns:
        regions[speaker].append((start, end))
    talking = np.zeros(frames, np.int32)
    for own in regions.values():
        talking += regions_to_mask(own, frames)
    return talking > 1
