"""Clustering, E-HMM and resegmentation, on features drawn from known speakers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diar.errors import DiarError
from diar.evaluate.der import score
from diar.frames import NOBODY, labels_to_turns
from diar.io.models import load_background
from diar.systems.gmm import ahc, ehmm
from diar.systems.gmm.confidence import frame_weights, overlap_mask
from diar.systems.gmm.resegmentation import ResegmentationSettings, resegment, start_labels
from diar.systems.gmm.seeds import STRATEGIES
from diar.systems.gmm.speakers import present
from diar.turns import ANY_NUMBER, SpeakerLimits, Turn

UBM = load_background()


def meeting(speakers, turns=24, seconds=(7, 12), seed=0, apart=0.5):
    """Everybody makes the same sounds, each with an offset. Pauses part the turns."""
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(speakers) for _ in range(turns)])[:turns]
    lengths = (100 * rng.uniform(*seconds, turns)).astype(int)
    labels = np.repeat(np.c_[order, [NOBODY] * turns], np.c_[lengths, [50] * turns].ravel())
    sounds, offsets = rng.normal(0, 0.5, (40, 21)), rng.normal(0, apart, (speakers + 1, 21))
    features = rng.choice(sounds, len(labels)) + rng.normal(0, 0.6, (len(labels), 21))
    return (features + offsets[labels]).astype("f4"), labels.astype(np.int32)


def der(truth, labels):
    return score(labels_to_turns(truth), labels_to_turns(labels)).summary()["der"]


def cluster(features, speech, limits=ANY_NUMBER):
    return ahc.cluster(features, speech, None, limits)


def by_em(features, speech, limits=ANY_NUMBER):
    return ehmm.segment(features, speech, None, None, limits)


def by_map(features, speech, limits=ANY_NUMBER):
    return ehmm.segment(features, speech, None, UBM, limits, ehmm.EhmmSettings("map"))


def resegmented(features, speech, limits=ANY_NUMBER):
    return resegment(features, by_em(features, speech), None, UBM, limits)


SYSTEMS = [cluster, by_em, by_map, resegmented]


@pytest.mark.parametrize("system", [cluster, resegmented])
@pytest.mark.parametrize(("speakers", "turns"), [(1, 24), (4, 24)])
def test_speakers_are_found_and_counted(system, speakers, turns):
    features, truth = meeting(speakers, turns)
    labels = system(features, truth != NOBODY)
    assert len(present(labels)) == speakers
    assert der(truth, labels) < 2
    np.testing.assert_array_equal(labels, system(features, truth != NOBODY))


def test_a_short_clip():
    features, truth = meeting(2, 4, seconds=(6, 8))
    assert der(truth, cluster(features, truth != NOBODY)) < 2
    assert der(truth, resegmented(features, truth != NOBODY, SpeakerLimits(2, 2))) < 2


@pytest.mark.parametrize("system", [cluster, resegmented])
def test_fifteen_speakers(system):
    features, truth = meeting(15, 75)
    assert der(truth, system(features, truth != NOBODY, SpeakerLimits(15, 15))) < 10
    assert len(present(system(features, truth != NOBODY))) >= 12


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(SYSTEMS), st.integers(1, 6), st.sampled_from([0.02, 0.5, 3, 9]),
    st.integers(1, 6), st.integers(0, 2), st.integers(0, 99),
)  # fmt: skip
def test_exactly_the_speech_is_labelled_within_the_limits(system, turns, longest, low, more, seed):
    features, truth = meeting(3, turns, (longest / 2, longest), seed)
    speech = truth != NOBODY
    labels = system(features, speech, SpeakerLimits(low, low + more))
    np.testing.assert_array_equal(labels != NOBODY, speech)
    assert min(low, max(turns, speech.sum() // 45)) <= len(present(labels)) <= low + more


@pytest.mark.parametrize("system", SYSTEMS)
def test_limits_that_cannot_hold_are_explained(system, caplog):
    features = np.zeros((50, 21), "f4")
    assert (system(features, np.zeros(50, bool)) == NOBODY).all()
    assert (system(features, np.ones(50, bool), SpeakerLimits(20)) != NOBODY).all()
    assert "too little speech for the 20 speakers" in caplog.text


def test_delays_part_speakers_who_sound_alike():
    features, truth = meeting(3, apart=0)
    jitter = np.random.default_rng(0).integers(2, size=len(truth))
    delays = np.c_[6 * truth + jitter, np.full(len(truth), 7)].astype("f4")
    speech, three = truth != NOBODY, SpeakerLimits(3, 3)
    assert der(truth, ahc.cluster(features, speech, delays, three)) < 2
    alone = ahc.cluster(features, speech, None, three)
    assert der(truth, alone) > 40
    np.testing.assert_array_equal(ahc.cluster(features, speech, delays[:, 1:], three), alone)


def test_clustering_continues_from_partial_labels():
    features, truth = meeting(3, apart=0.12)
    start = np.where(np.arange(len(truth)) < len(truth) // 2, truth, NOBODY)
    limits = SpeakerLimits(3, 3)
    assert der(truth, ahc.cluster(features, truth != NOBODY, None, limits, start=start)) < 2


def test_long_meetings_are_searched_by_excerpts_and_labelled_whole():
    features, truth = meeting(3, 90)
    speech = truth != NOBODY
    labels = ahc.cluster(features, speech, settings=ahc.AhcSettings(20, max_clusters=16))
    assert der(truth, labels) < 2
    labels = ehmm.segment(features, speech, settings=ehmm.EhmmSettings(search_seconds=300))
    assert der(truth, resegment(features, labels, ubm=UBM)) < 2


@pytest.mark.parametrize("seconds", [3, 6])
@pytest.mark.parametrize("seed", STRATEGIES)
@pytest.mark.parametrize("trainer", ["em", "map"])
def test_every_seed_strategy_parts_the_speakers(trainer, seed, seconds):
    features, truth = meeting(3, 18)
    speech = truth != NOBODY
    labels = ehmm.segment(
        features, speech, None, UBM, settings=ehmm.EhmmSettings(trainer, seed, seconds)
    )
    purest = [np.bincount(truth[labels == name]).max() for name in present(labels)]
    assert sum(purest) > 0.95 * speech.sum()


def test_seeds_shorten_when_no_speech_lasts_long_enough(caplog):
    features, truth = meeting(3, 60, seconds=(2, 4))
    assert der(truth, resegmented(features, truth != NOBODY)) < 2
    assert "no unbroken speech lasts 6 s: seeds are shortened" in caplog.text


@pytest.mark.parametrize("ubm", [UBM, None])
def test_resegmentation_repairs_labels_and_deletes_a_tiny_speaker(ubm):
    features, truth = meeting(3, apart=0.2)
    start = np.where(truth == NOBODY, NOBODY, np.maximum(np.roll(truth, 200), 0))
    start[:300] = 7
    labels = resegment(features, start, None, ubm)
    assert der(truth, start) > 10
    assert der(truth, labels) < 1


def test_any_turns_can_start_resegmentation():
    turns = [Turn(0.02, 0.03, "b"), Turn(0, 0.05, "a"), Turn(0.07, 9, "b")]
    assert start_labels(turns, 9).tolist() == [1, 1, 0, 1, 1, -1, -1, 0, 0]


def test_weights_of_non_speech_and_overlap():
    turns = [Turn(0, 0.03, "a"), Turn(0, 0.01, "a"), Turn(0.02, 0.04, "b")]
    weights = frame_weights(np.arange(5) < 4, 0.25, overlap_mask(turns, 5), 0.5)
    assert weights.tolist() == [1, 1, 0.5, 1, 0.25]


@pytest.mark.parametrize("trainer", ["em", "map"])
def test_weights_in_both_stages(trainer):
    features, truth = meeting(3)
    speech = truth != NOBODY

    def both(weights):
        labels = ehmm.segment(features, speech, weights, UBM, settings=ehmm.EhmmSettings(trainer))
        return resegment(features, labels, weights, UBM)

    np.testing.assert_array_equal(both(frame_weights(speech)), both(None))
    labels = both(frame_weights(speech, 0.5))
    np.testing.assert_array_equal(labels != NOBODY, speech)
    assert der(truth, labels) < 5


def test_frames_without_weight_do_not_train():
    features, truth = meeting(2)
    late = np.arange(len(truth)) > len(truth) // 4
    swapped = np.where(late & (truth != NOBODY), 1 - truth, truth)
    for trusted in (late, ~late):
        labels = resegment(features, swapped, trusted.astype("f4"), UBM)
        assert (labels == swapped)[trusted].mean() > 0.98
        assert der(truth, labels) < 2


def test_kaldi_features_may_be_two_frames_short():
    features, truth = meeting(2, 6)
    speech = np.ones(len(truth), bool)
    assert (cluster(features[:-2], speech) != NOBODY).all()
    with pytest.raises(DiarError, match="the features have"):
        cluster(features[:-10], speech)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1] * 50, "50 frames"),
        ([np.nan] * 100, "NaN"),
        ([-1] * 100, "negative"),
        ([0] * 100, "zero"),
    ],
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises(DiarError, match=cause):
        ehmm.segment(np.zeros((100, 21), "f4"), np.ones(100, bool), np.array(weights, "f4"))


def test_bad_settings_and_models_are_refused():
    with pytest.raises(DiarError, match="for 21 features per frame, not 13"):
        by_map(np.zeros((100, 13), "f4"), np.ones(100, bool))
    with pytest.raises(DiarError, match="gaussians must be above 0, not 0"):
        ahc.AhcSettings(gaussians=0)
    with pytest.raises(DiarError, match="stay must be above 0 and below 1, not 1"):
        ResegmentationSettings(stay=1)
    with pytest.raises(DiarError, match="trainer must be one of em, map"):
        ehmm.EhmmSettings("mllr")
