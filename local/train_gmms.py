#!/usr/bin/env python3
"""Train the GMMs of the papers' systems on speech placed in simulated scenes.

Writes OUT/bootstrap.npz (the org, cvn and noise detectors), OUT/lia.npz and OUT/background.npz.
The same arguments give the same models.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from diar.audio import SAMPLE_RATE, Floats
from diar.command.options import Parser, run
from diar.errors import DiarError
from diar.frames import Mask
from diar.frontend.cepstra import lfcc
from diar.frontend.front_end import FrontEnd
from diar.io.audio import from_array
from diar.io.models import save_background, save_speech_models
from diar.models import gmm
from diar.models.blocks import cut
from diar.sad import bootstrapped, lia
from diar.sad.features import Chunk, SpeechModels
from diar.systems.gmm.inputs import standardised
from diar.systems.gmm.realignment import BACKGROUND_GAUSSIANS
from local.simulation.everyday_scenes import Scene
from local.training.discriminative import sharpen
from local.training.gmm_scenes import SceneMaker

SAD_GAUSSIANS = 32
BLOCK = 30  # frames
FRAME_STEP = 6
EM_ITERATIONS = 15
MMI_ITERATIONS = 40

log = logging.getLogger(__name__)


class Examples(NamedTuple):
    blocks: Floats  # (blocks, samples, features)
    is_speech: Mask


def examples(chunks: Iterator[Chunk], scene: Scene) -> Examples:
    """Hesitations teach neither class: duration rules deal with them."""
    chunk = next(chunks)
    kinds = chunk.audible * np.where(scene.phrases, 2, ~scene.turns)
    blocks = cut(chunk.features, kinds, BLOCK, FRAME_STEP)
    return Examples(blocks.sampled(chunk.features), scene.phrases[blocks.starts])


def train_detector(scenes: list[Examples]) -> SpeechModels:
    scale = np.median([blocks.std(axis=(0, 1)) for blocks, _ in scenes], axis=0)
    terms = gmm.expand(np.concatenate([blocks for blocks, _ in scenes]) / scale)
    is_speech = np.concatenate([labels for _, labels in scenes])
    speech, non_speech = (
        gmm.fit(terms[own].reshape(-1, terms.shape[2]), SAD_GAUSSIANS, iterations=EM_ITERATIONS)
        for own in (is_speech, ~is_speech)
    )
    return SpeechModels(*sharpen(speech, non_speech, terms, is_speech, MMI_ITERATIONS), scale)


def main() -> None:
    parser = Parser(__doc__)
    for name, meaning in (
        ("--noise", "a recording without speech"),
        ("--rooms", "a measured impulse response"),
    ):
        text = f"{meaning}, or a folder of them; may be repeated"
        parser.add_argument(name, type=Path, action="append", default=[], help=text)
    parser.add_option("scenes", 500, "scenes to simulate, of 30 or 60 s")
    parser.add_option("seed", 0, "seed of the simulation")
    parser.add_argument(
        "speech", type=Path, nargs="+", help="folders of clean speech, searched recursively"
    )
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    if args.scenes < 1 or args.seed < 0:
        raise DiarError("--scenes must be at least 1, and --seed at least 0")
    maker = SceneMaker(args.speech, args.noise, args.rooms)

    detectors, voices = defaultdict(list), []
    for number in range(args.scenes):
        scene = maker.draw(number, args.seed)
        front = FrontEnd(from_array(scene.audio, SAMPLE_RATE))
        raw = front.raw()
        heard = front.filtered() if number % 2 else raw
        detectors["bootstrap"].append(examples(bootstrapped.features(heard), scene))
        detectors["lia"].append(examples(lia.features(raw), scene))
        if scene.phrases.any():
            voices.append(standardised(lfcc(raw), scene.phrases)[scene.phrases][::FRAME_STEP])
        if number % 50 == 49:
            log.info("simulated %d of %d scenes", number + 1, args.scenes)

    for name, scenes in detectors.items():
        save_speech_models(name, args.out, train_detector(scenes))
    terms = gmm.expand(np.concatenate(voices))
    save_background(args.out, gmm.fit(terms, BACKGROUND_GAUSSIANS, iterations=2 * EM_ITERATIONS))
    log.info("wrote the models to %s", args.out)


if __name__ == "__main__":
    run(main)
