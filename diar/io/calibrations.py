"""The labelled sample that ships with the package, and each voice model's cached calibration."""

from pathlib import Path

import numpy as np

from diar.audio import Floats
from diar.io.cache import checksum, recall, remember
from diar.io.files import SHIPPED, atomic_write
from diar.neural.calibration import Calibration, calibrate
from diar.neural.network import VoiceModel

VERSION = 1
SAMPLE = SHIPPED / "calibration.npz"
RESOLUTION = 0.5
"""Log energies are rounded to this, a fifth of their usual deviation."""


def write_sample(path: Path, features: Floats) -> None:
    centred = features - features.mean(axis=-2, keepdims=True)
    with atomic_write(path) as partial, partial.open("wb") as file:
        np.savez_compressed(
            file, version=VERSION, features=np.rint(centred / RESOLUTION).astype("i1")
        )


def read_sample() -> Floats:
    with np.load(SAMPLE) as stored:
        return stored["features"] * np.float32(RESOLUTION)


def calibration_of(model: VoiceModel) -> Calibration:
    """Measured once for each model, and again if the sample or VERSION changes."""
    key = f"{VERSION} {model.checksum} {checksum(SAMPLE)}"
    match recall("calibrations", key):
        case [[*mean], float(same), float(different), float(variance), float(error_rate)]:
            return Calibration(np.array(mean, np.float32), same, different, variance, error_rate)
    found = calibrate(model, read_sample())
    remember("calibrations", key, [found.mean.tolist(), *found[1:]])
    return found
