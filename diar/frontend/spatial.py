"""Where sound comes from, as the microphones' relative phases and levels. Needs no geometry.

The direction of a bin is the outer product of its unit-length vector over microphones. It is
packed into M * M real numbers: the M powers, then the pairs' real and imaginary parts.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from diar.audio import Audio, Floats
from diar.frames import STEP
from diar.frontend.blocks import hann, map_blocks, read_windows, spectra

FFT_SIZE = 512
FIRST_BIN, BINS = 4, 224
"""125 Hz to 7.1 kHz."""
BAND_EDGES = (0, 16, 40, 72, 128, BINS)
BANDS = len(BAND_EDGES) - 1
POOLING = np.repeat(np.diag(1 / np.diff(BAND_EDGES)), np.diff(BAND_EDGES), 1).astype(np.float32)
MOST_MICROPHONES = 16
BLOCK = 256
HISTORY = 2
TAPER = hann(FFT_SIZE)
TINY = np.float32(1e-12)


class SoundField:
    """The steps from `first` to `stop` of aligned microphones, analysed a block at a time."""

    def __init__(self, microphones: Audio, first: int, stop: int) -> None:
        self.audio, self.first, self.steps = microphones, first, stop - first
        self.channels = min(microphones.channels, MOST_MICROPHONES)
        probes = np.linspace(0, max(self.steps - 32, 0), min(self.steps // 32 + 1, 64)).astype(int)
        power = np.hstack([_power(self._spectra(at, min(at + 32, self.steps))) for at in probes])
        heard = power[:, power.any(axis=0)] if power.any() else power
        self.floor = np.percentile(heard, 15, axis=1, keepdims=True).astype(np.float32) + TINY

    def _spectra(self, first: int, stop: int) -> NDArray[np.complex64]:
        """(microphones, steps, bins)."""
        start = (self.first + first) * STEP + (STEP - FFT_SIZE) // 2
        windows = read_windows(self.audio, start, stop - first, STEP, FFT_SIZE)
        if len(windows) > self.channels:
            windows = windows[np.linspace(0, len(windows) - 1, self.channels).astype(int)]
        return spectra(windows, TAPER, FFT_SIZE)

    def block(self, first: int, stop: int) -> tuple[Floats, Floats, Floats]:
        """Unit vectors (bins, 2, microphones, steps), and each bin's onset weight and power.

        Onsets carry the direct path, so a bin counts by how far it rises above the frames
        before it and above the noise. Power is relative to the noise.
        """
        heard = self._spectra(first - HISTORY, stop)
        power = _power(heard) + TINY
        now = power[:, HISTORY:]
        before = np.maximum(np.maximum(power[:, 1:-1], power[:, :-2]), 3 * self.floor)
        onset = np.maximum(1 - before / now, 0)
        return _unit_vectors(heard, np.reciprocal(np.sqrt(now))), onset, now / self.floor

    def directions(self, groups: NDArray[np.intp], count: int) -> Floats:
        """(count, bins, M * M): the summed directions of each group's steps; -1 is no group.

        Bins count by their onsets, but alike in group 0, which is for the background.
        """
        total = np.zeros((count, BINS, self.channels**2), np.float32)

        def sums(first: int, stop: int) -> tuple[NDArray[np.intp], Floats]:
            present = np.setdiff1d(groups[first:stop], -1)
            unit, onset, _ = self.block(first, stop)
            members = groups[first:stop] == present[:, None]
            weights = onset[:, None] * members
            weights[:, present == 0] = members[present == 0]
            return present, _weighted_directions(unit, weights)

        for present, summed in map_blocks(sums, self.steps, BLOCK):
            total[present] += summed
        return total

    def shares(self, places: Floats, owners: Floats) -> tuple[Floats, Floats]:
        """How much of each step's sound comes from each owner, and how much sound there is.

        `places` are summed directions, and `owners` (owners, places) their priors. Each place is
        a complex angular central Gaussian per bin. The results are (owners, 2 * BANDS, steps),
        for onsets and for all that is audible, and (3 * BANDS, steps), with loudness added.
        """
        precisions, owner_of = _precisions(places), owners.argmax(axis=0)

        def share(first: int, stop: int) -> tuple[Floats, Floats]:
            unit, onset, power = self.block(first, stop)
            audible = np.maximum(1 - 3 / power, 0)
            owned = _owned(unit, precisions, owners, owner_of)
            amounts = np.vstack([POOLING @ weight for weight in (onset, audible)])
            shares = np.hstack([POOLING @ (owned * weight) for weight in (onset, audible)])
            return shares, np.vstack([amounts, np.log1p(POOLING @ power) / 4])

        shares, amounts = zip(*map_blocks(share, self.steps, BLOCK), strict=True)
        return np.concatenate(shares, axis=2), np.hstack(amounts)


def unpack(directions: Floats) -> tuple[Floats, NDArray[np.complex64]]:
    """The powers (..., M) and the cross-spectra (..., pairs) in packed directions."""
    channels = round(directions.shape[-1] ** 0.5)
    return directions[..., :channels], directions[..., channels:].copy().view(np.complex64)


def _precisions(places: Floats) -> Floats:
    """(bins, places, M * M): packed inverse covariances, scaled to determinant one."""
    powers, cross = unpack(places)
    channels = powers.shape[-1]
    rows, columns = np.triu_indices(channels, 1)
    diagonal = np.arange(channels)
    matrices = np.zeros((*powers.shape, channels), np.complex128)
    matrices[..., rows, columns], matrices[..., columns, rows] = cross, cross.conj()
    matrices[..., diagonal, diagonal] = powers + 1e-4 * powers.mean(axis=-1, keepdims=True) + 1e-6
    scale = np.exp(np.linalg.slogdet(matrices)[1] / channels)
    inverse = np.linalg.inv(matrices) * scale[..., None, None]
    pairs = np.ascontiguousarray(2 * inverse[..., rows, columns]).view(np.float64)
    packed = np.concatenate([inverse[..., diagonal, diagonal].real, pairs], axis=-1)
    return np.ascontiguousarray(packed.transpose(1, 0, 2), np.float32)


# Kernels keep to plain loops: array expressions take numba seconds to compile on first use.
kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def _power(heard: NDArray[np.complex64]) -> Floats:
    """(bins, steps), summed over microphones."""
    parts = heard[..., FIRST_BIN : FIRST_BIN + BINS].view(np.float32)
    squares = np.einsum("mtf,mtf->tf", parts, parts)
    return np.ascontiguousarray((squares[:, ::2] + squares[:, 1::2]).T)


@kernel
def _unit_vectors(heard: NDArray[np.complex64], scale: Floats) -> Floats:
    steps = scale.shape[1]
    unit = np.empty((BINS, 2, len(heard), steps), np.float32)
    for channel in range(len(heard)):
        for bin_ in range(BINS):
            for step in range(steps):
                value = heard[channel, HISTORY + step, FIRST_BIN + bin_]
                unit[bin_, 0, channel, step] = value.real * scale[bin_, step]
                unit[bin_, 1, channel, step] = value.imag * scale[bin_, step]
    return unit


@kernel
def _pack(unit: Floats, packed: Floats) -> None:
    """One bin's directions, into (M * M, steps)."""
    real, imag = unit[0], unit[1]
    row = channels = len(real)
    for one in range(channels):
        for step in range(packed.shape[1]):
            packed[one, step] = real[one, step] ** 2 + imag[one, step] ** 2
        for other in range(one + 1, channels):
            for step in range(packed.shape[1]):
                a, b, c, d = real[one, step], imag[one, step], real[other, step], imag[other, step]
                packed[row, step] = a * c + b * d
                packed[row + 1, step] = b * c - a * d
            row += 2


