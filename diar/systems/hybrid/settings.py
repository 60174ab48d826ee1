"""The hybrid's settings: those of the analysis, and those that can reuse a stored one."""

from dataclasses import dataclass

from diar.errors import DiarError
from diar.settings import option

HOPS = (3.4, 5.0, 7.5)
"""For one, two and more microphones: the more places tell, the less is left to the segmenter."""


@dataclass(frozen=True)
class AnalysisSettings:
    hop: float | None = option(
        None, f"seconds between the segmenter's windows; default {HOPS} for 1, 2, more microphones"
    )

    def hop_for(self, microphones: int) -> float:
        return self.hop or HOPS[min(microphones, len(HOPS)) - 1]

    def __post_init__(self) -> None:
        if self.hop is not None and not 0.5 <= self.hop <= 10:
            raise DiarError(f"--hop must be 0.5 to 10 seconds, not {self.hop:g}")


@dataclass(frozen=True)
class HybridSettings:
    merge_bias: float = option(0.0, "added to every merge's log-odds: higher gives fewer speakers")
    threshold: float = option(0.5, "the probability above which one more speaker is talking")

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise DiarError(f"--threshold must lie between 0 and 1, not {self.threshold:g}")
