"""Corpora that recipes build: made again only when what they come from has changed."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from diar.errors import DiarError
from diar.io.files import write_text
from steps.engine.stamps import ROOT, code_version, digest, size_and_time

STAMP = ".built.json"
VERSION = 1


def code_of(*patterns: str) -> str:
    """The version of the repository's files that match."""
    return code_version(str(path) for pattern in patterns for path in sorted(ROOT.glob(pattern)))


def keep_built(folder: Path, origin: object, build: Callable[[], Iterable[Path]]) -> None:
    """Call `build`, which gives the files it writes in `folder`, unless they came from `origin`.

    What an earlier build wrote and this one does not is removed. Other files are never touched.
    """
    stamp: dict[str, Any] = {"version": VERSION, "origin": None, "outputs": {}}
    if (folder / STAMP).exists():
        with suppress(ValueError):
            stamp |= json.loads((folder / STAMP).read_bytes())
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise DiarError(f"{folder}: not written by this recipe; move it or choose another output")
    outputs = stamp["outputs"]
    intact = all(size_and_time(folder / name) == was for name, was in outputs.items())
    if intact and stamp["origin"] == digest(origin):
        return
    write_text(folder / STAMP, json.dumps(stamp | {"origin": None}))
    written = {str(path.relative_to(folder)): size_and_time(path) for path in build()}
    for name in outputs.keys() - written.keys():
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            (folder / name).parent.rmdir()
    write_text(folder / STAMP, json.dumps(stamp | {"origin": digest(origin), "outputs": written}))
