"""The duration rules that follow decoding."""

from diar.frames import FRAME_RATE, Mask, runs


def with_pauses_filled(speech: Mask, seconds: float) -> Mask:
    """A pause of at most `seconds` between two stretches of speech becomes speech."""
    filled = speech.copy()
    for first, stop in runs(~speech):
        if first > 0 and stop < len(speech) and stop - first <= seconds * FRAME_RATE:
            filled[first:stop] = True
    return filled


def without_blips(speech: Mask, seconds: float) -> Mask:
    """Speech of at most `seconds` goes."""
    kept = speech.copy()
    for first, stop in runs(speech):
        kept[first:stop] = stop - first > seconds * FRAME_RATE
    return kept
