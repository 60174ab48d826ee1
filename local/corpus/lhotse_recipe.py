"""What AMI and ICSI share: Lhotse's recipes give the splits, the channels and the references.

Their own `prepare_*` functions need every split on disk, stop at one bad file, drop meetings with
a stereo file and unpack archives inside the corpus. So their parts are called one by one.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from diar.command.options import Parser
from diar.errors import DiarError
from diar.io.audio import probe
from diar.io.rttm import format_rttm
from diar.turns import Turn
from local.corpus.found import Found

SPLITS = ("train", "dev", "test")


def corpus_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_option("split", "test", "which meetings", choices=SPLITS)
    parser.add_option("mic", "mdm", "the table's microphones, or one", choices=("mdm", "sdm"))
    parser.add_option("download", False, "first fetch what CORPUS lacks of this split")
    parser.add_option("url", "https://groups.inf.ed.ac.uk/ami", "where to download from")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    return parser


def turns_of(annotations: Mapping[tuple, Iterable[Any]]) -> dict[str, list[Turn]]:
    """From Lhotse's segments, which are keyed by meeting, speaker and channel."""
    turns = defaultdict(list)
    for (meeting, *_), segments in annotations.items():
        for segment in segments:
            if segment.end_time > segment.start_time:
                turns[meeting].append(Turn(segment.start_time, segment.end_time, segment.speaker))
    return dict(turns)


def collect(
    meetings: Iterable[str],
    microphones: Mapping[str, Sequence[Path]],
    turns: Mapping[str, Sequence[Turn]],
) -> Found:
    """The meetings that have both audio and a reference, each scored from start to end."""
    found = Found()
    for meeting in sorted(meetings):
        if not microphones.get(meeting) or meeting not in turns:
            found.missing[meeting] = "no reference" if microphones.get(meeting) else "no audio"
            continue
        found.microphones[meeting] = list(microphones[meeting])
        found.rttm[meeting] = format_rttm({meeting: turns[meeting]})
        with suppress(DiarError):  # stage 0 reports the file
            found.regions[meeting] = [(0, probe(microphones[meeting][0])[2])]
    return found
