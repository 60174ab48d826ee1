"""Corpora that recipes build: made again only when what they come from has changed."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from diar.errors import DiarError
from steps.engine.stamps import (
    ROOT,
    code_version,
    digest,
    files_in,
    is_fresh,
    read_stamp_file,
    write_stamp_file,
)

STAMP = ".built.json"


def code_of(*patterns: str) -> str:
    """The version of the repository's files that match."""
    return code_version(str(path) for pattern in patterns for path in sorted(ROOT.glob(pattern)))


def keep_built(folder: Path, origin: object, build: Callable[[], Iterable[Path]]) -> None:
    """Call `build`, which gives the files it writes in `folder`, unless they came from `origin`.

    What an earlier build wrote and this one does not is removed. Other files are never touched.
    """
    path = folder / STAMP
    if not path.exists() and any(folder.glob("[!.]*")):
        raise DiarError(f"{folder}: not written by this recipe; move it or choose another output")
    stamp = read_stamp_file(path)
    before = files_in(folder, stamp.get("written", ()))
    if is_fresh(stamp, digest(origin), before, judge_code=False):  # the origin names its code
        return
    write_stamp_file(path, {"written": before})
    written = files_in(folder, (file.relative_to(folder) for file in build()))
    for name in before.keys() - written.keys():
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            (folder / name).parent.rmdir()
    write_stamp_file(path, {"origin": digest(origin), "written": written})
