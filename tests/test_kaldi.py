"""Kaldi's files: real Kaldi reads what we write, and the reverse."""

import pickle
import random
from contextlib import suppress

import kaldiio
import numpy as np
import pytest
import soundfile as sf
from conftest import need
from miniatures import put
from recipe import MEETINGS, succeed

from diar.errors import DiarError
from diar.frames import labels_to_turns, regions_to_mask
from diar.io.kaldi import read_array, read_locations, read_table, write_ark, write_table
from diar.systems.gmm.ahc import cluster
from diar.turns import SpeakerLimits

MATRIX = np.arange(60, dtype=np.float32).reshape(20, 3) / 4


def read_all(path):
    return {key: read_array(location) for key, location in read_locations(path).items()}


@pytest.fixture
def kaldi(finished):
    """Runs a Kaldi program where `exp/...` names the recipe's outputs."""
    need("copy-feats")
    return lambda *command: succeed(*command, cwd=finished.out).stdout


def test_kaldi_reads_our_features_and_speech(kaldi, finished):
    for name in ("mfcc", "lfcc", "delays-500"):
        scp = f"exp/mdm/{name}/feats.scp"
        kaldi("copy-feats", f"scp:{scp}", "ark,t:copy.txt")
        ours, theirs = read_all(finished.out / scp), read_all(finished.out / "copy.txt")
        assert list(theirs) == list(MEETINGS)
        for key in MEETINGS:
            np.testing.assert_allclose(theirs[key], ours[key], rtol=1e-5)
    feats, vad = "scp:exp/mdm/mfcc/feats.scp", "scp:exp/mdm/sad-oracle/vad.scp"
    assert kaldi("feat-to-len", feats, "ark,t:-").split()[1::2] == ["1600", "1600"]
    kaldi("select-voiced-frames", feats, vad, "ark:voiced.ark")
    assert [len(each) for each in read_all(finished.out / "voiced.ark").values()] == [1100, 1100]


def test_kaldi_cuts_our_segments_from_our_beam(kaldi, finished):
    beams, segments = "exp/mdm/beam-raw/wav.scp", "exp/mdm/sad-oracle/segments"
    kaldi("extract-segments", f"scp:{beams}", segments, "ark:cuts.ark")
    _, cut = dict(kaldiio.load_ark(str(finished.out / "cuts.ark")))["a.1-00000800-00001400"]
    beam = sf.read(read_table(finished.out / beams)["a.1"], dtype="int16")[0]
    np.testing.assert_array_equal(cut, beam[8 * 16000 : 14 * 16000])


@pytest.mark.parametrize("compress", ["false", "true"])
def test_clustering_runs_on_kaldis_mfcc(kaldi, finished, compress):
    kaldi("compute-mfcc-feats", "--num-ceps=20", "scp:exp/mdm/beam-raw/wav.scp", "ark:raw.ark")
    kaldi("copy-feats", f"--compress={compress}", "ark:raw.ark", "ark,scp:k.ark,k.scp")
    options = ["--sads", "oracle", "--feats", "k.scp", "--num-speakers", 2, "--tag", "k", "--nj", 1]
    kaldi(finished.root / "steps/cluster.py", *options, "data/mdm", "exp/mdm")
    speech = regions_to_mask([(2, 7), (8, 14)], 1600)
    for key, features in kaldiio.load_ark(str(finished.out / "k.ark")):
        assert features.shape == (1598, 20)
        expected = labels_to_turns(cluster(features, speech, None, SpeakerLimits(2, 2)))
        assert finished.turns("ahc-oracle-k")[key] == expected


def test_tables_sort_by_byte_and_keep_the_rest_of_a_line(tmp_path):
    write_table(tmp_path / "t", {"é": "a  b |", "a_1": 1, "a-1": 2, "Z": 3})
    assert (tmp_path / "t").read_text() == "Z 3\na-1 2\na_1 1\né a  b |\n"
    assert read_table(put(tmp_path / "u", "\ufeffa\tb c\r\n\r\n")) == {"a": "b c"}
    with pytest.raises(DiarError, match="u:2: a appears twice"):
        read_table(put(tmp_path / "u", "a 1\na 2\n"))


def test_archives_run_nothing_and_unpickle_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for path in (
        put(tmp_path / "x.ark", b"a PKL" + pickle.dumps(Trap())),
        put(tmp_path / "x.scp", f"a touch {tmp_path}/ran |\n"),
    ):
        with pytest.raises(DiarError, match=path.name):
            read_all(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("form", [{}, {"text": True}, {"compression_method": 2}])
def test_a_damaged_archive_is_read_or_refused_with_a_message(tmp_path, form):
    path, chance = tmp_path / "x.ark", random.Random(0)
    kaldiio.save_ark(str(path), {"a": MATRIX, "b": MATRIX}, **form)
    np.testing.assert_allclose(read_all(path)["b"], MATRIX, atol=0.1)
    whole = path.read_bytes()
    with pytest.raises(DiarError):
        read_all(put(path, whole[:-9]))
    for _ in range(300):
        damaged = bytearray(whole[: chance.choice([len(whole), chance.randrange(30, len(whole))])])
        damaged[chance.randrange(30)] = chance.randrange(256)
        with suppress(DiarError):
            assert all(
                np.isfinite(each).all() for each in read_all(put(path, bytes(damaged))).values()
            )


def test_an_unchanged_archive_keeps_its_time(tmp_path):
    write_ark(tmp_path / "x.ark", "a", MATRIX)
    before = (tmp_path / "x.ark").stat().st_mtime_ns
    write_ark(tmp_path / "x.ark", "a", MATRIX)
    assert (tmp_path / "x.ark").stat().st_mtime_ns == before
