"""The one voice model of a run: the step chooses it, and hands it to its jobs."""

import json
import sys
from argparse import SUPPRESS
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from diar.command.options import describe
from diar.errors import DiarError, ModelError
from diar.io.networks import NetworkSettings, load_voice_model, local_models
from diar.io.voice_choice import BUILTIN, choose_voice_model, named_voice_model
from steps.engine.step import Step


class RunsVoice(NamedTuple):
    """As the stamps record it."""

    voice_model: str
    voice_sha256: str

    def require_unchanged(self) -> None:
        try:
            sha256 = choose_voice_model(self.voice_model).sha256
        except DiarError as error:
            raise ModelError(error) from error
        if sha256 != self.voice_sha256:
            raise ModelError(f"{self.voice_model}: changed during the run; run it again")


def add_handover_option(step: Step) -> None:
    step.parser.add_argument("--runs-voice", type=json.loads, help=SUPPRESS)


def runs_voice(
    step: Step,
    settings: NetworkSettings,
    last_run: Mapping[str, Any],
    has_served: Callable[[RunsVoice], bool],
) -> RunsVoice | str:
    """The model, or why there is none. `last_run` is the settings in one of that run's stamps."""
    if step.args.job is not None and (handed := step.args.runs_voice):
        return handed if isinstance(handed, str) else RunsVoice(*handed)
    voice: RunsVoice | str
    try:
        voice = _choose(step, settings, last_run, has_served)
    except DiarError as error:  # it fails this system's tasks, so that the other systems finish
        voice = describe(error)
    sys.argv.insert(1, f"--runs-voice={json.dumps(voice)}")  # jobs get this command line
    return voice


def _choose(
    step: Step,
    settings: NetworkSettings,
    last_run: Mapping[str, Any],
    has_served: Callable[[RunsVoice], bool],
) -> RunsVoice:
    local_models(settings.model_dir)  # a mistyped folder must not cost an analysis
    name = named_voice_model(settings.voice_model, settings.model_dir)
    if "voice_model" in last_run and last_run["named"] == name and not step.args.force:
        if name:  # a name on the hub keeps its commit, and so needs no network
            name = last_run["voice_model"]
        elif step.args.check:  # what was made stands, though another default could now be had
            return RunsVoice(last_run["voice_model"], last_run["voice_sha256"])
    choice = choose_voice_model(name)
    voice = RunsVoice(choice.name, choice.sha256)
    if name or choice.name == BUILTIN or has_served(voice):
        return voice
    # The default may yet fail its calibration and give way. On the CPU: only jobs may have a GPU.
    model, _ = load_voice_model(NetworkSettings())
    return RunsVoice(model.name, model.checksum)
