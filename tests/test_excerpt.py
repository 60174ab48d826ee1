"""Cutting a recording to its UEM and back."""

import numpy as np
import pytest

from diar.audio import ArrayAudio
from diar.frames import mask_to_regions, regions_to_mask
from diar.frontend.excerpt import WHOLE, Splice
from diar.turns import Turn


def test_turns_are_cut_at_the_gaps_and_kept_inside_the_regions():
    cut = Splice([(1.004, 2.0), (5.0, 6.009)])
    joined = cut.turns([Turn(0, 10, "a"), Turn(3, 4, "b")])
    assert joined == [(0, 0.99, "a"), (0.99, 1.99, "a")]
    assert cut.inverse().turns([Turn(0, 1.99, "a")]) == [(1.01, 2, "a"), (5, 6, "a")]


def test_without_a_uem_nothing_moves():
    rows = np.arange(1, 8)
    assert Splice(WHOLE).rows(rows, 31.25).tolist() == rows.tolist()
    assert Splice(WHOLE).inverse().audio(ArrayAudio(np.ones(1234, np.float32))).samples == 1234


@pytest.mark.parametrize("seed", range(20))
def test_rows_and_audio_agree_with_a_mask(seed):
    rng = np.random.default_rng(seed)
    kept = np.repeat(rng.random(12) < 0.6, rng.integers(1, 20, 12)) | (seed == 0)
    kept[0] = True
    frames = len(kept) - seed % 3  # the UEM may reach past the end
    cut, kept = Splice(mask_to_regions(kept)), kept[:frames]
    rows = np.arange(1, frames + 1)
    assert cut.rows(rows).tolist() == rows[kept].tolist()
    restored = cut.inverse().rows(cut.rows(rows))
    assert restored.tolist() == np.trim_zeros(rows * kept, "b").tolist()

    samples = rng.random(frames * 160, np.float32)
    audio = cut.audio(ArrayAudio(samples))
    expected = np.pad(samples[np.repeat(kept, 160)], 5)
    np.testing.assert_array_equal(audio.read(-5, audio.samples + 5)[0], expected)
    turns = cut.inverse().turns([Turn(0, audio.samples / 16000, "a")])
    assert regions_to_mask((turn[:2] for turn in turns), frames).tolist() == kept.tolist()
