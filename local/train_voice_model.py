#!/usr/bin/env python3
"""Train the shipped speaker embedding.

The loss is angular prototypical (Chung et al., Interspeech 2020) plus additive-margin softmax
(Wang et al., IEEE Signal Processing Letters 2018).

A tenth of the longer voices are left out, for local/fit_back_end.py. Progress is saved beside OUT,
and the same command goes on from there, also with other --steps.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from diar.command.options import Parser, run
from diar.frontend.fbank import BANDS
from local.simulation.voices import read_channels, read_mono, read_tape, reader_files
from local.training.fitting import export, fit
from local.training.voice_batches import SPEEDS, VoiceBatches
from local.training.voice_network import DIMENSION, VoiceNetwork
from local.training.voice_pool import readers_in

CROP_FRAMES = (80, 120, 160)
SCALE, MARGIN = 30, 0.2
PAIRS_ONLY = 0.1
"""The first share of the steps, in which the centres only follow the embeddings."""
EASY = 0.314
"""The first share, in which a batch's speakers are drawn at random. Then they are neighbours."""
EASY_PAIR_SCALE, PAIR_SCALE, EASY_PITCH_SHARE = 12, 24, 0.4


class Classifier(nn.Module):
    def __init__(self, speakers: int) -> None:
        super().__init__()
        self.network = VoiceNetwork()
        self.centres = nn.Parameter(1e-3 * torch.randn(speakers, DIMENSION))

    def forward(self, feats: Tensor, speakers: Tensor, progress: float) -> Tensor:
        """The loss of a batch whose halves hold the same speakers."""
        vectors = functional.normalize(self.network(feats).float())
        first, second = vectors.chunk(2)
        scale = EASY_PAIR_SCALE if progress < EASY else PAIR_SCALE
        pairs, partners = scale * (first @ second.T).float(), torch.arange(len(first))
        paired = functional.cross_entropy(
            torch.cat([pairs, pairs.T]), partners.repeat(2).to(pairs.device)
        )
        if progress < PAIRS_ONLY:
            # Against thousands of random centres, the embeddings would collapse to a few axes.
            own = speakers[: len(first)]
            self.centres.data[own] = 0.5 * self.centres.data[own] + (first + second).detach()
            return paired
        cosines = (vectors @ functional.normalize(self.centres).T).float()
        margins = torch.full_like(cosines[:, :1], MARGIN * min(1, 3 * (progress - PAIRS_ONLY)))
        logits = SCALE * cosines.scatter_add(1, speakers[:, None], -margins)
        return paired + 0.5 * functional.cross_entropy(logits, speakers)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_option("steps", 14000, "updates")
    parser.add_option("batch", 96, "crops per update")
    parser.add_option("device", "cpu", "where torch trains", choices=("cpu", "cuda"))
    parser.add_option("bfloat16", True, "faster on GPUs and the newest CPUs, far slower on others")
    parser.add_option("rooms", None, "a folder of measured impulse responses", type=Path)
    parser.add_option("noise", None, "a folder of noise recordings", type=Path)
    parser.add_argument(
        "voices",
        type=Path,
        nargs="+",
        help="folders with a folder per reader; name one again to draw from it more often",
    )
    parser.add_argument("out", type=Path, help="the ONNX file to write")
    args = parser.parse_args()
    torch.manual_seed(0)
    readers = Counter(readers_in(args.voices, held_out=False))
    tapes, weights = list(map(read_tape, readers)), np.repeat([*readers.values()], len(SPEEDS))
    rooms, noises = (reader_files(each) if each else [] for each in (args.rooms, args.noise))
    responses = [ear for path in rooms for ear in read_channels(path)]
    source = VoiceBatches(tapes, responses, [read_mono(path) for path in noises])
    made = f"{args.steps} updates of {args.batch} crops from {len(tapes)} readers"
    del tapes
    classifier = Classifier(len(source.voices)).to(args.device)

    def loss(step: int) -> Tensor:
        rng = np.random.default_rng(step)
        frames, half = rng.choice(CROP_FRAMES), args.batch // 2
        if step / args.steps < EASY:
            voices, options = source.any_voices(half, rng), [EASY_PITCH_SHARE]
        else:
            centres = functional.normalize(classifier.centres.data).cpu().numpy()
            voices, options = source.similar_voices(half, centres, weights, rng), []
        voices = np.tile(voices, 2)
        clips = np.stack([source.clip(voice, frames, rng, *options) for voice in voices])
        feats, speakers = (torch.from_numpy(part).to(args.device) for part in (clips, voices))
        with torch.autocast(args.device, torch.bfloat16, args.bfloat16):
            return classifier(feats, speakers, step / args.steps)

    fit(classifier, loss, args.steps, 2e-3, args.out.with_suffix(".checkpoint"))
    export(classifier.network, {"feats": (torch.zeros(1, 200, BANDS), [0, 1])}, args.out, made)


if __name__ == "__main__":
    run(main)
