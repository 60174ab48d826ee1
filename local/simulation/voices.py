"""Readers' speech as continuous tapes, from a folder per reader as in LibriSpeech."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import soundfile as sf
from numpy.random import Generator
from scipy import ndimage, signal

from diar.audio import SAMPLE_RATE, Floats
from diar.errors import DiarError
from diar.frames import FRAME_HOP

SUFFIXES = (".opus", ".flac", ".mp3", ".wav", ".ogg")
SUBSET = re.compile(r"LibriSpeech|(dev|test|train)-(clean|other)(-\d+)?")
"""Folders that hold readers' folders."""
LONGEST_PAUSE = 16
SPARE = 1.3
"""Recorded seconds needed per second on a tape, which has no long pauses."""


def reader_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )


def reader_folders(voices: Path) -> Iterator[Path]:
    for folder in sorted(filter(Path.is_dir, voices.iterdir())):
        yield from reader_folders(folder) if SUBSET.fullmatch(folder.name) else [folder]


@cache
def _readers(voices: Path) -> list[Path]:
    return [folder for folder in reader_folders(voices) if reader_files(folder)]


def list_readers(voices: Path, needed: int = 1) -> list[Path]:
    readers = list(_readers(voices))
    if len(readers) < needed:
        raise DiarError(f"{voices}: {needed} readers' folders needed, {len(readers)} found")
    return readers


@contextmanager
def open_sound(path: Path) -> Iterator[sf.SoundFile]:
    path.stat()  # a missing file is reported by the system, more clearly
    try:
        with sf.SoundFile(bytes(path)) as sound:
            yield sound
    except sf.LibsndfileError as error:
        raise DiarError(f"{path}: not audio, or damaged: {error.error_string}") from None


def duration(path: Path) -> float:
    with open_sound(path) as sound:
        return sound.frames / sound.samplerate


def read_channels(path: Path, count: int | None = None) -> Floats:
    """A file's first channels at 16 kHz, in the arithmetic on which the `dev` preset rests."""
    with open_sound(path) as sound:
        audio, rate = sound.read(dtype="float32", always_2d=True), sound.samplerate
    return signal.resample_poly(audio.T[:count], SAMPLE_RATE, rate, axis=1)


def read_mono(path: Path) -> Floats:
    return read_channels(path, 1)[0]


def cut_pauses(audio: Floats, longest: int = LONGEST_PAUSE) -> Floats:
    """Speech with its pauses cut to `longest` frames."""
    frames = audio[: len(audio) // FRAME_HOP * FRAME_HOP].reshape(-1, FRAME_HOP)
    if not len(frames):
        return frames.ravel()
    level = 10 * np.log10(frames.var(axis=1) + 1e-10)
    floor, peak = np.percentile(level, [3, 95])
    loud = ndimage.median_filter(level, 5) > max(peak - 28, floor + 8)
    return frames[ndimage.binary_dilation(loud, iterations=longest // 2)].ravel()


def read_tape(
    folder: Path,
    seconds: float = math.inf,
    rng: Generator | None = None,
    longest_pause: int = LONGEST_PAUSE,
) -> Floats:
    """A reader's files end to end at unit power, until there are `seconds`.

    With `rng` it begins at a random file.
    """
    files = reader_files(folder)
    first = int(rng.integers(len(files))) if rng else 0
    pieces = []
    for path in files[first:] + files[:first]:
        pieces.append(cut_pauses(read_mono(path), longest_pause))
        if sum(map(len, pieces)) >= seconds * SAMPLE_RATE:
            break
    tape = np.concatenate(pieces)
    if not tape.any():
        raise DiarError(f"{folder}: holds no speech")
    return tape / tape.std()


def level_spectra(tapes: Sequence[Floats], seconds: int = 60) -> list[Floats]:
    """Remove half of each tape's own colouring: every reader used a different microphone."""
    powers = [signal.welch(tape[: seconds * SAMPLE_RATE], nperseg=512)[1] for tape in tapes]
    spectra = [ndimage.gaussian_filter1d(np.log(power + 1e-7), 4) for power in powers]
    levelled = []
    for tape, spectrum in zip(tapes, spectra, strict=True):
        gain = np.exp(0.25 * np.clip(np.mean(spectra, axis=0) - spectrum, -4, 4))
        taps = signal.firwin2(129, np.linspace(0, 1, 257), gain)
        filtered = signal.oaconvolve(tape, taps, "same")
        levelled.append((filtered / filtered.std()).astype("float32"))
    return levelled


def cast_readers(readers: Sequence[Path], needs: Sequence[float], rng: Generator) -> list[Path]:
    """A different reader for each need in seconds: any who has that much, else the longest."""
    free = [readers[index] for index in rng.permutation(len(readers))]
    recorded: dict[Path, float] = {}

    def seconds(reader: Path) -> float:
        if reader not in recorded:
            recorded[reader] = sum(map(duration, reader_files(reader)))
        return recorded[reader]

    cast = {}
    for speaker in np.argsort(needs)[::-1]:
        enough = (reader for reader in free if seconds(reader) >= SPARE * needs[speaker])
        cast[speaker] = next(enough, None) or max(free, key=seconds)
        free.remove(cast[speaker])
    return [cast[speaker] for speaker in range(len(needs))]
