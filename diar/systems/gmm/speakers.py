"""What the papers' systems share: keeping speaker limits, and bounding long meetings' cost."""

import logging

import numpy as np

from diar.frames import NOBODY, Labels, Mask
from diar.models.blocks import Blocks
from diar.turns import SpeakerLimits

EXCERPT_PIECE = 2000  # frames
MOVED_SHARE = 0.02

log = logging.getLogger(__name__)


def present(labels: Labels) -> list[int]:
    return np.flatnonzero(np.bincount(labels[labels != NOBODY])).tolist()


def has_moved(before: Mask, after: Mask) -> bool:
    """Whether a speaker's blocks changed enough for its model to be retrained."""
    return bool(np.count_nonzero(before != after) > MOVED_SHARE * np.count_nonzero(after))


def keep_speakers(decoded: Labels, before: Labels, minimum: int) -> Labels:
    """While too few speakers are left, give the largest that vanished its blocks back."""
    while len(left := present(decoded)) < minimum:
        vanished = set(present(before)).difference(left)
        if not vanished:
            break
        largest = max(sorted(vanished), key=lambda speaker: int((before == speaker).sum()))
        decoded = np.where(before == largest, before, decoded)
    return decoded


def excerpt(blocks: Blocks, seconds: float) -> Mask:
    """All blocks, or evenly spaced pieces that last about `seconds` together."""
    share = min(seconds / blocks.seconds, 1.0)
    piece = np.cumsum(blocks.lengths) // EXCERPT_PIECE
    return np.ceil((piece + 1) * share) > np.ceil(piece * share)


def warn_if_too_few(labels: Labels, limits: SpeakerLimits) -> None:
    found = len(present(labels))
    if limits.minimum > max(found, 1):
        log.warning(
            "too little speech for the %d speakers asked for: %d found", limits.minimum, found
        )
