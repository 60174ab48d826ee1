#!/usr/bin/env python3
"""Train the hybrid's network that decides who is talking in each frame."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from diar.audio import Floats
from diar.command.options import Parser, run, settings_from
from diar.frames import FRAMES_PER_STEP, STEP_RATE
from diar.io.networks import NetworkSettings, load_networks
from diar.neural.network import Network
from diar.systems.hybrid import HybridSettings
from diar.systems.hybrid.activity import activity_features
from diar.systems.hybrid.clustering import reassign
from diar.systems.hybrid.evidence import affinities
from diar.systems.hybrid.section import Section
from diar.systems.hybrid.sound import shared_sound
from local.training.activity_network import ActivityNetwork
from local.training.fitting import export, fit
from local.training.meetings import heard_meetings, piece_speakers

CROP = 8 * STEP_RATE
CROPS = 8
PHANTOM_SHARE = 0.35

Example = tuple[Tensor, Tensor, Tensor]
"""Speakers' features, the room's features, and the speakers' true activity."""


def example(
    section: Section, activity: Floats, voice: Network, place: Network, rng: Generator
) -> Example:
    """Start from the true speakers, and let the system's own evidence move pieces among them."""
    settings = HybridSettings()
    voices = section.voices(voice)
    # The voice model knows the training readers by heart, and would be trusted too much.
    blur = rng.uniform(0.1, 0.5) / np.sqrt(section.seconds)[:, None]
    voices += blur * (rng.permutation(voices) - rng.permutation(voices))
    pieces = section.groups(voices, place)
    shares = piece_speakers(section, activity)
    present, labels = np.unique(shares.argmax(axis=1), return_inverse=True)
    labels = reassign(pieces, labels, len(present), settings)
    activity = activity[present]
    if rng.random() < PHANTOM_SHARE:
        # Clustering sometimes makes a speaker of noises and missed overlap, who must stay silent.
        mixed = (shares.max(axis=1) + rng.normal(0, 0.1, len(shares))).argsort()[
            : rng.integers(1, 6)
        ]
        if len(np.unique(np.delete(labels, mixed))) == len(present):
            labels[mixed] = len(present)
            activity = np.pad(activity, ((0, 1), (0, 0)))
    affinity = affinities(pieces, labels, settings)
    features = activity_features(section, labels, affinity, shared_sound(section, labels))
    own, common, truth = (torch.from_numpy(x).half() for x in (*features, activity))
    return own, common, truth


def train(examples: list[Example], steps: int, out: Path) -> None:
    torch.manual_seed(0)
    own, common, _ = examples[0]
    network = ActivityNetwork(own.shape[1], common.shape[1])

    def crops(example: Example) -> Example:
        length = example[2].shape[1] // FRAMES_PER_STEP
        firsts = torch.randint(length - CROP, (2,)).tolist()
        own, common, truth = (
            torch.cat([part[..., at * rate : (at + CROP) * rate] for at in firsts], -1).float()
            for part, rate in zip(example, (1, 1, FRAMES_PER_STEP), strict=True)
        )
        return own, common, truth

    def loss(_: int) -> Tensor:
        total = torch.zeros(())
        for index in torch.randint(len(examples), (CROPS // 2,)):
            own, common, truth = crops(examples[index])
            errors = functional.binary_cross_entropy_with_logits(
                network(own, common), truth, reduction="none"
            )
            total = total + errors.sum(0).mean()
        return total / (CROPS // 2)

    fit(network, loss, steps, 4e-3)
    made = f"{steps} updates on {len(examples)} simulated meetings and microphone sets"
    export(network, {"own": (own.float(), [0, 2]), "common": (common.float(), [2])}, out, made)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_option("steps", 7000, "updates")
    parser.add_settings(NetworkSettings)
    parser.add_argument("corpora", type=Path, nargs="+", help="meetings from local/simulate.py")
    parser.add_argument("out", type=Path, help="the ONNX file to write")
    args = parser.parse_args()
    networks, rng = load_networks(settings_from(args, NetworkSettings)), np.random.default_rng(0)
    heard = (pair for corpus in args.corpora for pair in heard_meetings(corpus, networks.segmenter))
    examples = [example(*pair, networks.voice, networks.place, rng) for pair in heard]
    train(examples, args.steps, args.out)


if __name__ == "__main__":
    run(main)
