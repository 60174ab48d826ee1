#!/usr/bin/env python3
"""For each recording, copy the input that the AMI paper's vote picks, and print which it was."""

from diar.combine.vote import vote
from diar.command.options import Parser, run
from diar.io.rttm import write_rttm
from steps.engine.rttm_inputs import read_inputs


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("output", metavar="OUT", help="The RTTM file to write")
    parser.add_argument("inputs", metavar="IN", nargs="+", help="Three or more RTTM files")
    args = parser.parse_args()
    if len(args.inputs) < 3:
        parser.error("a vote needs an output and at least three inputs")
    recordings = read_inputs(args.inputs, args.output)
    winners = {recording: vote(inputs).winner for recording, inputs in recordings.items()}
    write_rttm(args.output, {id_: recordings[id_][winner] for id_, winner in winners.items()})
    for recording, winner in sorted(winners.items()):
        print(recording, args.inputs[winner])


if __name__ == "__main__":
    run(main)
