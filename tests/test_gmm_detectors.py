import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import soundfile as sf
from conftest import ROOT

from diar.audio import ArrayAudio
from diar.errors import DiarError
from diar.evaluate.der import score
from diar.evaluate.protocol import LIA_PAPER
from diar.frames import activity_to_turns, regions_to_mask
from diar.frontend.front_end import FrontEnd
from diar.io.audio import from_array, open_audio
from diar.io.models import load_background, load_speech_models, model_path
from diar.io.rttm import read_rttm
from diar.io.uem import read_uem
from diar.models import gmm
from diar.sad import bootstrapped, lia
from diar.sad.voicing import voicing
from diar.turns import Turn
from local.simulation.bustle import bustle
from local.training.discriminative import sharpen

SPEECH = ROOT / "recipes/demo/speech"
VERSION_1 = ROOT / "tests/released_models"
TURNS = [Turn(start, start + 4, "speech") for start in range(3, 58, 7)]
every_detector = pytest.mark.parametrize("name", ["org", "cvn", "noise", "lia"])


def detect(name, audio, folder=None):
    front = FrontEnd(audio)
    beam = front.filtered() if name in ("org", "cvn") else front.raw()
    if name == "lia":
        return lia.detect(beam, load_speech_models("lia", folder))
    settings = bootstrapped.BootstrappedSettings(normalise_variance=name == "cvn")
    return bootstrapped.detect(beam, load_speech_models("bootstrap", folder), settings)


def heard(samples):
    return from_array(samples.astype("f4"), 16000)


def error(speech, turns=TURNS):
    errors = score(turns, activity_to_turns([speech]), [(0, len(speech) / 100)], LIA_PAPER)
    return (errors.miss + errors.false_alarm) / errors.scored


