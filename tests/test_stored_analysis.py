"""Stage 8: what reuses the hybrid's analysis, what redoes it, and which voice model it has."""

import hashlib
import json
import os
import shutil

import pytest
import soundfile as sf
from local_hub import tiny_model, useless_model
from miniatures import SECONDS, put, put_audio
from recipe import ENVIRONMENT, MEETINGS, Experiment, shell

import diar
from diar.io.analysis import read_analysis
from diar.io.files import SHIPPED
from diar.io.hub import hub_cache
from diar.io.voice_choice import CAMPP, CAMPP_SHA256
from steps.engine.stamps import SHIPPED_WITH, read_stamp

FIRST, SECOND = MEETINGS
ANALYSIS = "analysis-builtin"
HYBRID = ("--systems", "hybrid")


class Stage8(Experiment):
    def step(self, *options, status=0, **variables):
        """Run the step alone. Gives the (output, recording) pairs that it made."""
        before, script = self.done(), self.root / "steps/run_system.py"
        words = [script, "--nj", 1, "--num-speakers", 2, *options, self.data, self.exp]
        prelude = ["bash", "-c", 'PYTHONPATH=$0 exec "$@"', self.root]
        result = shell(*prelude, *words, env=ENVIRONMENT | variables)
        assert result.returncode == status, result.stderr
        self.stderr = result.stderr
        return {key for key, when in self.done().items() if before.get(key) != when}

    def models(self, system="hybrid"):
        """The voice model in the analysis that each recording's turns came from."""
        needs = {key: read_stamp(self.exp / system, key)["origin"]["needs"] for key in MEETINGS}
        paths = (self.exp / name / f"parts/{key}.npz" for key in needs for name in needs[key])
        return [read_analysis(path).voice_model for path in paths]


def everywhere(*outputs):
    return {(output, key) for output in outputs for key in MEETINGS}


def analysed(redone):
    return {key for output, key in redone if output.startswith("analysis")}


