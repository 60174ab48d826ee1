"""Tables as text and CSV."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Cell = str | int | float | None

DER_COLUMNS = {"der": "DER", "miss": "miss", "false_alarm": "false alarm", "confusion": "confusion"}
OTHER_COLUMNS = {
    "jer": "JER",
    "sad_error": "SAD error",
    "purity": "purity",
    "coverage": "coverage",
    "speaker_count_error": "count error",
}


class Table(NamedTuple):
    title: str
    caption: str
    """The protocol, and whatever else is needed to read the figures."""
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()

    def cells(self) -> list[list[str]]:
        return [[_shown(cell) for cell in row] for row in self.rows]

    def __str__(self) -> str:
        rows = [list(self.header), *self.cells()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in rows
        ]
        return "\n".join([f"# {self.title}", f"# {self.caption}", *lines, *self.notes]) + "\n"


def _shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return "-" if cell is None else str(cell)


def format_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """A column per key; nested keys are joined with dots."""
    flat = [dict(_flattened(row)) for row in rows]
    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in flat for key in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def _flattened(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for key, value in row.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, spreadsheet_cell(value)


def spreadsheet_cell(value: Cell) -> Cell:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return "'" + value
    return float(f"{value:.6g}") if isinstance(value, float) else value
