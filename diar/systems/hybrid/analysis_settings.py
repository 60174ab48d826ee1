"""The settings of the hybrid's analysis."""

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
