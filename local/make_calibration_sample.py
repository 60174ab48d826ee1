#!/usr/bin/env python3
"""Make the labelled filterbanks on which every voice model is calibrated.

Each scene has a few readers of one corpus, whom the shipped model has not heard, in one simulated
room or on one telephone line. No audio is kept.
"""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import signal

from diar.audio import Floats
from diar.command.options import Parser, run
from diar.frames import FRAME_HOP, FRAME_RATE
from diar.frontend import fbank
from diar.io.calibrations import write_sample
from diar.neural.calibration import CLIP_SECONDS
from local.simulation import channels
from local.simulation.noises import coloured_noise
from local.simulation.voices import read_tape
from local.training.voice_pool import readers_in

SPEAKERS, CLIPS = 5, 4
CLIP = round(CLIP_SECONDS * FRAME_RATE - 1) * FRAME_HOP + fbank.WINDOW
SETTINGS = ("room", "close", "room", "telephone")


def scene(tapes: list[Floats], setting: str, rng: Generator) -> Floats:
    """(speakers, clips, frames, bands)."""
    rt60, snr = rng.uniform(0.2, 0.7), rng.uniform(12, 25) if setting == "room" else 30
    clips = []
    for tape in tapes:
        if setting == "room":
            response = channels.statistical_response(rt60, rng.uniform(-2, 10), rng)
            tape = signal.oaconvolve(tape, response)[: len(tape)]
        starts = np.linspace(0, len(tape) - CLIP, CLIPS).astype(int)
        clips += [channels.at_level(tape)[start : start + CLIP] for start in starts]
    heard = np.concatenate(clips)
    heard += channels.at_level(coloured_noise(len(heard), rng.uniform(0.7, 0.98), rng), -snr)
    if setting == "telephone":
        heard = channels.telephone(heard, rng)
    features = np.array([fbank.fbank(0.03 * clip) for clip in heard.reshape(-1, CLIP)])
    return features.reshape(len(tapes), CLIPS, *features.shape[1:])


def main() -> None:
    parser = Parser(__doc__)
    parser.add_option("scenes", 14, "the most scenes")
    parser.add_argument("voices", type=Path, nargs="+", help="the voice model's readers")
    parser.add_argument("out", type=Path, help="the .npz file to write")
    args = parser.parse_args()
    rng, casts = np.random.default_rng(0), []
    for folder in args.voices:
        tapes = [read_tape(reader) for reader in readers_in([folder], held_out=True)]
        tapes = [tape for tape in tapes if len(tape) >= CLIPS * CLIP]
        casts += [tapes[at : at + SPEAKERS] for at in range(0, len(tapes) - SPEAKERS + 1, SPEAKERS)]
    chosen = rng.permutation(len(casts))[: args.scenes]
    scenes = [scene(casts[at], SETTINGS[n % len(SETTINGS)], rng) for n, at in enumerate(chosen)]
    write_sample(args.out, np.array(scenes))


if __name__ == "__main__":
    run(main)