@cache
def minute(noise=0.002):
    voices = [sf.read(path, 8 * 16000)[0] for path in sorted(SPEECH.glob("*.opus"))]
    mix = np.random.default_rng(0).normal(0, noise, 60 * 16000)
    for number, (start, end, _) in enumerate(TURNS):
        voice = voices[number % len(voices)].reshape(2, -1)[number // 4]
        mix[start * 16000 : end * 16000] += voice * 0.03 / voice.std()
    return mix


@every_detector
@pytest.mark.parametrize(("gain", "noise"), [(1, 0.002), (0.01, 0.002), (1, 0)])
def test_speech_is_found_at_any_level_and_in_digital_silence(name, gain, noise):
    assert error(detect(name, heard(gain * minute(noise)))) < 0.07


@every_detector
@pytest.mark.parametrize("kind", ["silence", "white", "rumble", "hum", "interrupted"])
def test_silence_and_steady_noise_hold_no_speech(name, kind):
    white = np.random.default_rng(0).normal(0, 0.05, 30 * 16000)
    time = np.arange(len(white)) / 16000
    samples = {
        "silence": 0 * white,
        "white": white,
        "rumble": np.convolve(white, 0.98 ** np.arange(300) / 5, "same"),
        "hum": 0.2 * np.sin(2 * np.pi * 50 * time) + white / 100,
        "interrupted": white * (time % 10 < 6),
    }[kind]
    assert not detect(name, heard(samples)).any()


@every_detector
def test_very_short_audio(name):
    assert detect(name, heard(minute()[52000:60000])).mean() > 0.5
    assert not detect(name, heard(minute()[:8000])).any()
    assert detect(name, heard(minute()[:400])).tolist() == [False, False]


@every_detector
def test_long_audio_is_detected_chunk_by_chunk(name, monkeypatch):
    monkeypatch.setattr("diar.sad.features.CHUNK", 2000)
    assert error(detect(name, heard(minute()))) < 0.07


@every_detector
def test_real_meeting_speech_is_found(name, shared):
    turns = read_rttm(shared / "ami-excerpts/ref.rttm")["trn05"]
    audio = open_audio([next((shared / "ami-excerpts").rglob("trn05.*"))])
    assert error(detect(name, audio), turns) < 0.2


@every_detector
@pytest.mark.parametrize(
    ("corpus", "bound", "lia_bound"), [("ami-excerpts", 0.215, 0.18), ("real-talk", 0.095, 0.115)]
)
def test_the_error_on_real_recordings(name, corpus, bound, lia_bound, shared):
    """With no collar. The neural detector's is 0.114 on the excerpts and 0.110 on the talk."""
    references = read_rttm(shared / corpus / "ref.rttm")
    wrong = spoken = 0
    for recording, regions in read_uem(shared / corpus / "all.uem").items():
        speech = detect(name, open_audio([next((shared / corpus).rglob(f"{recording}.flac"))]))
        scored = regions_to_mask(regions, len(speech))
        truth = regions_to_mask([turn[:2] for turn in references[recording]], len(speech))
        wrong += (speech != truth)[scored].sum()
        spoken += truth[scored].sum()
    assert wrong / spoken < (lia_bound if name == "lia" else bound)


@every_detector
def test_one_remark_is_found_in_minutes_of_bustle(name):
    rng = np.random.default_rng(0)
    mix = 0.02 * np.concatenate([bustle(20 * 16000, [], rng) for _ in range(6)])
    mix += rng.normal(0, 0.001, len(mix))
    mix[: 8 * 16000] = minute(0.001)[: 8 * 16000]
    speech = detect(name, heard(mix))
    assert speech[300:700].mean() > 0.9
    assert speech[800:].mean() < 0.05


@every_detector
def test_unbroken_speech_is_kept(name):
    talk = np.concatenate([minute()[start * 16000 : end * 16000] for start, end, _ in TURNS])
    assert detect(name, heard(talk)).mean() > 0.95


@every_detector
def test_a_voice_far_below_the_others_is_found(name):
    mix = minute(0).copy()
    mix[30 * 16000 :] /= 8
    mix += np.random.default_rng(0).normal(0, 0.0002, len(mix))
    assert error(detect(name, heard(mix))) < 0.07


@every_detector
def test_models_of_version_1_still_work(name):
    assert error(detect(name, heard(minute()), VERSION_1)) < 0.07


def test_voicing_marks_a_pitch_but_neither_noise_nor_hum():
    time = np.arange(9 * 16000) / 16000
    hum, voice = (
        sum(np.sin(2 * np.pi * pitch * order * time) for order in range(1, 12))
        for pitch in (100, 137)
    )
    noise = np.random.default_rng(0).normal(0, 0.1 + 3 * (time > 6))
    sound = hum / 10 + voice * (abs(time - 4.5) < 1.5) + noise
    quiet = np.arange(900) < 290
    values = voicing(ArrayAudio(sound.astype("f4") / 50), slice(0, 900), quiet, ~quiet, 1e-3)
    humming, voiced, noisy = np.median(values.reshape(3, -1), axis=1)
    assert voiced > 1 and max(humming, noisy) < 0.6


def test_discriminative_training_finds_the_log_odds():
    """Equal Gaussians tell nothing, but the classes lie at -1 and 1: the true log odds are 2x."""
    is_speech = np.arange(8000) % 2 == 0
    points = np.random.default_rng(0).normal(2 * is_speech - 1)
    terms = gmm.expand(points.astype("f4")[:, None, None])
    start = gmm.gaussian(terms[:, 0])
    probes = gmm.expand(np.array([[-1], [0], [1]], "f4"))
    speech, other = (
        gmm.log_likelihoods(model, probes) for model in sharpen(start, start, terms, is_speech, 30)
    )
    assert speech - other == pytest.approx([-2, 0, 2], abs=0.15)


def test_no_frames_is_no_speech():
    nothing = ArrayAudio(np.zeros(0, "f4"))
    assert len(lia.detect(nothing, load_speech_models("lia"))) == 0
    assert len(bootstrapped.detect(nothing, load_speech_models("bootstrap"))) == 0


@pytest.mark.slow
def test_models_can_be_retrained_from_any_folder(tmp_path):
    command = [sys.executable, ROOT / "local/train_gmms.py", "--scenes", "12", SPEECH, tmp_path]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert load_background(tmp_path).means.shape == (128, 21)
    for name in ("org", "lia"):
        assert error(detect(name, heard(minute()), tmp_path)) < 0.1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "version is 3, not 1 or 2"),
        ({"version": 1}, "not for 39 features"),
        ({"scale": np.array([{}], object)}, "Object arrays"),
        ({"scale": np.ones(3)}, "not for 43 features"),
        ({"speech_variances": np.zeros((32, 43))}, "impossible values"),
        ({"speech_weights": np.ones(5)}, "disagree in shape"),
    ],
)
def test_a_bad_model_is_named(tmp_path, change, cause):
    np.savez(tmp_path / "lia.npz", **dict(np.load(model_path("lia"))) | change)
    with pytest.raises(DiarError, match=f"lia.npz: .*{cause}"):
        load_speech_models("lia", tmp_path)


def test_a_missing_or_cut_model_is_named(tmp_path):
    with pytest.raises(DiarError, match=r"background\.npz: no such model"):
        load_background(tmp_path)
    for length in (0, 500):
        model_path("background", tmp_path).write_bytes(model_path("lia").read_bytes()[:length])
        with pytest.raises(DiarError, match=r"background\.npz: not a usable model"):
            load_background(tmp_path)
