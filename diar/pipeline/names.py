"""The grammar of system names: FAMILY[-SAD][-MS][-TRAINER][-reseg][-wWEIGHT][-TAG].

`ahc-org-500`, `ehmm-lia-em-reseg-w0.5-trial`, `hybrid-oracle` and `vote-250` are examples.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from diar.pipeline.kinds import kind_of
from diar.registry import LABELLED_SADS, SADS, SYSTEMS

NO_DELAYS = "none"
TRAINERS = ("em", "map")
PAPERS_SADS = {"ahc": "org", "ehmm": "lia"}
"""The papers' families, and the detector that each uses when its name gives none."""
PROPOSALS = ("intersection", "agreement")
COMBINATIONS = ("vote", "fusion", *PROPOSALS)

_WINDOWS = {"ahc": r"\d+", "vote": rf"\d+|{NO_DELAYS}"}
_WEIGHT = r"w\d+(\.\d*)?(e[-+]\d+)?"


class SystemName(NamedTuple):
    family: str
    sad: str | None = None
    window: str | None = None
    """The delay window, in milliseconds."""
    trainer: str | None = None
    resegmented: bool = False
    weight: float | None = None
    """The confidence weight of non-speech, in a sweep."""
    tag: str = ""

    def __str__(self) -> str:
        weight = None if self.weight is None else f"w{self.weight}"
        variant = (self.sad, self.window, self.trainer, "reseg" * self.resegmented, weight)
        return "-".join(filter(None, (self.family, *variant, self.tag)))


def parse_name(name: str, tag: str = "") -> SystemName:
    """Words that fit nowhere are the tag. Give the run's own, since `64` also fits a window."""
    tag = tag if name.endswith(f"-{tag}") else ""
    rest = name.removesuffix(f"-{tag}") + "-"

    def take(pattern: str | None) -> str | None:
        nonlocal rest
        if not (match := pattern and re.match(f"({pattern})-", rest)):
            return None
        rest = rest[match.end() :]
        return match[1]

    family = take(_any_of(SYSTEMS)) or take("[^-]*") or ""
    sads = _any_of([*SADS, *LABELLED_SADS]) + "|(?!reseg-)[^-]+" * (family in PAPERS_SADS)
    sad = take(sads if family in SYSTEMS else None)
    window = take(_WINDOWS.get(family))
    trainer = take(_any_of(TRAINERS) if family == "ehmm" else None)
    resegmented, weight = bool(take("reseg")), take(_WEIGHT)
    tag = (rest + tag).removesuffix("-")
    return SystemName(
        family, sad, window, trainer, resegmented, float(weight[1:]) if weight else None, tag
    )


def _any_of(words: Iterable[str]) -> str:
    """The longest first, since a registered name may itself hold a dash."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def tagged(name: str, tag: str) -> str:
    return f"{name}-{tag}" if tag else name


def is_oracle(name: str) -> bool:
    """Outside systems count too, if their owner has named them so."""
    return "oracle" in name.split("-")


def is_reserved(name: str) -> bool:
    """Whether the recipe might write a folder of this name, on a disk that ignores case too."""
    if kind_of(name.lower()) != "turns":
        return True
    families = {parse_name(each).family for each in (name, name.lower())}
    return name.lower() not in PAPERS_SADS and not families.isdisjoint([*SYSTEMS, *COMBINATIONS])


def ahc_systems(names: Iterable[str], tag: str) -> dict[tuple[str, str], str]:
    """Those of one run, by their SAD and window."""
    return {
        (key.sad, key.window or NO_DELAYS): name
        for name in names
        if (key := parse_name(name, tag)).family == "ahc" and key.sad and key.tag in ("", tag)
    }


def longest_window(names: Iterable[str], tag: str) -> int:
    """In milliseconds, or 0 if none of these systems uses delays."""
    windows = {window for _, window in ahc_systems(names, tag)} - {NO_DELAYS}
    return max(map(int, windows), default=0)


def ehmm_systems(names: Iterable[str]) -> dict[SystemName, str]:
    """Those of any tag."""
    return {key: name for name in names if (key := parse_name(name)).trainer}
