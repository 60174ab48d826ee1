"""Imports point one way, and only diar/io touches files."""

import ast

import pytest
from conftest import ROOT

LAYERS = ["diar", "steps", "local"]
# Inside the library, a part may import those of its own tier or a lower one.
TIERS = {"frontend": 0, "models": 0, "neural": 0, "sad": 1, "systems": 2, "evaluate": 3}
TIERS |= {"combine": 4}
FRONT_DOOR = {"io", "api", "pipeline", "cli", "diarization", "meeting", "command", "registry"}
FILE_ACCESS = {"open", "read_text", "read_bytes", "write_text", "write_bytes", "load", "savez"}


def modules(folder):
    paths = sorted((ROOT / folder).rglob("*.py"))
    assert paths
    return [(str(path.relative_to(ROOT)), ast.parse(path.read_bytes())) for path in paths]


def imports(folder):
    """(file, the words of a dotted name) for each import, also those inside functions."""
    for path, tree in modules(folder):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                stem = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                yield from ((path, stem + alias.name.split(".")) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_one_above_it(layer):
    above = {*LAYERS[LAYERS.index(layer) + 1 :], "recipes", "bench", "tests"}
    assert [(path, name) for path, name in imports(layer) if name[0] in above] == []


@pytest.mark.parametrize("part", TIERS)
def test_algorithms_import_only_what_lies_below_them(part):
    forbidden = FRONT_DOOR | {other for other in TIERS if TIERS[other] > TIERS[part]}
    ours = [(path, name) for path, name in imports(f"diar/{part}") if name[0] == "diar"]
    assert [(path, name) for path, name in ours if name[1] in forbidden] == []


@pytest.mark.parametrize("part", TIERS)
def test_algorithms_touch_no_files(part):
    calls = [
        (path, node.lineno)
        for path, tree in modules(f"diar/{part}")
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", getattr(node.func, "id", None)) in FILE_ACCESS
    ]
    assert calls == []


def test_only_the_conversion_imports_lhotse_and_nothing_imports_torch_or_pickle():
    heavy = {
        (path, name[0])
        for layer in ("diar", "steps")
        for path, name in imports(layer)
        if name[0] in ("lhotse", "torch", "pickle")
    }
    assert heavy == {("diar/diarization.py", "lhotse")}
