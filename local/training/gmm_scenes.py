"""The simulated scenes that the GMMs learn from, made of folders of speech, noise and rooms."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from diar.audio import Floats
from diar.errors import DiarError
from diar.frames import FRAME_HOP
from local.simulation.everyday_scenes import Scene, draw_everyday_scene
from local.simulation.scenes import draw_scene
from local.simulation.voices import cut_pauses, read_mono, reader_files

SPEAKERS_PER_SCENE = 4
MEETING_EVERY = 5  # the other scenes are everyday ones
SILENT = 1e-4  # of a file's amplitude


class SceneMaker:
    def __init__(self, speech: Sequence[Path], noise: Sequence[Path], rooms: Sequence[Path]):
        self.corpora = [_audio_files(path) for path in speech]
        self.noises, self.responses = _read_all(noise), _read_all(rooms)

    def draw(self, number: int, seed: int) -> Scene:
        rng = np.random.default_rng([seed, number])
        tapes = [self._tape(rng) for _ in range(SPEAKERS_PER_SCENE)]
        if number % MEETING_EVERY:
            return draw_everyday_scene(tapes, self.noises, self.responses, rng)
        audio, speech = draw_scene(tapes, self.noises, rng)
        return Scene(audio, speech, speech)

    def _tape(self, rng: Generator) -> Floats:
        """Every corpus is drawn equally often, whatever its size."""
        files = self.corpora[rng.integers(len(self.corpora))]
        path = files[rng.integers(len(files))]
        # Digital silence would pass for the noise floor, and so the real pauses for speech.
        tape = cut_pauses(_without_digital_silence(read_mono(path)))
        if not tape.any():
            raise DiarError(f"{path}: holds no speech")
        return tape / tape.std()


def _audio_files(path: Path) -> list[Path]:
    files = [path] if path.is_file() else reader_files(path)
    if not files:
        raise DiarError(f"{path}: no audio files")
    return files


def _read_all(paths: Sequence[Path]) -> list[Floats]:
    sounds = (read_mono(file) for path in paths for file in _audio_files(path))
    return [sound for sound in sounds if sound.any()]


def _without_digital_silence(audio: Floats) -> Floats:
    frames = audio[: len(audio) // FRAME_HOP * FRAME_HOP].reshape(-1, FRAME_HOP)
    return frames[frames.std(axis=1) > SILENT * audio.std()].ravel() if len(frames) else audio
