"""The network that turns two subsegments' spatial similarities into evidence of one place."""

import torch
from torch import Tensor, nn

WIDTH = 32


def perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class PlaceNetwork(nn.Module):
    """Judges each pair, then judges it again beside the subsegments that each side resembles.

    Only weighted means pass between subsegments, so that their number does not matter.
    """

    def __init__(self, views: int, traits: int, rounds: int = 2) -> None:
        super().__init__()
        self.single = nn.Linear(traits + 2 * views, WIDTH)
        self.pair = nn.Linear(views, WIDTH)
        self.context = nn.ModuleList(nn.Linear(2 * views, WIDTH) for _ in range(rounds))
        self.mix = nn.ModuleList(perceptron(WIDTH, WIDTH) for _ in range(rounds + 1))
        self.judge = nn.ModuleList(perceptron(WIDTH, 1) for _ in range(rounds + 1))

    def verdicts(self, views: Tensor, traits: Tensor) -> list[Tensor]:
        order = torch.arange(views.shape[0], device=views.device)
        others = (order[:, None] != order).float()
        even = others / (others.sum(1, keepdim=True) + 1e-3)
        mean = (even[..., None] * views).sum(1)
        spread = ((even[..., None] * (views - mean[:, None]).square()).sum(1) + 1e-4).sqrt()
        single = self.single(torch.cat([traits, mean, 4 * spread], 1))
        hidden = self.pair(4 * views - 2) + single[:, None] + single
        verdicts: list[Tensor] = []
        for index, (mix, judge) in enumerate(zip(self.mix, self.judge, strict=True)):
            if index:
                near = others * (verdicts[-1] - 2).sigmoid()
                near = near / (near.sum(1, keepdim=True) + 0.1)
                from_kin = torch.einsum("ik,kjv->ijv", near, views * others[..., None])
                from_kin = from_kin / (near @ others + 1e-2)[..., None]
                among_kin = torch.einsum("ik,ikv->iv", near, views)[:, None].expand_as(views)
                seen = self.context[index - 1](4 * torch.cat([from_kin, among_kin], 2) - 2)
                hidden = hidden + seen + seen.transpose(0, 1)
            hidden = hidden + mix(hidden.relu())
            verdicts.append(judge(hidden.relu())[..., 0])
        return verdicts

    def forward(self, views: Tensor, traits: Tensor) -> Tensor:
        return self.verdicts(views, traits)[-1]
