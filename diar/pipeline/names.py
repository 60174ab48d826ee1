"""What a system's name says about it: ahc-SAD[-MS], ehmm-SAD-TRAINER[-reseg][-wWEIGHT], [-TAG]."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

NO_DELAYS = "none"
PROPOSALS = ("intersection", "agreement")

_AHC = re.compile(r"ahc-(?P<sad>[^-]+)(?:-(?P<window>\d+))?")
_EHMM = re.compile(r"ehmm-([^-]+)-(em|map)(-reseg)?(?:-w(\d[\d.]*(?:e[-+]\d+)?))?(?:-(.+))?")


class Ahc(NamedTuple):
    sad: str
    window: str


class Ehmm(NamedTuple):
    sad: str
    trainer: str
    resegmented: bool
    weight: float | None
    tag: str


def tagged(name: str, tag: str) -> str:
    return f"{name}-{tag}" if tag else name


def untagged(name: str, tag: str) -> str:
    return name.removesuffix(f"-{tag}") if tag else name


def ahc_systems(names: Iterable[str], tag: str) -> dict[Ahc, str]:
    return {
        Ahc(match["sad"], match["window"] or NO_DELAYS): name
        for name in names
        if (match := _AHC.fullmatch(untagged(name, tag)))
    }


def longest_window(names: Iterable[str], tag: str) -> int:
    """In milliseconds, or 0 if none of these systems uses delays."""
    return max(map(int, {key.window for key in ahc_systems(names, tag)} - {NO_DELAYS}), default=0)


def ehmm_systems(names: Iterable[str]) -> dict[Ehmm, str]:
    systems = {}
    for name in names:
        if match := _EHMM.fullmatch(name):
            sad, trainer, resegmented, weight, tag = match.groups()
            swept = float(weight) if weight else None
            systems[Ehmm(sad, trainer, bool(resegmented), swept, tag or "")] = name
    return systems


def is_oracle(name: str) -> bool:
    return "oracle" in name.split("-")


def votes_among(names: Iterable[str], tag: str) -> dict[str, list[str]]:
    """Each vote that these systems allow, with its inputs: one per delay window, and one of all."""
    voters = {key: name for key, name in ahc_systems(names, tag).items() if key.sad != "oracle"}
    votes: dict[str, list[str]] = {}
    if any(key.window != NO_DELAYS for key in voters):
        for key, name in voters.items():
            votes.setdefault(f"vote-{key.window}", []).append(name)
    votes["vote"] = list(voters.values())
    return {tagged(vote, tag): inputs for vote, inputs in votes.items() if len(inputs) >= 3}


def fusion_inputs(names: Collection[str], tag: str) -> list[str]:
    """The vote, the resegmented E-HMM systems and the hybrid, but no oracle and no sweep."""
    resegmented = [
        name for key, name in ehmm_systems(names).items() if key.resegmented and key.weight is None
    ]
    hybrids = [
        name for name in names if name.partition("-")[0] == "hybrid" and "-reseg" not in name
    ]
    inputs = [name for name in names if name == tagged("vote", tag)] + resegmented + hybrids
    return [name for name in inputs if not is_oracle(untagged(name, tag))]
