"""Reading several systems' RTTM files to combine them."""

from collections.abc import Sequence
from pathlib import Path

from diar.errors import DiarError
from diar.evaluate.recordings import match_ids
from diar.io.rttm import read_rttm
from diar.turns import Turn


def read_inputs(paths: Sequence[str], output: str) -> dict[str, list[list[Turn]]]:
    """For each recording, every file's turns; none from a file that does not list it."""
    files = [read_rttm(path) for path in paths]
    if Path(output).is_file() and any(Path(output).samefile(path) for path in paths):
        raise DiarError(f"{output}: the output, which is named first, is also an input")
    fullest, recordings = max(zip(paths, files, strict=True), key=lambda pair: len(pair[1]))
    for path, file in zip(paths, files, strict=True):
        match_ids(path, file, fullest, recordings)
    return {recording: [file.get(recording, []) for file in files] for recording in recordings}
