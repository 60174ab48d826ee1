"""Fusing one run's systems, with what is known beforehand about our own."""

from collections.abc import Mapping, Sequence

from diar.combine.fusion import DEFAULTS, FusionSettings, fuse
from diar.turns import ANY_NUMBER, SpeakerLimits, Turn

FAMILY_WEIGHTS = {"ahc": 1.0, "ehmm": 0.45}
PAPERS_BESIDE_HYBRID = 0.25


def fuse_run(
    systems: Mapping[str, Sequence[Turn]],
    families: Mapping[str, str],
    factors: Mapping[str, float],
    limits: SpeakerLimits = ANY_NUMBER,
    settings: FusionSettings = DEFAULTS,
) -> list[Turn]:
    """Fuse the papers' systems, then fuse that with the rest. `factors` are the user's, by name.

    The papers' systems can all fail in one way, which agreement alone would mistake for quality.
    `families` tells which they are; an outside system has none.
    """
    papers = {
        name: FAMILY_WEIGHTS[family] / list(families.values()).count(family)
        for name, family in families.items()
        if family in FAMILY_WEIGHTS
    }
    rest = {name: turns for name, turns in systems.items() if name not in papers}
    outputs, weights = list(rest.values()), [factors.get(name, 1.0) for name in rest]
    own = [prior * factors.get(name, 1.0) for name, prior in papers.items()]
    if any(own):
        outputs.append(fuse([systems[name] for name in papers], own, limits, settings))
        share = PAPERS_BESIDE_HYBRID if "hybrid" in families.values() else 1
        weights.append(share * sum(own) / sum(papers.values()))
    return fuse(outputs, weights, limits, settings)
