"""What a stretch of speech sounds like, and what tells one recording's voices apart."""

import numpy as np
from numpy.typing import NDArray

from diar.audio import Audio, Floats
from diar.frames import FRAME_HOP
from diar.frontend import fbank
from diar.frontend.blocks import map_blocks
from diar.neural.network import Network

FEWEST_FRAMES = 40
MARGIN = (fbank.WINDOW - FRAME_HOP) // 2
ORDERS = np.arange(1, fbank.BANDS)
CEPSTRUM = (
    np.cos(np.pi / fbank.BANDS * np.outer(np.arange(fbank.BANDS) + 0.5, ORDERS))
    * np.sqrt(ORDERS.clip(max=25))
    / 250
).astype(np.float32)
"""Liftered, and scaled so that it varies a little less than a unit-length embedding does."""
USUAL_NOISE = 0.9
PRIOR_PAIRS = 20
WEAK_DIRECTION = 8
"""A direction counts half if pieces vary along it this many times more than one voice does."""

Pairs = NDArray[np.intp]
"""One row for each two pieces that are thought to be one speaker."""


def describe_voices(beam: Audio, spans: NDArray[np.intp], network: Network) -> Floats:
    """For each (first sample, one past the last): an embedding, then the mean cepstrum.

    The embedding is blind to the mean spectrum, which within one recording says much about who
    is speaking. The network has the WeSpeaker form.
    """

    def describe(index: int, _: int) -> Floats:
        start, stop = spans[index].tolist()
        features = fbank.fbank(beam.read(start - MARGIN, stop + MARGIN)[0])
        mean = features.mean(axis=0)
        repeated = np.resize(features - mean, (max(len(features), FEWEST_FRAMES), fbank.BANDS))
        return np.concatenate([unit(network(repeated[None]).ravel()), mean @ CEPSTRUM])

    return np.array(map_blocks(describe, len(spans), 1), np.float32)


def unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def wanderings(voices: Floats, seconds: Floats, pairs: Pairs) -> Floats:
    """Samples of how far one second of speech lies from its speaker's voice."""
    return (voices[pairs[:, 0]] - voices[pairs[:, 1]]) / np.sqrt(
        (1 / seconds[pairs]).sum(axis=1, keepdims=True)
    )


def voice_noise(wandering: Floats) -> float:
    """The typical squared distance of one second of speech from its speaker's voice."""
    return float(np.median(np.append((wandering**2).sum(axis=1), [USUAL_NOISE] * 3)))


def contrasts(voices: Floats, seconds: Floats, within: Floats) -> Floats:
    """Unit vectors in which only what tells this recording's speakers apart is left.

    Directions in which one speaker varies are shrunk, then those in which pieces hardly differ.
    `within` are the `wanderings`.

    Being relative, contrasts sort pieces well but cannot say how many speakers there are.
    """
    count, size = voices.shape
    prior = np.ones(size, np.float32)
    for part in np.split(np.arange(size), [-len(ORDERS)]):
        prior[part] = ((within[:, part] ** 2).sum() / len(part) + 1e-3) / (len(within) + 1)
    scatter = within.T @ within + np.diag(prior) * (len(within) + PRIOR_PAIRS)
    whitening = np.linalg.inv(np.linalg.cholesky(scatter / (2 * len(within) + PRIOR_PAIRS))).T
    white = (voices - seconds @ voices / seconds.sum()) @ whitening
    spreads, axes = np.linalg.eigh((white.T * seconds) @ white / count)
    spreads = spreads.clip(0)
    return unit(white @ axes * np.sqrt(spreads / (spreads + WEAK_DIRECTION * (1 + size / count))))
