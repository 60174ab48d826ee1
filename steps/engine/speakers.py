"""The steps' options for the number of speakers."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from diar.command.options import Parser
from diar.command.speakers import add_speaker_counts, limits_from_counts
from diar.errors import DiarError
from diar.io.kaldi import read_table
from diar.turns import SpeakerLimits


def add_speaker_options(parser: Parser) -> None:
    add_speaker_counts(parser)
    parser.add_option("reco2num-spk", None, "table of each recording's speaker count", type=Path)


def speaker_limits(args: Namespace) -> Callable[[str], SpeakerLimits]:
    """Each recording's limits: its line of --reco2num-spk, or else the other options."""
    default = limits_from_counts(args.num_speakers, args.min_speakers, args.max_speakers)
    limits = {}
    for recording, count in read_table(args.reco2num_spk).items() if args.reco2num_spk else ():
        if not count.isdecimal() or len(count) > 9 or int(count) < 1:
            raise DiarError(f"{args.reco2num_spk}: {recording}: {count!r} is not a speaker count")
        limits[recording] = SpeakerLimits(int(count), int(count))
    if args.reco2num_spk and not limits:
        raise DiarError(f"{args.reco2num_spk}: is empty")
    return lambda recording: limits.get(recording, default)
