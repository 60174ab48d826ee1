#!/usr/bin/env python3
"""Stage 8: the hybrid, or any system that was added to diar/registry.py.

Writes EXP/SYSTEM/rttm, and EXP/SYSTEM-SAD/rttm for each SAD but its own, which is called `neural`.
"""

from functools import partial

from diar.command.options import Parser, run
from diar.pipeline.names import PAPERS_SADS
from diar.registry import SYSTEMS
from steps.engine.planning import SystemStep, sad_names
from steps.engine.task import Task

OWN_SAD = "neural"


def parse() -> SystemStep:
    step, first_look = SystemStep(__doc__), Parser(None, add_help=False)
    others = [name for name in SYSTEMS if name not in PAPERS_SADS]
    for parser in (first_look, step.parser):  # the system decides what the other options are
        parser.add_option("system", "hybrid", "the system to run", choices=others)
    step.name = first_look.parse_known_args()[0].system
    step.parser.add_option("sads", OWN_SAD, "the speech detectors", type=sad_names)
    return step.parse(SYSTEMS[step.name].settings)


def main() -> int:
    step = parse()
    system, method = step.name, SYSTEMS[step.name]
    settings = {"function": method.function}
    tasks: list[Task] = []
    for sad in step.args.sads:
        name, make, needs = step.name_of(system), partial(method), method.needs
        if sad != OWN_SAD:
            name, make = step.name_of(system, sad=sad), partial(method, sad=sad)
            needs += (f"sad-{sad}",)
        tasks += step.tasks(name, make, needs, method.settings, lambda _: settings)
    return step.run(tasks)


if __name__ == "__main__":
    run(main)
