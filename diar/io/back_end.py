"""The hybrid's fitted parameters on disk: JSON with a weight for each named feature."""

import json
import math
from pathlib import Path
from typing import Any

from diar.errors import DiarError
from diar.io.files import SHIPPED, read_text, write_text
from diar.systems.hybrid.scoring import LinearScorer

VERSION = 1
SHIPPED_SCORER = SHIPPED / "back_end.json"


def write_scorer(path: Path, scorer: LinearScorer, made: str) -> None:
    stored = {"version": VERSION, "made": made, **scorer._asdict()}
    write_text(path, json.dumps(stored, indent=1) + "\n")


def read_scorer(path: Path = SHIPPED_SCORER) -> LinearScorer:
    """A feature that is left out counts for nothing. The shipped file names them all."""
    known = json.loads(SHIPPED_SCORER.read_bytes())
    try:
        stored = _object(json.loads(read_text(path)), "it")
        if stored["version"] != VERSION:
            raise ValueError(f"its version is {stored['version']!r}, not {VERSION}")
        for part in LinearScorer._fields:
            for name, weight in _object(stored[part], part).items():
                if name not in known[part]:
                    raise ValueError(f"{part} has no feature {name!r}")
                if type(weight) not in (int, float) or not math.isfinite(weight):
                    raise ValueError(f"the weight of {name!r} in {part} is not a number")
    except json.JSONDecodeError as error:
        raise DiarError(f"{path}: not a usable back end: it is not JSON: {error}") from error
    except KeyError as error:
        raise DiarError(f"{path}: not a usable back end: it lacks {error}") from error
    except (ValueError, OverflowError) as error:
        raise DiarError(f"{path}: not a usable back end: {error}") from error
    return LinearScorer(
        *(dict.fromkeys(known[part], 0.0) | stored[part] for part in LinearScorer._fields)
    )


def _object(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not a JSON object")
    return value
