"""How far the difference between two systems depends on which recordings were drawn.

The paired bootstrap of M. Bisani and H. Ney, "Bootstrap estimates for confidence intervals in ASR
performance evaluation", ICASSP 2004, over recordings.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diar.evaluate.der import Errors, pool

RESAMPLES = 2000


class Difference(NamedTuple):
    """Pooled DER of one system minus the other's, and its 95% interval, in points."""

    difference: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return f"{self.difference:+.2f}, from one recording and so with no interval"
        doubt = ", which includes zero" if self.low <= 0 <= self.high else ""
        return f"{self.difference:+.2f}, 95% interval {self.low:+.2f} to {self.high:+.2f}{doubt}"


def paired_bootstrap(first: Sequence[Errors], second: Sequence[Errors]) -> Difference:
    """Resample recordings with replacement, the same ones for both systems."""
    difference = pool(first).der - pool(second).der
    scored = np.array([errors.scored for errors in first])
    if np.count_nonzero(scored) < 2:
        return Difference(difference, None, None)
    excess = np.array([a.wrong - b.wrong for a, b in zip(first, second, strict=True)])
    draws = np.random.default_rng(0).integers(len(first), size=(RESAMPLES, len(first)))
    speech = scored[draws].sum(axis=1)
    differences = 100 * excess[draws].sum(axis=1)[speech > 0] / speech[speech > 0]
    return Difference(difference, *np.percentile(differences, [2.5, 97.5]).tolist())
