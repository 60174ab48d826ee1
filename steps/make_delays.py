#!/usr/bin/env python3
"""Stage 3: each microphone's delay against the reference, in samples, every half window.

Writes EXP/delays-MS/feats.scp.
"""

from diar.command.options import run
from steps.engine.planning import BEAMFORM, PreparingStep

SETTINGS = {"": BEAMFORM}


def parse() -> PreparingStep:
    step = PreparingStep(__doc__, "delays-64 delays-250 delays-500")
    return step.parse(SETTINGS, skip=["window_ms", "adaptation", "elimination"])


def main() -> int:
    step = parse()
    tasks = [task for name in step.outputs for task in step.tasks(name, SETTINGS)]
    return step.run(tasks, split_recordings=False)


if __name__ == "__main__":
    run(main)
