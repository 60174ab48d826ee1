#!/usr/bin/env python3
"""Stage 2: MFCC of the filtered beam and LFCC of the raw one, unnormalised.

Writes EXP/mfcc/feats.scp and EXP/lfcc/feats.scp.
"""

from diar.command.options import run
from steps.engine.planning import PreparingStep


def parse() -> PreparingStep:
    return PreparingStep(__doc__, "mfcc lfcc").parse()


def main() -> int:
    step = parse()
    return step.run(task for name in step.outputs for task in step.tasks(name, {}))


if __name__ == "__main__":
    run(main)
