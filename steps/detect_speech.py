#!/usr/bin/env python3
"""Stage 4: speech activity detection. `oracle` reads the reference and `given` reads --given-sad.

Writes EXP/sad-NAME/{segments,utt2spk,vad.scp,rttm}.
"""

from collections.abc import Iterator
from operator import methodcaller
from pathlib import Path

from diar.command.options import run
from diar.errors import DiarError
from diar.io.speech import read_speech
from diar.registry import NOT_FOR_SADS, SADS
from steps.engine.planning import PreparingStep
from steps.engine.stamps import digest
from steps.engine.step import Step
from steps.engine.task import Task

FROM_HYBRID = {"model-dir": "neural-model-dir", "device": "neural-device"}


def labelled(step: Step, name: str) -> Iterator[Task]:
    recordings, data = step.recordings, step.args.data
    path = data / "rttm" if name == "sad-oracle" else step.args.given_sad
    if path is None and not (path := data / "segments").exists():
        raise DiarError("the given SAD needs --given-sad FILE: RTTM, UEM or Kaldi segments")
    if name == "sad-oracle" and not path.exists():
        raise DiarError("the oracle SAD needs a reference, and the corpus has none")
    speech = read_speech(path)
    step.require_some_match(path, speech)
    for recording in recordings:
        regions = speech.get(recording.id, [])
        settings = {"speech": digest(regions), "seconds": recording.seconds}
        yield Task(name, recording, methodcaller("mask", regions), (), settings=settings)


def parse() -> PreparingStep:
    step = PreparingStep(__doc__, "sad-org sad-cvn sad-noise sad-lia", FROM_HYBRID)
    step.parser.add_option("given-sad", None, "speech as RTTM, UEM or Kaldi segments", type=Path)
    return step.parse(*(method.settings for method in SADS.values()), skip=NOT_FOR_SADS)


def main() -> int:
    step = parse()
    tasks: list[Task] = []
    for name in step.outputs:
        if method := SADS.get(name.removeprefix("sad-")):
            tasks += step.tasks(name, method.settings, function=method.function)
        else:
            tasks += labelled(step, name)
    return step.run(tasks)


if __name__ == "__main__":
    run(main)
