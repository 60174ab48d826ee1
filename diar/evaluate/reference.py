"""What a reference RTTM says about one recording."""

from dataclasses import dataclass, field

from diar.turns import Region, Turn


@dataclass(frozen=True)
class Reference:
    """The true turns, and the other records that decide which time is scored."""

    turns: list[Turn] = field(default_factory=list)
    noscore: list[Region] = field(default_factory=list)
    """NOSCORE records: time that is left out altogether."""
    noises: list[Region] = field(default_factory=list)
    """NON-LEX records: laughs, breaths and coughs, which are not scored."""
    words: list[Region] = field(default_factory=list)
    """LEXEME records, which bound the unscored margin around a noise."""
    other: list[Region] = field(default_factory=list)
    """Remaining records that count towards the reference's extent."""

    def extent(self) -> Region | None:
        """From the first record to the last: what md-eval scores when there is no UEM."""
        spans = [*(turn[:2] for turn in self.turns), *self.noises, *self.words, *self.other]
        if not spans:
            return None
        return min(span[0] for span in spans), max(span[1] for span in spans)