@kernel
def _weighted_directions(unit: Floats, weights: Floats) -> Floats:
    packed = np.empty((unit.shape[2] ** 2, unit.shape[3]), np.float32)
    sums = np.empty((weights.shape[1], BINS, len(packed)), np.float32)
    for bin_ in range(BINS):
        _pack(unit[bin_], packed)
        for group in range(len(sums)):
            for row in range(len(packed)):
                total = np.float32(0)
                for step in range(packed.shape[1]):
                    total += weights[bin_, group, step] * packed[row, step]
                sums[group, bin_, row] = total
    return sums


@kernel
def _owned(unit: Floats, precisions: Floats, owners: Floats, owner_of: NDArray[np.intp]) -> Floats:
    """(owners, bins, steps) posteriors. A place's likelihood is its distance to the power -M."""
    channels, steps = unit.shape[2:]
    packed = np.empty((channels**2, steps), np.float32)
    owned = np.zeros((len(owners), BINS, steps), np.float32)
    nearest, total = np.empty(steps, np.float32), np.empty(steps, np.float32)
    likelihood, ratio = np.empty(steps, np.float32), np.empty(steps, np.float32)
    for bin_ in range(BINS):
        _pack(unit[bin_], packed)
        distances = np.dot(precisions[bin_], packed)
        for step in range(steps):
            nearest[step], total[step] = 1e30, 0
        for place in range(len(distances)):
            for step in range(steps):
                nearest[step] = min(nearest[step], max(distances[place, step], TINY))
        for place, owner in enumerate(owner_of):
            prior = owners[owner, place]
            for step in range(steps):
                distance = max(distances[place, step], TINY)
                ratio[step] = max(nearest[step] / distance, np.float32(0.01))
                likelihood[step] = prior
            for _ in range(channels):
                for step in range(steps):
                    likelihood[step] *= ratio[step]
            for step in range(steps):
                owned[owner, bin_, step] += likelihood[step]
                total[step] += likelihood[step]
        for owner in range(len(owners)):
            for step in range(steps):
                owned[owner, bin_, step] /= total[step]
    return owned
