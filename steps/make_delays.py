#!/usr/bin/env python3
"""Stage 3: each microphone's delay (TDOA) against the reference, in samples, every half window.

Writes EXP/delays-MS/feats.scp.
"""

from diar.command.options import run
from diar.registry import BEAMFORM
from steps.engine.planning import PreparingStep


def parse() -> PreparingStep:
    step = PreparingStep(__doc__, "delays-64 delays-250 delays-500")
    return step.parse(BEAMFORM, skip=["window_ms", "adaptation", "elimination"])


def main() -> int:
    step = parse()
    tasks = [task for name in step.outputs for task in step.tasks(name, BEAMFORM)]
    return step.run(tasks, split_recordings=False)


if __name__ == "__main__":
    run(main)
