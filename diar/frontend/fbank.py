"""Kaldi's log mel filterbank, as WeSpeaker's and 3D-Speaker's embeddings expect it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from diar.audio import SAMPLE_RATE, Floats
from diar.frames import FRAME_HOP

WINDOW = 400
FFT_SIZE = 512
BANDS = 80
FULL_SCALE = 32768
FLOOR = float(np.finfo(np.float32).eps)
TAPERS = {
    "hamming": (FULL_SCALE * np.hamming(WINDOW)).astype(np.float32),
    "povey": (FULL_SCALE * np.hanning(WINDOW) ** 0.85).astype(np.float32),
}
"""3D-Speaker omits the scale. With the mean removed, that only puts quiet audio under the floor."""


def mel_weights(warp: float = 1.0) -> Floats:
    """(bins, BANDS) triangles from 20 Hz up. `warp` stretches all but the top of the spectrum."""
    hertz = fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
    hertz = np.interp(hertz, [0, 6000, hertz[-1]], [0, 6000 * warp, hertz[-1]])
    mel = np.log1p(hertz / 700)
    centres, spacing = np.linspace(np.log1p(20 / 700), mel[-1], BANDS + 2, retstep=True)
    return np.maximum(1 - np.abs(mel[:, None] - centres[1:-1]) / spacing, 0).astype(np.float32)


MEL_WEIGHTS = mel_weights()


def frame_spectra(frames: Floats, window: str = "hamming") -> NDArray[np.complex64]:
    """Each row centred, pre-emphasised, tapered and transformed. Linear in the samples."""
    centred = frames - frames.mean(axis=-1, keepdims=True)
    centred[..., 1:] -= 0.97 * centred[..., :-1]
    centred[..., 0] *= 0.03
    return fft.rfft(centred * TAPERS[window], FFT_SIZE)


def fbank(samples: Floats, window: str = "hamming") -> Floats:
    """(frames, BANDS), for the windows that lie wholly inside `samples`."""
    spectra = frame_spectra(sliding_window_view(samples, WINDOW)[::FRAME_HOP], window)
    return np.log(np.maximum((spectra.real**2 + spectra.imag**2) @ MEL_WEIGHTS, FLOOR))
