"""Who spoke when. Each RECORDING is an audio or video file, or a folder of one file per microphone.

Systems: hybrid, ahc, ehmm, or a variant by its name in the recipe, such as ahc-cvn-250.
The options of the system, its speech detector and the beamformer are accepted too, such as
--model-dir, --voice-model and --max-delay-ms.
"""

import logging
import os
import sys
from argparse import Namespace
from pathlib import Path

from diar.command import options
from diar.command.options import Parser, describe
from diar.command.speakers import add_speaker_counts, limits_from_counts
from diar.errors import DiarError, ModelError
from diar.io.files import require_writable, write_text
from diar.io.recordings import id_of_path
from diar.pipeline.variant import Variant
from diar.settings import Overrides

FORMATS = ("rttm", "json", "csv")

log = logging.getLogger(__name__)


def parse() -> tuple[Namespace, Variant, Overrides]:
    parser, first_look = Parser(__doc__), Parser(None, add_help=False)
    for each in (first_look, parser):  # the system decides what the other options are
        each.add_option("system", "hybrid", "the system to run", metavar="NAME")
        each.add_argument("--help-all", action="store_true", help="list the system's options too")
    parser.add_argument("recordings", nargs="+", type=Path, metavar="RECORDING")
    parser.add_argument("-o", "--output", type=Path, help="a file, in place of standard output")
    parser.add_option("format", None, "default: the output's suffix, or rttm", choices=FORMATS)
    add_speaker_counts(parser)
    parser.add_option("num-threads", None, "cores to use; default: all", type=int)
    first = first_look.parse_known_args()[0]
    if first.help_all:
        sys.argv.append("--help")
    variant = Variant(first.system)
    args, given = parser.parse_with_settings(variant.settings, first.help_all)
    return args, variant, variant.overrides(given)


def check_paths(recordings: list[Path], output: Path | None) -> None:
    """Refuse, before any work, what would lose a result or a user's file."""
    from diar.io.audio import AUDIO_SUFFIXES

    seen: dict[str, Path] = {}
    for path in recordings:
        if (key := id_of_path(path)) in seen:
            raise DiarError(f"{seen[key]} and {path} would both have the id {key}")
        seen[key] = path
    if output:
        is_input = output.resolve() in {path.resolve() for path in recordings}
        if is_input or output.suffix.lower() in AUDIO_SUFFIXES:
            raise DiarError(f"{output}: the output must not be an audio file")
        require_writable(output)


def diarize_all() -> int:
    args, variant, overrides = parse()
    limits = limits_from_counts(args.num_speakers, args.min_speakers, args.max_speakers)
    check_paths(args.recordings, args.output)
    from diar import diarization
    from diar.api import run_system

    results = []
    for path in args.recordings:
        if len(args.recordings) > 1:
            log.info("%s", path)
        try:
            results.append(run_system(path, None, variant, limits, overrides, args.num_threads))
        except (DiarError, OSError) as error:
            if isinstance(error, ModelError):
                raise
            log.error("%s", describe(error))
    suffix = args.output.suffix[1:].lower() if args.output else None
    form = args.format or (suffix if suffix in FORMATS else "rttm")
    if results:
        text = getattr(diarization, f"as_{form}")(results)
        if args.output:
            write_text(args.output, text)
        else:
            sys.stdout.buffer.write(text.encode())
    return int(len(results) < len(args.recordings))


def main() -> None:
    # Before NumPy loads, or BLAS starts a thread per core only to be limited to one.
    for library in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[library] = "1"
    sys.argv[0] = "diarize"
    options.run(diarize_all)
