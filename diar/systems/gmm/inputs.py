"""Checking and preparing the arrays that the papers' systems are given."""

import numpy as np

from diar.audio import Floats
from diar.errors import DiarError
from diar.frames import Mask

LENGTH_SLACK = 3  # Kaldi drops the frames whose window overhangs the recording


def fitted(values: Floats, frames: int, name: str) -> Floats:
    """`values` with exactly one finite row per frame."""
    if abs(len(values) - frames) > LENGTH_SLACK or not len(values):
        raise DiarError(f"the {name} have {len(values)} frames, but the recording has {frames}")
    if not np.isfinite(values).all():
        raise DiarError(f"the {name} hold NaN or infinite values")
    if len(values) >= frames:
        return values[:frames]
    return values[np.minimum(np.arange(frames), len(values) - 1)]


def standardised(features: Floats, speech: Mask, name: str = "features") -> Floats:
    """Zero mean and unit variance over the speech. A constant column becomes zero."""
    features = fitted(features, len(speech), name).astype(np.float32, copy=False)
    spoken = np.ascontiguousarray(features[speech].T)
    spread = spoken.std(axis=1)
    varies = spread > 1e-5 * np.abs(spoken).max(axis=1)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    return (features - spoken.mean(axis=1)) * scale
