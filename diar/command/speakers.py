"""The speaker counts that users ask for, and a warning when a result misses them."""

import logging
from collections.abc import Sequence

from diar.command.options import Parser
from diar.errors import DiarError
from diar.turns import SpeakerLimits, Turn

log = logging.getLogger(__name__)


def add_speaker_counts(parser: Parser) -> None:
    parser.add_option("num-speakers", None, "the number of speakers, if known", type=int)
    parser.add_option("min-speakers", None, "the fewest speakers there may be", type=int)
    parser.add_option("max-speakers", None, "the most speakers there may be", type=int)


def limits_from_counts(exact: int | None, fewest: int | None, most: int | None) -> SpeakerLimits:
    limits = SpeakerLimits(1 if fewest is None else fewest, most)
    if exact is None:
        return limits
    if exact >= 1 and not limits.minimum <= exact <= (most or exact):
        raise DiarError(f"the number of speakers ({exact}) is outside the fewest and most given")
    return SpeakerLimits(exact, exact)


def warn_if_unexpected(turns: Sequence[Turn], limits: SpeakerLimits) -> None:
    found = len({turn.speaker for turn in turns})
    if not turns:
        log.warning("no speech was found, so the result is empty")
    elif found < limits.minimum:
        seconds = sum(turn.end - turn.start for turn in turns)
        log.warning(
            f"found {found} speakers where at least {limits.minimum} were asked for: "
            f"{seconds:.1f} s of speech is too little to tell more apart"
        )
    elif found > (limits.maximum or found):
        log.warning(f"the system ignored the limit of {limits.maximum} speakers and found {found}")
