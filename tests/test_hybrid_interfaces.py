"""The hybrid's files, and what `diarize` tells beyond the turns."""

import json
from dataclasses import astuple
from functools import partial

import numpy as np
import pytest
from miniatures import SECONDS, put, put_audio

import diar
from diar.audio import ArrayAudio
from diar.diarization import Diarization
from diar.frames import activity_to_turns, regions_to_mask
from diar.io.analysis import read_analysis, write_analysis
from diar.io.audio import open_audio
from diar.io.back_end import SHIPPED_SCORER, read_scorer
from diar.meeting import Meeting
from diar.pipeline.chains import hybrid_analysis, hybrid_result
from diar.systems.hybrid.result import Result


@pytest.fixture(scope="module")
def microphones(segmenter, tmp_path_factory):
    folder = tmp_path_factory.mktemp("meeting")
    put_audio(paths := [folder / f"{number}.wav" for number in range(2)])
    return paths


@pytest.fixture(scope="module")
def analysis(microphones):
    return hybrid_analysis(Meeting(partial(open_audio, microphones)))


def assert_same(ours, theirs):
    """In type too, through tuples, lists and dataclasses."""
    assert isinstance(ours, type(theirs))
    if hasattr(ours, "__dataclass_fields__"):
        assert_same(astuple(ours), astuple(theirs))
    elif isinstance(ours, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("case", ["array", "given speech", "two sections", "mono", "silence"])
def test_a_stored_analysis_is_the_same_and_gives_the_same_result(
    analysis, microphones, tmp_path, case
):
    meeting = Meeting(partial(open_audio, microphones[:1]))
    if case == "given speech":
        analysis = analysis._replace(speech=regions_to_mask([(3, 12)], analysis.frames))
    elif case == "two sections":
        analysis = analysis._replace(sections=analysis.sections * 2)
    elif case == "mono":
        analysis = hybrid_analysis(meeting)
    elif case == "silence":
        analysis = hybrid_analysis(Meeting(lambda: ArrayAudio(np.zeros(32000, np.int16))))
    write_analysis(tmp_path / "a.npz", analysis)
    stored = read_analysis(tmp_path / "a.npz")
    assert_same(stored, analysis)
    assert_same(hybrid_result(meeting, stored), hybrid_result(meeting, analysis))


def test_an_unusable_analysis_is_refused(analysis, tmp_path):
    write_analysis(path := tmp_path / "a.npz", analysis)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    middle = len(whole) // 2
    for damaged in (b"", b"text", whole[:middle], whole[:middle] + bytes(9) + whole[middle + 9 :]):
        with pytest.raises(diar.DiarError, match=r"a\.npz: not a usable analysis"):
            read_analysis(put(path, damaged))
    for name, value, cause in [("version", 2, "version is 2"), ("frames", {}, "allow_pickle")]:
        np.savez(path, **arrays | {name: value})
        with pytest.raises(diar.DiarError, match=cause):
            read_analysis(path)
    with pytest.raises(diar.DiarError, match="cannot read"):
        read_analysis(tmp_path / "absent.npz")


def test_the_result_has_a_row_for_each_speaker(microphones):
    turns = diar.diarize(microphones, num_speakers=2)
    assert turns.voice_model == json.loads(turns.to_json())["voice_model"] == "builtin"
    assert turns.posteriors.shape == (2, 100 * SECONDS)
    np.testing.assert_allclose(np.linalg.norm(turns.embeddings, axis=1), [1, 1], rtol=1e-5)
    for row, speaker in enumerate(turns.speakers):
        own = regions_to_mask((turn[:2] for turn in turns if turn[2] == speaker), 100 * SECONDS)
        assert turns.posteriors[:, own].mean(axis=1).argmax() == row
        assert turns.talk_seconds[row] == pytest.approx(own.sum() / 100)


def test_rows_follow_the_speakers_past_a_hundred():
    active = np.eye(120, dtype=bool)
    turns = Diarization.of(Result(activity_to_turns(active), active, active, np.ones(120), "a"), "")
    starts = {turn.speaker: round(100 * turn.start) for turn in turns}
    for rows in (turns.posteriors, turns.embeddings):
        assert rows.argmax(axis=1).tolist() == [starts[speaker] for speaker in turns.speakers]


def test_other_systems_have_talk_times_alone(microphones):
    turns = diar.diarize(microphones[0], system="ehmm")
    assert (turns.posteriors, turns.embeddings, turns.voice_model) == (None, None, None)
    assert sum(turns.talk_seconds) == pytest.approx(sum(end - start for start, end, _ in turns))
    assert list(json.loads(turns.to_json())) == ["version", "recordings"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stored, part: "{", "not JSON: .* line 1"),
        (lambda stored, part: "[]", "not a JSON object"),
        (lambda stored, part: stored | {"version": "9"}, "version is '9'"),
        (lambda stored, part: {"version": stored["version"]}, "it lacks"),
        (lambda stored, part: stored | {part: [1]}, "not a JSON object"),
        (lambda stored, part: stored | {part: {"typo": 1}}, "no feature 'typo'"),
        (lambda stored, part: stored | {part: dict.fromkeys(stored[part], "1")}, "not a number"),
    ],
)
def test_a_bad_back_end_is_refused_before_the_analysis(tmp_path, change, cause):
    stored = change(json.loads(SHIPPED_SCORER.read_bytes()), read_scorer()._fields[0])
    put(tmp_path / "back_end.json", stored if isinstance(stored, str) else json.dumps(stored))
    put(tmp_path / "segmenter.onnx", "never opened")
    with pytest.raises(diar.DiarError, match=rf"back_end\.json: not a usable back end: .*{cause}"):
        diar.diarize(np.ones(16000), 16000, model_dir=tmp_path)


def test_a_back_end_saved_on_windows_is_read(tmp_path):
    text = "\ufeff" + SHIPPED_SCORER.read_text().replace("\n", "\r\n")
    assert read_scorer(put(tmp_path / "back_end.json", text)) == read_scorer()
