"""How clearly each frame holds the harmonics of a voice, which 12 cepstra are too coarse to show.

The measure is the peak of the cepstrum among the periods of a voice. It ignores level and colour.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diar.audio import SAMPLE_RATE, Audio, Floats
from diar.frames import FRAME_HOP, Mask
from diar.frontend.cepstra import POWER_FLOOR

STEP = 3  # frames per spectrum
WINDOW = 768  # long enough to part the harmonics of a deep voice
BINS = 64
EDGES = (40, 120, 1300)
"""Hertz: the band rises, then fades out. Echoes and a gliding pitch smear higher harmonics."""
PERIODS = np.arange(2.5, 14.3, 0.125) / 1000  # seconds: 400 Hz down to 70
ENVELOPE_ORDER = 6  # cepstra below this order are the vocal tract
BATCH = 128


def voicing(beam: Audio, frames: slice, quiet: Mask, loud: Mask, masking: float) -> Floats:
    """A value per STEP of `frames`: under 0.5 in most noise, and 1 or more in clear vowels.

    Harmonics count only above the spectrum of the `quiet` frames, which holds any hum, and above
    the share `masking` of that of the `loud` ones.
    """
    power = _spectra(beam, frames)
    noise, peaks = (power[np.flatnonzero(mask) // STEP].mean(axis=0) for mask in (quiet, loud))
    power /= noise + np.float32(masking) * moving_mean(peaks, 15)
    cepstra = _comb() @ np.log(np.add(power, 1, out=power), out=power).T
    # A pitch lasts, at about the same period, where a chance peak does not.
    near = np.pad(cepstra, 1, mode="reflect")
    near = np.maximum(np.maximum(near[:-2], near[2:]), near[1:-1])
    cepstra += np.maximum(near[:, :-2], near[:, 2:])
    return np.maximum(cepstra.max(axis=0) / 2, 0)


def moving_mean(values: Floats, width: int) -> Floats:
    """Over an odd `width`, mirrored at the ends."""
    padded = np.pad(values, width // 2, mode="symmetric")
    return np.convolve(padded, np.full(width, 1 / width, np.float32), "valid")


def _spectra(beam: Audio, frames: slice) -> Floats:
    hop, taper = STEP * FRAME_HOP, np.hanning(WINDOW).astype(np.float32)
    power = np.empty((len(range(frames.start, frames.stop, STEP)), BINS), np.float32)
    for first in range(0, len(power), BATCH):
        rows = power[first : first + BATCH]
        start = frames.start * FRAME_HOP + first * hop - (WINDOW - hop) // 2
        signal = beam.read(start, start + (len(rows) - 1) * hop + WINDOW)[0]
        windows = sliding_window_view(signal, WINDOW)[::hop] * taper
        spectra = np.fft.rfft(windows, norm="ortho")[:, :BINS]
        rows[:] = np.square(spectra.real) + np.square(spectra.imag) + POWER_FLOOR
    return power


@cache
def _comb() -> Floats:
    """(periods, bins): the depth of a log spectrum's ripple at each period, less its envelope."""
    hertz = np.arange(BINS) * SAMPLE_RATE / WINDOW
    band = np.sin(np.pi / 2 * np.interp(hertz, EDGES[:2], [0, 1]))
    band *= np.cos(np.pi / 2 * np.minimum(hertz / EDGES[2], 1))
    ripples = np.cos(2 * np.pi * np.outer(PERIODS, hertz)) * band * 2 / band.sum()
    envelopes = np.cos(np.outer(np.arange(ENVELOPE_ORDER), np.arange(BINS) + 0.5) * np.pi / BINS)
    envelopes /= np.linalg.norm(envelopes, axis=1, keepdims=True)
    return (ripples - ripples @ envelopes.T @ envelopes).astype(np.float32)