@pytest.fixture(scope="module")
def first_hybrid(segmenter, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hybrid")
    experiment = Stage8(folder / "it's [JOB] é").put_corpus()
    stderr = experiment.run(*HYBRID, "--nj", "2").stderr
    return experiment, shutil.copytree(experiment.folder, folder / "saved"), stderr


@pytest.fixture
def run(first_hybrid):
    experiment, saved, _ = first_hybrid
    return experiment.copy_from(saved)


@pytest.fixture
def checkout(run, tmp_path):
    return Stage8(run.folder, run.in_checkout(tmp_path / "checkout").root)


def test_the_model_is_warned_of_once_and_recorded_everywhere(run, first_hybrid):
    assert first_hybrid[2].count("using the built-in voice model") == 1
    assert run.models() == ["builtin", "builtin"]
    for folder in (run.exp / ANALYSIS, run.exp / "hybrid"):
        assert read_stamp(folder, FIRST)["origin"]["settings"]["voice_model"] == "builtin"
        assert "voice model: builtin" in (folder / "log/hybrid.log").read_text()
    assert "hybrid: builtin" in (run.exp / "RESULTS").read_text().splitlines()
    systems = json.loads((run.exp / "results.json").read_bytes())["systems"]
    assert {name: each["voice_model"] for name, each in systems.items()} == {"hybrid": "builtin"}
    stamps = (read_stamp(run.exp / name, FIRST) for name in ("beam-raw", ANALYSIS, "hybrid"))
    factor = systems["hybrid"]["recordings"][FIRST]["real_time_factor"]
    assert factor * SECONDS == pytest.approx(sum(stamp["cpu_seconds"] for stamp in stamps))


def test_a_rerun_is_light_and_naming_the_same_model_keeps_the_analysis(run):
    assert run.step(PYTHONPROFILEIMPORTTIME="1") == set()
    assert "voice_choice" in run.stderr and "numpy" not in run.stderr
    assert not analysed(run.step("--voice-model", "builtin"))
    assert "warning" not in run.stderr


def test_another_back_end_reuses_the_analysis_and_equals_diarize(run):
    models = run.folder / "models"
    for name in ("back_end.json", "activity.onnx"):
        put(models / name, (SHIPPED / name).read_bytes())
    options = ["--merge-bias", 1, "--threshold", 0.3, "--model-dir", models, "--num-speakers", 3]
    redone = run.step(*options, "--tag", "x", PYTHONPROFILEIMPORTTIME="1")
    assert redone == everywhere("hybrid-x")
    log = (run.exp / "log/hybrid.1.log").read_text()
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "onnxruntime" in imported
    assert imported.isdisjoint({"numba", "soundfile", "soxr", "av", "huggingface_hub"})
    turns = diar.diarize(run.corpus / SECOND, merge_bias=1, threshold=0.3, num_speakers=3)
    assert turns.to_rttm() == (run.exp / f"hybrid-x/parts/{SECOND}.rttm").read_text()
    os.utime(models / "back_end.json", (1, 1))
    assert run.step(*options, "--tag", "x") == everywhere("hybrid-x")


@pytest.mark.slow
def test_another_analysis_stands_beside_the_first(run, segmenter):
    redone = run.step("--hop", 2, "--tag", "fine")
    assert analysed(redone) == set(MEETINGS) and not redone & everywhere(ANALYSIS)
    assert run.step() == set()
    models = run.folder / "models"
    for name, source in {"segmenter.onnx": segmenter, "place.onnx": SHIPPED / "place.onnx"}.items():
        put(models / name, source.read_bytes())
        assert analysed(run.step("--model-dir", models)) == set(MEETINGS)
    for dimensions in (512, 1024):
        put(models / "voice.onnx", tiny_model(dimensions=dimensions))
        assert analysed(run.step("--model-dir", models)) == set(MEETINGS)
    assert run.models() == [str(models / "voice.onnx")] * 2


@pytest.mark.slow
def test_an_edit_redoes_only_the_part_that_it_concerns(checkout):
    checkout.step("--force", "true")  # one job, which loads the code of both parts
    for name, redone in [
        ("systems/hybrid/scoring.py", everywhere("hybrid")),
        ("pretrained/back_end.json", everywhere("hybrid")),
        ("systems/hybrid/analyser.py", everywhere("hybrid", ANALYSIS)),
    ]:
        with (checkout.root / "diar" / name).open("a") as file:
            file.write("\n")
        assert checkout.step() == redone


def test_every_shipped_model_makes_something_stale():
    watched = {name for names in SHIPPED_WITH.values() for name in names}
    assert watched | {"voice.onnx"} == {path.name for path in SHIPPED.glob("[!.]*")}


def test_stage_8_recomputes_both_parts_to_the_same_bytes(run):
    before = run.results()
    redone = run.redone_by(*HYBRID, "--stage", "8", "--stop-stage", "8")
    assert redone == everywhere("hybrid", ANALYSIS)
    assert run.results().items() >= {
        (name, data) for name, data in before.items() if "/parts/" in name
    }


def test_a_damaged_analysis_is_made_again_or_named(run):
    path = run.exp / ANALYSIS / f"parts/{FIRST}.npz"
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert run.step() == {(ANALYSIS, FIRST), ("hybrid", FIRST)}
    assert path.read_bytes() == whole
    status = path.stat()
    path.write_bytes(bytes(len(whole)))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert run.step("--threshold", 0.4, status=3) == {("hybrid", SECOND)}
    assert f"{path}: not a usable analysis" in run.stderr


@pytest.mark.slow
def test_changed_audio_and_a_uem_redo_their_recording_as_diarize_would(run):
    paths = sorted((run.corpus / FIRST).iterdir())
    put(run.corpus / "all.uem", f"{FIRST} 1 3 12\n{SECOND} 1 0 {SECONDS}\n")
    options = (*HYBRID, "--stop-stage", "8")
    assert analysed(run.redone_by(*options)) == {FIRST}
    excerpt = [sf.read(path, start=3 * 16000, stop=12 * 16000, dtype="int16")[0] for path in paths]
    turns = diar.diarize(excerpt, 16000, num_speakers=2)
    moved = [(round(start + 3, 2), round(end + 3, 2), who) for start, end, who in turns]
    assert run.turns("hybrid")[FIRST] == moved
    put_audio(reversed(paths))
    assert analysed(run.redone_by(*options)) == {FIRST}


def test_a_refused_model_fails_the_turns_and_spares_the_stored_analysis(run):
    model = put(run.folder / "nan.onnx", useless_model("nan"))
    for name, cause in [(model, "hold NaN"), ("absent.onnx", "no such voice model")]:
        assert run.step("--voice-model", name, status=3) == set()
        assert run.stderr.count(cause) == 1
        assert (run.exp / "hybrid/failed").read_text().count(cause) == 2
        assert not (run.exp / "hybrid/rttm").exists()
        run.step("--voice-model", name, "--check", "true", status=3)
    assert run.step() == everywhere("hybrid")


@pytest.mark.slow
@pytest.mark.parametrize("fault", [None, "chance"])
def test_a_default_that_arrives_midway_serves_every_recording_or_none(checkout, tmp_path, fault):
    model = useless_model(fault) if fault else tiny_model(dimensions=512)
    choice = checkout.root / "diar/io/voice_choice.py"
    put(choice, choice.read_text().replace(CAMPP_SHA256, hashlib.sha256(model).hexdigest()))
    hub = shutil.copytree(hub_cache(), tmp_path / "hub")
    put(hub / CAMPP.path.relative_to(hub_cache()), model)
    variables = {"HF_HUB_CACHE": str(hub), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    checkout.step("--check", "true", **variables)
    (checkout.exp / f"hybrid/stamps/{SECOND}.json").unlink()
    checkout.step("--nj", 2, **variables)
    assert checkout.models() == ["builtin" if fault else str(CAMPP)] * 2
    assert checkout.stderr.count("little better than chance") == bool(fault)
    assert checkout.step(PYTHONPROFILEIMPORTTIME="1", **variables) == set()
    assert "numpy" not in checkout.stderr


def test_the_first_releases_turns_serve_without_an_analysis(run):
    for key in MEETINGS:
        origin = read_stamp(run.exp / ANALYSIS, key)["origin"]
        origin |= {
            "options": {},
            "speakers": [2, 2],
            "settings": {"function": "diar.chains:hybrid"},
        }
        stamp = read_stamp(run.exp / "hybrid", key) | {"origin": origin}
        put(run.exp / f"hybrid/stamps/{key}.json", json.dumps(stamp))
    shutil.rmtree(run.exp / ANALYSIS)
    assert run.redone_by(*HYBRID, "--stage", "10") == set()
    systems = json.loads((run.exp / "results.json").read_bytes())["systems"]
    assert systems["hybrid"]["voice_model"] is None
