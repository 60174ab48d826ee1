#!/usr/bin/env python3
"""Train the hybrid's network that judges by place whether two pieces are one speaker."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from diar.audio import Floats
from diar.command.options import Parser, run
from diar.io.networks import find_segmenter
from diar.io.onnx_files import open_network
from diar.systems.hybrid.places import place_features
from diar.systems.hybrid.section import Section
from local.training.fitting import export, fit
from local.training.meetings import heard_meetings, piece_speakers
from local.training.place_network import PlaceNetwork

Example = tuple[Tensor, Tensor, Tensor]
"""Views, traits, and each piece's speaker."""


def balanced_loss(network: PlaceNetwork, example: Example) -> Tensor:
    """Both kinds of pair weigh the same, which makes the output a log-likelihood ratio."""
    views, traits, speakers = example
    same = (speakers[:, None] == speakers).float()
    kinds = torch.stack([same - torch.eye(len(same)), 1 - same])
    weights = (kinds / (kinds.sum((1, 2), keepdim=True) + len(same))).sum(0) / 2
    losses = [
        functional.binary_cross_entropy_with_logits(verdict, same, weights, reduction="sum")
        for verdict in network.verdicts(views, traits)
    ]
    return losses[-1] + 0.2 * sum(losses[:-1])


def train(examples: list[Example], steps: int, out: Path) -> None:
    torch.manual_seed(0)
    views, traits, _ = examples[0]
    network = PlaceNetwork(views.shape[2], traits.shape[1])

    def loss(_: int) -> Tensor:
        batch = torch.randint(len(examples), (4,))
        return torch.stack([balanced_loss(network, examples[index]) for index in batch]).mean()

    fit(network, loss, steps, 5e-3)
    made = f"{steps} updates on {len(examples)} simulated meetings and microphone sets"
    export(network, {"views": (views, [0, 1]), "traits": (traits, [0])}, out, made)


def example(section: Section, activity: Floats) -> Example:
    views, traits = map(torch.from_numpy, place_features(section.directions[1:]))
    return views, traits, torch.from_numpy(piece_speakers(section, activity).argmax(axis=1))


def main() -> None:
    parser = Parser(__doc__)
    parser.add_option("steps", 5000, "updates")
    parser.add_argument("corpora", type=Path, nargs="+", help="meetings from local/simulate.py")
    parser.add_argument("out", type=Path, help="the ONNX file to write")
    args = parser.parse_args()
    segmenter = open_network(find_segmenter())
    heard = (pair for corpus in args.corpora for pair in heard_meetings(corpus, segmenter))
    examples = [example(section, truth) for section, truth in heard if section.field.channels > 1]
    train(examples, args.steps, args.out)


if __name__ == "__main__":
    run(main)
