#!/usr/bin/env python3
"""Describe one split of the ICSI Meeting Corpus in OUT, for `run.sh --corpus OUT`."""

import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from diar.command.options import run
from diar.errors import DiarError
from diar.turns import Turn
from local.corpus.built import code_of
from local.corpus.found import Found, keep_found, walk
from local.corpus.lhotse_recipe import collect, corpus_parser, turns_of
from steps.engine.stamps import fingerprint

TRANSCRIPT_PARTS = ("preambles.mrt", "Segments", "Words")
ARCHIVES = ("ICSI_core_NXT.zip", "ICSI_original_transcripts.zip")


def download(args: Namespace) -> None:
    from lhotse.recipes import icsi
    from lhotse.utils import resumable_download

    with patch.object(icsi, "PARTITIONS", {args.split: icsi.PARTITIONS[args.split]}):
        icsi.download_audio(args.corpus / "speech", url=args.url, mic=args.mic)
    for name in ARCHIVES:
        resumable_download(f"{args.url}/ICSICorpusAnnotations/{name}", args.corpus / name)


def is_part(path: Path) -> bool:
    return path.name in TRANSCRIPT_PARTS


def read_transcripts(paths: list[Path], corpus: Path) -> dict[str, list[Turn]]:
    """Lhotse wants the three parts in one folder, but they come in two archives."""
    from lhotse.recipes.icsi import parse_icsi_annotations

    with tempfile.TemporaryDirectory() as unpacked, tempfile.TemporaryDirectory() as together:
        try:
            for archive in (path for path in paths if path.name in ARCHIVES):
                with ZipFile(archive) as files:
                    files.extractall(unpacked)
            for path in [*paths, *filter(is_part, walk(Path(unpacked)))]:
                with suppress(FileExistsError):
                    Path(together, path.name).symlink_to(path)
            for part in TRANSCRIPT_PARTS:
                if not Path(together, part).exists():
                    raise DiarError(f"{corpus}: has no {part}; it needs {' and '.join(ARCHIVES)}")
            return turns_of(parse_icsi_annotations(Path(together), "kaldi")[0])
        except (BadZipFile, ParseError, KeyError, ValueError) as error:
            raise DiarError(f"{corpus}: Lhotse cannot read the transcripts: {error!r}") from None


def find_meetings(args: Namespace, audio: list[Path], transcripts: list[Path]) -> Found:
    from lhotse.recipes.icsi import MIC_TO_CHANNELS, PARTITIONS

    files = {(path.parent.name.lower(), path.stem.lower()): path for path in audio}
    microphones = {
        meeting: [
            files[key]
            for channel in MIC_TO_CHANNELS[args.mic]
            if (key := (meeting.lower(), f"chan{channel.lower()}")) in files
        ]
        for meeting in PARTITIONS[args.split]
    }
    return collect(microphones, microphones, read_transcripts(transcripts, args.corpus))


def main() -> None:
    args = corpus_parser(__doc__).parse_args()
    if args.download:
        download(args)
    code = code_of("local/prepare_icsi.py", "local/corpus/*.py")
    paths = list(walk(args.corpus))
    audio = [path for path in paths if path.suffix.lower() in (".sph", ".wav")]
    transcripts = [path for path in paths if is_part(path) or path.name in ARCHIVES]
    origin = (args.split, args.mic, code, fingerprint(audio + transcripts))
    keep_found(args.out, args.corpus, origin, lambda: find_meetings(args, audio, transcripts))


if __name__ == "__main__":
    run(main)
