"""Speaker embeddings of short stretches of speech."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from diar.audio import Audio, Floats
from diar.frames import FRAME_HOP
from diar.frontend import fbank
from diar.frontend.blocks import map_blocks
from diar.neural.network import VoiceModel
from diar.neural.vectors import unit

FEWEST_FRAMES = 40
MARGIN = (fbank.WINDOW - FRAME_HOP) // 2
AT_ONCE = 16


def fit_length(features: Floats, model: VoiceModel) -> Floats:
    """The middle frames, or the frames repeated, to the nearest length that the model takes."""
    multiples = max(round(max(len(features), FEWEST_FRAMES) / model.frame_multiple), 1)
    length = model.frames or multiples * model.frame_multiple
    middle = features[max(len(features) - length, 0) // 2 :][:length]
    return np.resize(middle - middle.mean(axis=0), (length, features.shape[1]))


def embed(filterbanks: Sequence[Floats], model: VoiceModel) -> Floats:
    """A unit-length embedding for each (frames, bands) filterbank."""
    return unit(np.array([model(fit_length(each, model)[None]).ravel() for each in filterbanks]))


def extract_embeddings(beam: Audio, spans: NDArray[np.intp], model: VoiceModel) -> Floats:
    """For each row of (first sample, one past the last)."""

    def extract(first: int, stop: int) -> Floats:
        heard = (beam.read(a - MARGIN, b + MARGIN)[0] for a, b in spans[first:stop].tolist())
        return embed([fbank.fbank(samples, model.window) for samples in heard], model)

    return np.concatenate(map_blocks(extract, len(spans), AT_ONCE), dtype=np.float32)
