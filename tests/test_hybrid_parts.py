"""The hybrid's arithmetic, against direct computation."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile as sf
from conftest import need
from recipe import succeed

from diar.audio import ArrayAudio
from diar.frontend import spatial
from diar.frontend.fbank import fbank
from diar.neural.voice import wanderings
from diar.systems.hybrid import HybridSettings
from diar.systems.hybrid.activity import real_speakers
from diar.systems.hybrid.clustering import cluster, keep_only
from diar.systems.hybrid.decision import decide
from diar.systems.hybrid.evidence import SORTING, affinities, evidence, make_groups
from diar.turns import ANY_NUMBER, SpeakerLimits


def test_filterbank_equals_kaldi(tmp_path):
    import kaldiio

    program = need("compute-fbank-feats")
    samples = np.random.default_rng(0).integers(-3000, 3000, 8000).astype("int16") + 200
    sf.write(tmp_path / "a.wav", samples, 16000)
    (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\n")
    options = ["--dither=0", "--num-mel-bins=80", "--window-type=hamming"]
    succeed(program, *options, f"scp:{tmp_path}/wav.scp", f"ark:{tmp_path}/a.ark")
    theirs = dict(kaldiio.load_ark(str(tmp_path / "a.ark")))["a"]
    np.testing.assert_allclose(fbank(samples.astype("f4") / 32768), theirs, atol=5e-3)


@pytest.mark.parametrize("channels", [2, 5, 20])
def test_shares_are_angular_gaussian_posteriors(channels):
    rng = np.random.default_rng(channels)
    source = rng.normal(size=32000) * rng.random(100).repeat(320) ** 2
    sides = np.arange(32000) < 16000
    mix = [np.where(sides, np.roll(source, m), np.roll(source, -2 * m)) for m in range(channels)]
    mix = (mix + rng.normal(0, 0.2, (channels, 32000))).astype("f4")
    field = spatial.SoundField(ArrayAudio(mix), 0, 100)
    places = field.directions(1 + (np.arange(100) >= 50), 3)[1:]
    shares, _ = field.shares(places, np.eye(2, dtype="f4"))

    unit, onset, _ = field.block(0, 100)
    vectors = (unit[:, 0] + 1j * unit[:, 1]).astype(complex)
    scores = []
    for steps in (slice(50), slice(50, None)):
        some = vectors[..., steps]
        scatter = (some * onset[:, None, steps]) @ some.conj().swapaxes(1, 2)
        loading = 1e-4 * np.trace(scatter, axis1=1, axis2=2).real / field.channels + 1e-6
        scatter += loading[:, None, None] * np.eye(field.channels)
        distance = (vectors.conj() * np.linalg.solve(scatter, vectors)).sum(axis=1).real
        scores.append(-np.linalg.slogdet(scatter)[1][:, None] - field.channels * np.log(distance))
    posterior = np.exp(scores[0] - np.logaddexp(*scores))
    expected = spatial.POOLING @ (posterior * onset)
    np.testing.assert_allclose(shares[0, : spatial.BANDS], expected, atol=2e-3)
    assert shares[0, :, :50].sum() > 3 * shares[1, :, :50].sum()


def random_pieces(seed, speakers=3, count=40):
    rng = np.random.default_rng(seed)
    who = np.arange(count) % speakers
    seconds = rng.uniform(1.5, 2.4, count).astype("f4")
    voices = (np.eye(16)[who] * 0.7 + rng.normal(0, 0.1, (count, 16))).astype("f4")
    wandering = rng.normal(0, 0.16, (50, 16)).astype("f4")
    nothing = np.zeros((4, count, count), "f4")
    return make_groups(seconds, voices, voices, nothing[0], nothing[1:], wandering), who


@pytest.mark.parametrize("seed", range(5))
def test_clustering_finds_clear_speakers_and_obeys_limits(seed):
    pieces, who = random_pieces(seed)
    labels = cluster(pieces, ANY_NUMBER, HybridSettings())
    assert np.array_equal(labels[:, None] == labels, who[:, None] == who)
    for count in (1, 2, 6):
        assert cluster(pieces, SpeakerLimits(count, count), HybridSettings()).max() + 1 == count


@pytest.mark.parametrize(("changes", "speakers"), [("every piece", 1), ("every turn", 2)])
def test_a_voice_that_varies_within_its_turns_is_not_split(changes, speakers):
    rng = np.random.default_rng(0)
    turn = np.arange(120) // 6
    style = rng.integers(2, size=120) if changes == "every piece" else turn % 2
    voices = (0.55 * np.eye(16)[0] * style[:, None] + rng.normal(0, 0.1, (120, 16))).astype("f4")
    seconds, nothing = np.full(120, 2, "f4"), np.zeros((4, 120, 120), "f4")
    wandering = wanderings(voices, seconds, np.argwhere(np.triu(turn[:, None] == turn, 1)))
    pieces = make_groups(seconds, voices, 3 * voices, nothing[0], nothing[1:], wandering)
    assert cluster(pieces, ANY_NUMBER, HybridSettings()).max() + 1 == speakers


def test_a_speaker_who_is_silent_in_their_own_pieces_is_dropped():
    pieces = np.arange(0, 600, 100)[:, None] + [0, 100]
    section = SimpleNamespace(pieces=pieces, seconds=np.full(6, 2, "f4"))
    labels = np.array([0, 0, 1, 2, 0, 2])
    talking = np.eye(3, dtype="f4")[labels].T.repeat(200, axis=1) * [[0.95], [0.5], [0.9]]
    assert real_speakers(section, labels, talking, 1).tolist() == [0, 2]
    assert real_speakers(section, labels, talking, 3).tolist() == [0, 1, 2]
    affinity = np.tile(np.float32([0, 9, 1]), (6, 1))
    assert keep_only(np.array([0, 2]), labels, affinity).tolist() == [0, 0, 1, 1, 0, 1]


def test_a_piece_does_not_vote_for_itself():
    pieces, who = random_pieces(0)
    apart = pieces.pooled(np.where(np.arange(len(who)) == 7, 3, who))
    squares = (apart.squares, apart.squares[:, None])
    expected = evidence(apart, apart.seconds, squares, SORTING, HybridSettings())[3, :3]
    np.testing.assert_allclose(affinities(pieces, who, HybridSettings())[7], expected, atol=1e-2)


def test_doubt_between_two_speakers_is_not_silence():
    talking = np.array([[0.45], [0.4]], "f4").repeat(50, axis=1)
    active = decide(talking, talking.sum(axis=0) + 0.5, None, 1)
    assert active[0].all()
    assert not active[1].any()
