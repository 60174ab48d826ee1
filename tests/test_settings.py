"""Settings dataclasses as options, for the built-in systems and for a user's own."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import diar
from diar.command.options import Parser
from diar.meeting import Meeting
from diar.pipeline.variant import Variant
from diar.registry import SYSTEMS, Method
from diar.settings import settings_in


@dataclass(frozen=True, slots=True)
class Plain:
    seconds: float = 1.0
    style: Literal["low", "high"] = "low"
    quick: bool = False
    table: Path | None = None
    names: list[str] = field(default_factory=list)


@dataclass
class Incomplete:
    seconds: float


def whoever(meeting: Meeting) -> list[diar.Turn]:
    return [diar.Turn(0, meeting.settings(Plain).seconds, meeting.recording_id)]


def lag(meeting: Meeting) -> list[diar.Turn]:
    return [diar.Turn(0, float(np.abs(meeting.delays(500)).max()), "samples")]


PLAIN = f"{__name__}:Plain"


@pytest.mark.parametrize(
    ("classes", "keyword"),
    [(PLAIN, "seconds"), ((PLAIN,), "seconds"), ({"a_": PLAIN}, "a_seconds")],
)
def test_a_plain_field_is_a_keyword_however_its_class_is_named(monkeypatch, classes, keyword):
    monkeypatch.setitem(SYSTEMS, "mine", Method(f"{__name__}:whoever", (), classes))
    assert diar.diarize(np.zeros(16000), 16000, "mine", **{keyword: 0.5}) == [(0, 0.5, "audio")]


def test_plain_fields_are_typed_options(monkeypatch):
    words = ["--seconds", "1", "--style=high", "--quick", "true", "--table", "a b"]
    monkeypatch.setattr("sys.argv", ["step", *words])
    _, given = Parser(None).parse_with_settings(lambda: settings_in([PLAIN]))
    values = {setting.name: value for setting, value in given}
    assert values == {"seconds": 1.0, "style": "high", "quick": True, "table": Path("a b")}


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (f"{__name__}:Incomplete", "Incomplete.seconds needs a default"),
        (f"{__name__}:whoever", "not a dataclass"),
        (f"{__name__}:Missing", "cannot load"),
        ("diar.systems.gmm.ahc:AhcSettings diar.sad.lia:LiaSettings", "both have rounds"),
    ],
)
def test_unusable_settings_are_named(classes, message):
    with pytest.raises(diar.DiarError, match=message):
        settings_in([classes])


def test_the_beamformers_options_reach_the_delays(monkeypatch):
    monkeypatch.setitem(SYSTEMS, "lag", Method(f"{__name__}:lag", ("delays-500",)))
    noise = np.random.default_rng(0).normal(0, 0.1, 48000)
    audio = np.stack([noise, np.roll(noise, 20)])
    assert diar.diarize(audio, 16000, "lag")[0].end == pytest.approx(20, abs=0.5)
    assert diar.diarize(audio, 16000, "lag", max_delay_ms=1)[0].end <= 16


def test_a_name_that_the_system_has_taken_gets_the_stages_prefix():
    ahc, hybrid = Variant("ahc").settings(), Variant("hybrid-org").settings()
    owners = [ahc["candidates"], ahc["beamform_candidates"], hybrid["sad_model_dir"]]
    names = [setting.owner.__name__ for setting in owners]
    assert names == ["AhcSettings", "BeamformSettings", "GmmSettings"]
