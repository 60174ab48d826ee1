#!/usr/bin/env python3
"""Describe one split of the AMI Meeting Corpus in OUT, for `run.sh --corpus OUT`."""

import re
import tempfile
import zipfile
from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch
from xml.etree.ElementTree import ParseError

from diar.command.options import run
from diar.errors import DiarError
from diar.io.rttm import read_rttm
from diar.turns import Turn
from local.corpus.built import code_of
from local.corpus.found import Found, keep_found, walk
from local.corpus.lhotse_recipe import collect, corpus_parser, turns_of
from steps.engine.stamps import fingerprint

ARRAY_FILE = re.compile(r"(\w+)\.Array([12])-(0[1-8])\.wav", re.IGNORECASE)


def download(args: Namespace) -> None:
    from lhotse.recipes import ami

    wanted = {"split": ami.PARTITIONS[args.partition][args.split]}
    arrays = [f"Array{number}" for number in args.arrays]
    with patch.multiple(ami, MEETINGS=wanted, MDM_ARRAYS=arrays):  # or it fetches every meeting
        ami.download_ami(args.corpus, url=args.url, mic=args.mic)


def find_annotations(paths: list[Path], corpus: Path) -> Path:
    unpacked = [path.parent for path in paths if path.name == "corpusResources"]
    zipped = [path for path in paths if path.match("ami_public_manual*.zip")]
    if not unpacked + zipped:
        raise DiarError(f"{corpus}: ami_public_manual_1.6.2.zip is not there, packed or unpacked")
    return (unpacked + zipped)[0]


def read_annotations(path: Path) -> dict[str, list[Turn]]:
    from lhotse.recipes.ami import parse_ami_annotations

    with tempfile.TemporaryDirectory() as scratch:
        if path.is_file():  # Lhotse unpacks an archive beside it
            (link := Path(scratch, "annotations.zip")).symlink_to(path)
        try:
            return turns_of(parse_ami_annotations(link if path.is_file() else path, "kaldi"))
        except (zipfile.BadZipFile, ParseError, KeyError, ValueError) as error:
            raise DiarError(f"{path}: Lhotse cannot read these annotations: {error!r}") from None


def find_meetings(args: Namespace, audio: list[Path], references: list[Path]) -> Found:
    from lhotse.recipes.ami import PARTITIONS

    microphones = defaultdict(list)
    for path in sorted({path.name: path for path in audio}.values(), key=lambda path: path.name):
        meeting, array, channel = ARRAY_FILE.findall(path.name)[0]
        if array in args.arrays if args.mic == "mdm" else (array, channel) == ("1", "01"):
            microphones[meeting].append(path)
    if args.references:
        turns = {name: own for path in references for name, own in read_rttm(path).items()}
    else:
        turns = read_annotations(references[0])
    return collect(PARTITIONS[args.partition][args.split], microphones, turns)


def main() -> None:
    parser = corpus_parser(__doc__)
    partitions = ("full-corpus-asr", "full-corpus", "scenario-only")
    parser.add_option("partition", partitions[0], "Lhotse's name for it", choices=partitions)
    parser.add_option("arrays", "1", "which arrays mdm uses", choices=("1", "2", "12"))
    parser.add_option("references", None, "RTTMs in place of Lhotse's: a file or folder", type=Path)
    args = parser.parse_args()
    if args.download:
        download(args)
    code = code_of("local/prepare_ami.py", "local/corpus/*.py")
    paths = list(walk(args.corpus))
    audio = [path for path in paths if ARRAY_FILE.fullmatch(path.name)]
    if not args.references:
        references = [find_annotations(paths, args.corpus)]
    elif args.references.is_dir():
        references = [path for path in walk(args.references) if path.suffix == ".rttm"]
    else:
        references = [args.references]
    words = [path for path in paths if path.name in ("words", "segments")]
    settings = (args.split, args.mic, args.partition, args.arrays, code)
    origin = (settings, fingerprint(audio + references + words))
    keep_found(args.out, args.corpus, origin, lambda: find_meetings(args, audio, references))


if __name__ == "__main__":
    run(main)
