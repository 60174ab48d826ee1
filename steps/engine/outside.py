"""Other toolkits' outputs, which --extra-rttms sets beside ours."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from diar.errors import DiarError
from diar.evaluate.recordings import match_ids, some
from diar.io.kaldi import read_table
from diar.io.recordings import recording_id
from diar.io.rttm import read_rttm
from diar.pipeline.names import is_reserved
from diar.turns import Turn

log = logging.getLogger(__name__)

_NAME = re.compile(r"\w[\w.+-]{0,99}")
_OUR_FILES = re.compile(r"log|stamps|results(\..*)?|report\.html", re.IGNORECASE)


def parse_outside(text: str, systems: Collection[str]) -> dict[str, str]:
    """The files of "name=FILE ...". A path may hold spaces, and be quoted as in a shell."""
    files: dict[str, str] = {}
    for item in re.split(r"\s+(?=[^\s=/]+=)", text.strip()) if text.strip() else ():
        name, _, path = item.partition("=")
        if not path or not _NAME.fullmatch(name):
            raise DiarError(
                f"--extra-rttms: expected name=FILE, with letters, digits and ._+- in the name, "
                f"not {item!r}"
            )
        if name in files or name in systems or is_reserved(name) or _OUR_FILES.fullmatch(name):
            raise DiarError(f"--extra-rttms: the name {name!r} is taken; choose another")
        quoted = re.fullmatch(r"([\"']).*\1", path)
        files[name] = path[1:-1] if quoted else path
    return files


def read_outside(path: str, data: Path, recordings: Collection[str]) -> dict[str, list[Turn]]:
    """The file's turns under our ids, which must be those of the corpus."""
    turns = {recording_id(name): each for name, each in read_rttm(path).items()}
    unreadable = read_table(data / "failed") if (data / "failed").exists() else {}
    known = {*recordings, *(turns.keys() & unreadable)}
    match_ids(path, turns, "the corpus", known)
    if unknown := set(turns) - known:
        log.warning("%s: leaving out %s, which the corpus lacks", path, some(unknown))
    return turns
