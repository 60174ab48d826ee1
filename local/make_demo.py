#!/usr/bin/env python3
"""Build the demo corpus in OUT: the speech of recipes/demo, placed in a simulated room."""

from pathlib import Path

from diar.command.options import Parser, run
from local.corpus.built import code_of, keep_built
from steps.engine.stamps import ROOT

SPEECH = ROOT / "recipes" / "demo" / "speech"


def build(out: Path) -> list[Path]:
    from local.simulation.demo import demo_meeting
    from local.simulation.meeting import write_audio, write_references

    meeting = demo_meeting(SPEECH)
    audio = write_audio(meeting, out)
    return audio + write_references({meeting.name: meeting.turns}, meeting.seconds, out)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    keep_built(out, code_of("recipes/demo/speech/*", "local/simulation/*.py"), lambda: build(out))


if __name__ == "__main__":
    run(main)
