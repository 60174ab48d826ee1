"""Gaussian mixtures on disk: NumPy archives of plain arrays, with a version."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from diar.errors import DiarError
from diar.io.archives import open_archive
from diar.io.files import SHIPPED, atomic_write
from diar.models.gmm import Gmm
from diar.sad.features import FEATURES, PAPERS_FEATURES, SpeechModels

BACKGROUND_VERSION = 1
SAD_FEATURES = {1: PAPERS_FEATURES, 2: FEATURES}
"""By the version of a detector's models."""
PARTS = ("weights", "means", "variances")


def model_path(name: str, folder: Path | None = None) -> Path:
    """Where `bootstrap`, `lia` or `background` lies. Without a folder, the shipped one."""
    return Path(folder or SHIPPED) / f"{name}.npz"


def load_speech_models(name: str, folder: Path | None = None) -> SpeechModels:
    with _archive(model_path(name, folder), list(SAD_FEATURES)) as arrays:
        speech, non_speech = _gmm(arrays, "speech"), _gmm(arrays, "non_speech")
        scale = arrays["scale"].astype(np.float32)
        shapes = {scale.shape, speech.means.shape[1:], non_speech.means.shape[1:]}
        features = SAD_FEATURES[int(arrays["version"])]
        if shapes != {(features,)} or not (scale > 0).all():
            raise ValueError(f"it is not for {features} features")
        return SpeechModels(speech, non_speech, scale)


def load_background(folder: Path | None = None) -> Gmm:
    with _archive(model_path("background", folder), [BACKGROUND_VERSION]) as arrays:
        return _gmm(arrays, "background")


def save_speech_models(name: str, folder: Path, models: SpeechModels) -> None:
    mixtures = {"speech": models.speech, "non_speech": models.non_speech}
    _save(model_path(name, folder), 2 if models.voiced else 1, mixtures, scale=models.scale)


def save_background(folder: Path, model: Gmm) -> None:
    _save(model_path("background", folder), BACKGROUND_VERSION, {"background": model})


def _save(path: Path, version: int, mixtures: dict[str, Gmm], **arrays: Any) -> None:
    for name, model in mixtures.items():
        arrays |= {f"{name}_{part}": getattr(model, part).astype(np.float32) for part in PARTS}
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.savez(file, version=version, **arrays)


def _archive(path: Path, versions: list[int]) -> AbstractContextManager[Any]:
    if not path.is_file():
        raise DiarError(f"{path}: no such model; local/train_gmms.py makes one")
    return open_archive(path, versions, "model")


def _gmm(arrays: Any, name: str) -> Gmm:
    weights, means, variances = (arrays[f"{name}_{part}"].astype(np.float64) for part in PARTS)
    if means.ndim != 2 or means.shape != variances.shape or weights.shape != means.shape[:1]:
        raise ValueError("its arrays disagree in shape")
    if not (np.isfinite(means).all() and weights.min() > 0 and variances.min() > 0):
        raise ValueError("it holds impossible values")
    return Gmm(weights, means, variances)
