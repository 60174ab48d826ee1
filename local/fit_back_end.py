#!/usr/bin/env python3
"""Fit every weight of the hybrid's back end to labelled recordings.

A corpus has ref.rttm, and audio/ID/ with the microphones of each recording, as
local/make_conversations.py writes it. Save the result as back_end.json in a --model-dir.
"""

from pathlib import Path

from diar.command.options import Parser, run, settings_from
from diar.errors import DiarError
from diar.io.back_end import write_scorer
from diar.io.files import require_writable
from diar.io.networks import NetworkSettings, load_networks
from diar.systems.hybrid.evidence import gather_evidence
from local.training.back_end import Example, fit_scorer
from local.training.meetings import analysed_sections, true_seconds


def main() -> None:
    parser = Parser(__doc__)
    parser.add_settings(NetworkSettings)
    parser.add_argument("corpora", type=Path, nargs="+", help="folders of labelled recordings")
    parser.add_argument("out", type=Path, help="the JSON file to write")
    args = parser.parse_args()
    require_writable(args.out)
    networks = load_networks(settings_from(args, NetworkSettings))
    examples = [
        Example(
            gather_evidence(section, networks.calibration),
            true_seconds(section.subsegments, activity),
        )
        for section, activity in analysed_sections(args.corpora, networks)
    ]
    if not any(example.labels.max() for example in examples):
        raise DiarError("no recording in which two speakers were heard; there is nothing to fit")
    write_scorer(args.out, fit_scorer(examples), f"from {len(examples)} recordings")


if __name__ == "__main__":
    run(main)
