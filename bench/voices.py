#!/usr/bin/env python3
"""Equal error rate and CPU time of voice models, by cosine on 2 s pieces of each set of voices.

`far` adds a simulated room, which differs for every piece, and noise at 15 dB.
"""

import time
from pathlib import Path

import numpy as np
from scipy import signal

from diar.audio import SAMPLE_RATE, Floats
from diar.command.options import Parser, run
from diar.frontend.fbank import fbank
from diar.io.onnx_files import open_voice_model
from diar.io.voice_choice import choose_voice_model
from diar.neural.calibration import equal_error_rate
from diar.neural.embeddings import embed
from local.simulation.channels import at_level
from local.simulation.noises import coloured_noise
from local.simulation.rooms import draw_room
from local.simulation.voices import list_readers, read_tape

PIECE, PIECES, ROOMS = 2 * SAMPLE_RATE + 240, 20, 24


def pieces_of(voices: Path) -> Floats:
    """(readers, PIECES, samples), spread over up to two minutes of each."""
    tapes = [read_tape(reader, 120) for reader in list_readers(voices, 2)]
    starts = [np.linspace(0, len(tape) - PIECE, PIECES).astype(int) for tape in tapes]
    return np.array(
        [[tape[at : at + PIECE] for at in own] for tape, own in zip(tapes, starts, strict=True)]
    )


def from_afar(pieces: Floats) -> Floats:
    rng = np.random.default_rng(0)
    rooms = (draw_room("scattered", 1, 1, rng) for _ in range(ROOMS))
    responses = [room.poses(seats[0], rng, count=1)[0][0] for room, seats in rooms]
    heard = [
        at_level(signal.oaconvolve(piece, responses[rng.integers(ROOMS)])[:PIECE])
        + at_level(coloured_noise(PIECE, 0.9, rng), -15)
        for piece in pieces.reshape(-1, PIECE)
    ]
    return np.reshape(heard, pieces.shape)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_option("models", "builtin", "voice models, as for --voice-model", type=str.split)
    parser.add_argument("voices", type=Path, nargs="+", help="folders with a folder per reader")
    args = parser.parse_args()
    models = [open_voice_model(choose_voice_model(name), "cpu") for name in args.models]
    for voices in args.voices:
        clean = pieces_of(voices)
        for condition, pieces in (("clean", clean), ("far", from_afar(clean))):
            speaker = np.arange(len(pieces)).repeat(PIECES)
            same = speaker[:, None] == speaker
            for model in models:
                features = [fbank(0.03 * each, model.window) for each in pieces.reshape(-1, PIECE)]
                started = time.process_time()
                vectors = embed(features, model)
                cost = 500 * (time.process_time() - started) / len(features)
                cosines = vectors @ vectors.T
                rate = equal_error_rate(cosines[np.triu(same, 1)], cosines[np.triu(~same, 1)])
                print(f"{voices.name} {condition} {model.name}: {rate:.1f}%, {cost:.1f} ms/s")


if __name__ == "__main__":
    run(main)
