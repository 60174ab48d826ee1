#!/usr/bin/env python3
"""Fuse several systems' RTTM files into one, overlap included."""

from dataclasses import replace

from diar.combine.fusion import FusionSettings, fuse
from diar.command.options import Parser, number, run, settings_from
from diar.io.rttm import write_rttm
from steps.engine.rttm_inputs import read_inputs


def weights(text: str) -> list[float]:
    return [number(word) for word in text.replace(",", " ").split()]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_option(
        "weights", None, 'One per input, such as "2 1 1", in place of the estimates', type=weights
    )
    parser.add_settings(FusionSettings)
    parser.add_argument("output", metavar="OUT", help="The RTTM file to write")
    parser.add_argument("inputs", metavar="IN", nargs="+", help="Two or more RTTM files")
    args = parser.parse_args()
    if len(args.inputs) < 2:
        parser.error("fusion needs an output and at least two inputs")
    settings = settings_from(args, FusionSettings)
    if args.weights is not None:
        settings = replace(settings, estimate_reliability=False)
    fused = {
        recording: fuse(inputs, args.weights, settings=settings)
        for recording, inputs in read_inputs(args.inputs, args.output).items()
    }
    write_rttm(args.output, fused)


if __name__ == "__main__":
    run(main)
