"""Testing a paper's claim on our figures."""

from collections.abc import Mapping, Sequence

from diar.evaluate.bootstrap import paired_bootstrap
from diar.evaluate.der import Errors

SystemErrors = Mapping[str, Sequence[Errors]]
"""Each system's errors under one protocol, with the recordings in the same order."""


def finding(claim: str, holds: bool, evidence: str) -> str:
    return f"{'Holds' if holds else 'Does not hold'} here: {claim} ({evidence})."


def beats(claim: str, better: Sequence[Errors], worse: Sequence[Errors]) -> str:
    """Whether the first system has the lower pooled DER, and whether chance could explain it."""
    gap = paired_bootstrap(better, worse)
    return finding(claim, round(gap.difference, 2) < 0, f"DER difference {gap}")
