"""The settings of the hybrid's back end and result, which reuse a stored analysis."""

from dataclasses import dataclass

from diar.errors import DiarError
from diar.settings import option


@dataclass(frozen=True)
class HybridSettings:
    merge_bias: float = option(0.0, "added to every merge's log-odds: higher gives fewer speakers")
    threshold: float = option(0.5, "the probability above which one more speaker is talking")

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise DiarError(f"--threshold must lie between 0 and 1, not {self.threshold:g}")
