"""The grammar of system names, and what it decides."""

import pytest

from diar.pipeline.combinations import fusion_inputs
from diar.pipeline.names import SystemName, is_reserved, parse_name
from diar.registry import SYSTEMS, Method


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ahc", SystemName("ahc")),
        ("ahc-cvn-250", SystemName("ahc", "cvn", "250")),
        ("ahc-org-first-try", SystemName("ahc", "org", tag="first-try")),
        ("ehmm-lia-map-reseg-w1e-05-x", SystemName("ehmm", "lia", None, "map", True, 1e-5, "x")),
        ("ehmm-lia-em-w0.0", SystemName("ehmm", "lia", trainer="em", weight=0.0)),
        ("ehmm-lia-em-w1.2.3", SystemName("ehmm", "lia", trainer="em", tag="w1.2.3")),
        ("hybrid-oracle", SystemName("hybrid", "oracle")),
        ("hybrid-trial", SystemName("hybrid", tag="trial")),
        ("vote-none", SystemName("vote", window="none")),
        ("vbx-reseg", SystemName("vbx", resegmented=True)),
        ("ahc-reseg", SystemName("ahc", resegmented=True)),
    ],
)
def test_a_name_is_read_and_written_back(text, name):
    assert parse_name(text) == name
    assert str(name) == text


def test_the_runs_tag_is_never_taken_for_a_variant():
    assert parse_name("ahc-org-64", tag="64") == SystemName("ahc", "org", tag="64")
    assert fusion_inputs(["hybrid-oracle"], tag="oracle") == ["hybrid-oracle"]


def test_a_registered_system_is_fused_and_its_name_reserved(monkeypatch):
    names = ["my-own", "my-own-oracle", "my-own-org", "theirs-reseg", "hybrid"]
    assert fusion_inputs(names, "") == ["hybrid"] and not is_reserved("my-own")
    monkeypatch.setitem(SYSTEMS, "my-own", Method("mine:diarize"))
    assert fusion_inputs(names, "") == ["my-own", "my-own-org", "hybrid"]
    assert is_reserved("my-own")


def test_outside_systems_may_not_take_the_name_of_any_output():
    assert all(map(is_reserved, ["Fusion", "vote-x", "ahc-x", "sad", "mfcc-x", "hybrid"]))
    assert not any(map(is_reserved, ["ahc", "vbx", "voter", "my-hybrid"]))
