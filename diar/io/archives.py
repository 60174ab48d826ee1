"""Reading NumPy archives of plain arrays that carry a version."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from diar.errors import DiarError

DAMAGE = (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@contextmanager
def open_archive(path: Path, versions: list[int], what: str, advice: str = "") -> Iterator[Any]:
    """Arrays are read as the block asks for them, so its errors count as damage too."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if arrays["version"] not in versions:
                known = " or ".join(map(str, versions))
                raise ValueError(f"its version is {arrays['version']}, not {known}")
            yield arrays
    except OSError as error:
        raise DiarError(f"{path}: cannot read: {error.strerror}") from error
    except DAMAGE as error:
        raise DiarError(f"{path}: not a usable {what}: {error}{advice}") from error
