"""The shell's option parser and the set-up script."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from conftest import ROOT
from miniatures import put

SCRIPT = """set -euo pipefail
. "$0/steps/engine/parse_options.sh"
stop_stage=10 name=x quick=false
{parser} "stop_stage name quick" "$@"
printf '<%s>' "$stop_stage" "$name" "$quick" ${{rest[@]+"${{rest[@]}}"}}
"""


def parse(*words, parser="parse_options", cwd=None):
    command = ["bash", "-c", SCRIPT.format(parser=parser), ROOT, *words]
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
    return result.stderr if result.returncode else result.stdout


def test_values_are_kept_as_typed_and_a_later_repeat_wins():
    text = "$(exit 1) `x` 'a' \"b\" * %s \\n"
    assert parse("--name", text, "--stop_stage", "1", "--stop-stage", "") == f"<><{text}><false>"


def test_only_listed_names_are_options():
    assert "unknown option --PATH" in parse("--PATH", "x")
    assert "--name needs a value" in parse("--name")
    assert "write '--name y'" in parse("--name=y")
    assert (
        parse("--new", "a b", "c", parser="parse_known_options") == "<10><x><false><--new><a b><c>"
    )


def test_a_boolean_takes_only_true_or_false_but_a_word_may_be_true():
    assert "takes true or false, not '1'" in parse("--quick", "1")
    assert parse("--name", "true", "--name", "y", "--quick", "true") == "<10><y><true>"


def test_the_command_line_overrides_a_config_wherever_it_stands(tmp_path):
    put(tmp_path / "my.conf", "name=configured\r\nstop_stage=3\r\n")
    assert parse("--name", "typed", "--config", "my.conf", cwd=tmp_path) == "<3><typed><false>"
    assert "no file" in parse("--config", "missing.conf")


@pytest.mark.slow
def test_set_up_installs_once_and_repairs_an_interrupted_installation(tmp_path):
    root = tmp_path / "a checkout"
    shutil.copytree(ROOT / "steps", root / "steps")
    put(root / "requirements.txt", "tiny==1\n")
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n"
        )
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    env = {name: value for name, value in os.environ.items() if name != "DIAR_VENV"}
    env |= {"PYTHON": sys.executable, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path.as_uri()}

    def set_up():
        script = root / "steps/setup.sh"
        return subprocess.run([script], env=env, check=True, capture_output=True).stderr

    assert b"Installing" in set_up()
    assert set_up() == b""
    [module] = root.glob(".venv/lib/*/site-packages/tiny.py")
    module.unlink()  # what a kill while unpacking leaves
    (root / ".venv/requirements.txt").rename(root / ".venv/requirements.txt.unfinished")
    set_up()
    assert module.exists()
