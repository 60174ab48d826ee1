#!/usr/bin/env python3
"""Train the GMMs of the papers' systems on speech placed in simulated rooms.

Writes OUT/bootstrap.npz (the org, cvn and noise detectors), OUT/lia.npz and OUT/background.npz.
The same arguments give the same models.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from diar.audio import Audio, Floats
from diar.command.options import Parser, run
from diar.errors import DiarError
from diar.frames import Mask
from diar.frontend.cepstra import lfcc
from diar.frontend.front_end import FrontEnd
from diar.io.audio import from_array
from diar.io.models import save_background, save_speech_models
from diar.models import gmm
from diar.sad import bootstrapped, lia
from diar.sad.features import Chunk, SpeechModels
from diar.systems.gmm.inputs import standardised
from diar.systems.gmm.realignment import BACKGROUND_GAUSSIANS
from local.simulation.scenes import draw_scene
from local.simulation.voices import cut_pauses, read_mono, reader_files

SPEAKERS_PER_SCENE = 4
SAD_GAUSSIANS = 32
FRAME_STEP = 5
ITERATIONS = 30

log = logging.getLogger(__name__)


def audio_files(path: Path) -> list[Path]:
    files = [path] if path.is_file() else reader_files(path)
    if not files:
        raise DiarError(f"{path}: no audio files")
    return files


def read_speech(path: Path) -> Floats:
    tape = cut_pauses(read_mono(path))
    if not tape.any():
        raise DiarError(f"{path}: holds no speech")
    return tape / tape.std()


def labelled(
    features: Callable[[Audio], Iterator[Chunk]], beam: Audio, speech: Mask
) -> tuple[Floats, Mask]:
    chunk = next(features(beam))
    kept = np.flatnonzero(chunk.audible)[::FRAME_STEP]
    return chunk.features[kept], speech[kept]


def train_detector(scenes: list[tuple[Floats, Mask]]) -> SpeechModels:
    scale = np.median([features.std(axis=0) for features, _ in scenes], axis=0)
    terms = gmm.expand(np.concatenate([features for features, _ in scenes]) / scale)
    speech = np.concatenate([mask for _, mask in scenes])
    fit = partial(gmm.fit, components=SAD_GAUSSIANS, iterations=ITERATIONS)
    return SpeechModels(fit(terms[speech]), fit(terms[~speech]), scale)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument(
        "--noise", type=Path, help="a recording without speech, or a folder of them"
    )
    parser.add_option("scenes", 160, "one-minute scenes to simulate")
    parser.add_option("seed", 0, "seed of the simulation")
    parser.add_argument("speech", type=Path, help="a folder of clean speech, searched recursively")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    if args.scenes < 1 or args.seed < 0:
        raise DiarError("--scenes must be at least 1, and --seed at least 0")
    files = audio_files(args.speech)
    noises = [read_mono(path) for path in audio_files(args.noise)] if args.noise else []
    noises = [noise for noise in noises if noise.any()]

    detectors, voices = defaultdict(list), []
    for number in range(args.scenes):
        rng = np.random.default_rng([args.seed, number])
        tapes = [read_speech(files[i]) for i in rng.integers(len(files), size=SPEAKERS_PER_SCENE)]
        mix, speech = draw_scene(tapes, noises, rng)
        front = FrontEnd(from_array(mix, 16000))
        raw = front.raw()
        heard = front.filtered() if number % 2 else raw
        detectors["bootstrap"].append(labelled(bootstrapped.features, heard, speech))
        detectors["lia"].append(labelled(lia.features, raw, speech))
        voices.append(standardised(lfcc(raw), speech)[speech][::FRAME_STEP])
        if number % 20 == 19:
            log.info("simulated %d of %d scenes", number + 1, args.scenes)

    for name, scenes in detectors.items():
        save_speech_models(name, args.out, train_detector(scenes))
    terms = gmm.expand(np.concatenate(voices))
    save_background(args.out, gmm.fit(terms, BACKGROUND_GAUSSIANS, iterations=ITERATIONS))
    log.info("wrote the models to %s", args.out)


if __name__ == "__main__":
    run(main)
