"""The two kinds of step: those that prepare what systems need, and those that run systems."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import methodcaller
from typing import Any

from diar.command.speakers import limits_from_counts
from diar.errors import DiarError
from diar.io.kaldi import read_table
from diar.pipeline.names import SystemName
from diar.registry import needs_of, with_needs
from diar.settings import Classes
from diar.turns import SpeakerLimits
from steps.engine.speakers import add_speaker_options, speaker_limits
from steps.engine.step import Step
from steps.engine.task import Task


class PreparingStep(Step):
    """Makes its share of what the systems or outputs named in `--for` need."""

    def __init__(
        self, description: str | None, outputs: str, shared: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(description, shared)
        self.kinds = {name.partition("-")[0] for name in outputs.split()}
        help = "systems or outputs; this step makes its share of what they need"
        self.parser.add_option("for", outputs, help, dest="wanted", metavar="NAMES")

    def validate(self, args: Namespace) -> None:
        super().validate(args)
        needed = with_needs(args.wanted.split())
        self.outputs = [name for name in needed if name.partition("-")[0] in self.kinds]

    def tasks(self, name: str, classes: Classes, **settings: Any) -> Iterator[Task]:
        make, overrides = methodcaller("make", name), self.overrides(classes)
        for recording in self.recordings:
            yield Task(name, recording, make, needs_of(name), overrides, settings=settings)


class SystemStep(Step):
    """Writes RTTMs, within limits on the number of speakers and under an optional tag."""

    def __init__(self, description: str | None, shared: Mapping[str, str] | None = None) -> None:
        super().__init__(description, shared)
        self.parser.add_option("tag", "", "appended to the names of the systems", type=name_part)
        add_speaker_options(self.parser)

    def validate(self, args: Namespace) -> None:
        super().validate(args)
        limits_from_counts(args.num_speakers, args.min_speakers, args.max_speakers)

    def name_of(self, family: str, **variant: Any) -> str:
        return str(SystemName(family, tag=self.args.tag, **variant))

    def tasks(
        self,
        name: str,
        make: Callable[[Any], Any],
        needs: Sequence[str],
        classes: Classes,
        settings_of: Callable[[str], Mapping[str, Any]],
    ) -> Iterator[Task]:
        overrides = self.overrides(classes)
        for recording in self.recordings:
            limits, settings = self._limits(recording.id), settings_of(recording.id)
            yield Task(name, recording, make, needs, overrides, limits, settings)

    @cached_property
    def _limits(self) -> Callable[[str], SpeakerLimits]:
        if table := self.args.reco2num_spk:
            self.require_some_match(table, read_table(table))
        return speaker_limits(self.args)


def name_part(text: str) -> str:
    if not re.fullmatch(r"(\w[\w.+-]*)?", text):
        raise DiarError(f"{text!r} cannot be part of a folder's name: use letters, digits, . _ + -")
    return text


def sad_names(text: str) -> list[str]:
    for sad in text.split():
        needs_of(f"sad-{sad}")  # refuses unknown names
    return text.split()
