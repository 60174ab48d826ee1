#!/usr/bin/env python3
"""Stage 8: the hybrid, or any system that was added to diar/registry.py.

Writes EXP/SYSTEM/rttm, and EXP/SYSTEM-SAD/rttm for each SAD but its own, which is called `neural`.
The hybrid also stores EXP/analysis-*/parts/ID.npz, which other back-end settings reuse.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from diar.command.options import Parser, run
from diar.pipeline.names import PAPERS_SADS
from diar.registry import SYSTEMS
from steps.engine.hybrid_tasks import hybrid_tasks, last_settings
from steps.engine.planning import SystemStep, sad_names
from steps.engine.task import Task
from steps.engine.voice_model import add_handover_option

OWN_SAD = "neural"


def parse() -> SystemStep:
    step, first_look = SystemStep(__doc__), Parser(None, add_help=False)
    others = [name for name in SYSTEMS if name not in PAPERS_SADS]
    for parser in (first_look, step.parser):  # the system decides what the other options are
        parser.add_option("system", "hybrid", "the system to run", choices=others)
    step.name = first_look.parse_known_args()[0].system
    step.parser.add_option("sads", OWN_SAD, "the speech detectors", type=sad_names)
    add_handover_option(step)
    return step.parse(SYSTEMS[step.name].settings)


def system_tasks(step: SystemStep, sads: Mapping[str, str | None]) -> Iterator[Task]:
    method = SYSTEMS[step.name]
    settings = {"function": method.function}
    for name, sad in sads.items():
        make = partial(method, sad=sad) if sad else partial(method)
        needs = method.needs + ((f"sad-{sad}",) if sad else ())
        yield from step.tasks(name, make, needs, method.settings, lambda _: settings)


def main() -> int:
    step = parse()
    chosen = (None if sad == OWN_SAD else sad for sad in step.args.sads)
    sads = {step.name_of(step.name, sad=sad): sad for sad in chosen}
    # Version 0.1.0 stored no analysis, and its turns still serve the later stages.
    is_whole = step.args.check and any("function" in last_settings(step, name) for name in sads)
    if step.name != "hybrid" or is_whole or not sads:
        return step.run(system_tasks(step, sads))
    return step.run(hybrid_tasks(step, sads), split_recordings=False)


if __name__ == "__main__":
    run(main)
