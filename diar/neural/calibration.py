"""What a voice model's cosines mean, measured on a labelled sample, so that no threshold is set."""

from typing import NamedTuple

import numpy as np

from diar.audio import Floats
from diar.errors import DiarError
from diar.neural.embeddings import embed
from diar.neural.network import VoiceModel
from diar.neural.vectors import unit

CLIP_SECONDS = 1.6
WORST_ERROR_RATE = 40
"""Guessing gives about 50."""


class Calibration(NamedTuple):
    """Cosines are between two clips of one scene, after `normalise`."""

    mean: Floats
    same: float
    """The mean cosine for one speaker."""
    different: float
    variance: float
    error_rate: float
    """The equal error rate, in percent."""

    def normalise(self, embeddings: Floats) -> Floats:
        return unit(embeddings - self.mean)

    @property
    def separation(self) -> float:
        """d': how many deviations lie between the cosines of one speaker and of two."""
        return (self.same - self.different) / self.variance**0.5

    @property
    def slope(self) -> float:
        """Of the log-likelihood ratio over the cosine, for two Gaussians of one variance."""
        return (self.same - self.different) / self.variance


def equal_error_rate(same: Floats, different: Floats) -> float:
    """In percent, from the scores of trials with one speaker and with two."""
    thresholds = np.sort(np.concatenate([same, different]))
    rejected = np.searchsorted(np.sort(same), thresholds) / len(same)
    accepted = 1 - np.searchsorted(np.sort(different), thresholds) / len(different)
    return float(100 * np.maximum(rejected, accepted).min())


def calibrate(model: VoiceModel, sample: Floats) -> Calibration:
    """`sample` is (scenes, speakers, clips, frames, bands). A scene has one room and channel."""
    scenes, speakers, clips, *shape = sample.shape
    with np.errstate(all="ignore"):
        embeddings = embed(list(sample.reshape(-1, *shape)), model).astype(np.float32)
    refusal = f"{model.name}: not a usable voice model"
    if not np.isfinite(embeddings).all():
        raise DiarError(f"{refusal}: its embeddings hold NaN or infinity")
    mean = embeddings.mean(axis=0)
    if np.abs(embeddings - mean).max() < 1e-5:
        raise DiarError(f"{refusal}: it gives the same embedding for every voice")
    vectors = unit(embeddings - mean).reshape(scenes, speakers * clips, -1)
    first, second = np.triu_indices(speakers * clips, 1)
    cosines = (vectors @ vectors.transpose(0, 2, 1))[:, first, second]
    is_same = first // clips == second // clips
    same, different = cosines[:, is_same].ravel(), cosines[:, ~is_same].ravel()
    error_rate = equal_error_rate(same, different)
    if error_rate > WORST_ERROR_RATE or same.mean() <= different.mean():
        raise DiarError(
            f"{refusal}: it tells voices apart little better than chance (equal error rate "
            f"{error_rate:.0f}%). It must take 80 Kaldi filterbanks with their mean removed"
        )
    variance = float(same.var() + different.var()) / 2
    return Calibration(mean, float(same.mean()), float(different.mean()), variance, error_rate)
