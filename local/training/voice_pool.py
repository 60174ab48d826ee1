"""The readers that a voice model learns from, and those kept back to fit what comes after it."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from local.simulation.voices import duration, list_readers, reader_files

HELD_OUT_SECONDS = 14
"""Shorter voices are of no use in a conversation, so none of them is kept back."""
HELD_OUT_EVERY = 10


def is_held_out(reader: Path) -> bool:
    """By name, so that adding voices moves nobody from one side to the other."""
    chosen = zlib.crc32(reader.name.encode()) % HELD_OUT_EVERY == 0
    return chosen and sum(map(duration, reader_files(reader))) >= HELD_OUT_SECONDS


def readers_in(folders: Sequence[Path], held_out: bool) -> list[Path]:
    readers = [reader for folder in folders for reader in list_readers(folder)]
    return [reader for reader in readers if is_held_out(reader) == held_out]
