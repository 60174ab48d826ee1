"""The hybrid's analysis on disk: a NumPy archive of plain arrays, with a version."""

from pathlib import Path
from typing import Any

import numpy as np

from diar.io.archives import open_archive
from diar.io.files import atomic_write
from diar.neural.calibration import Calibration
from diar.neural.segmenter import Segmentation
from diar.systems.hybrid.analysis import Analysis, Section, Spatial

VERSION = 1


def write_analysis(path: str | Path, analysis: Analysis) -> None:
    """Nothing is rounded, so that the back end gives the same bytes as from memory."""
    arrays: dict[str, Any] = {
        "version": VERSION,
        "frames": analysis.frames,
        "sections": len(analysis.sections),
        "voice_model": analysis.voice_model,
        **_prefixed("calibration", analysis.calibration._asdict()),
    }
    if analysis.speech is not None:
        arrays["speech"] = analysis.speech
    for index, section in enumerate(analysis.sections):
        own = {
            "first": section.first,
            "steps": section.segmentation.steps,
            "starts": section.segmentation.starts,
            "classes": section.segmentation.classes,
            "subsegments": section.subsegments,
            "remnants": section.remnants,
            "embeddings": section.embeddings,
            "cepstra": section.cepstra,
        }
        arrays |= _prefixed(index, own | section.spatial._asdict())
    with atomic_write(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read_analysis(path: str | Path) -> Analysis:
    advice = "; delete it, and the recipe makes it again"
    with open_archive(Path(path), [VERSION], "analysis", advice) as npz:
        return Analysis(
            npz["frames"].item(),
            [_section(npz, index) for index in range(npz["sections"].item())],
            npz.get("speech"),
            npz["voice_model"].item(),
            Calibration(*_values(npz, "calibration", *Calibration._fields)),
        )


def _section(npz: Any, index: int) -> Section:
    first, subsegments, remnants = _values(npz, index, "first", "subsegments", "remnants")
    embeddings, cepstra = _values(npz, index, "embeddings", "cepstra")
    segmentation = Segmentation(*_values(npz, index, "steps", "starts", "classes"))
    spatial = Spatial(*_values(npz, index, *Spatial._fields))
    return Section(first, segmentation, subsegments, remnants, embeddings, cepstra, spatial)


def _prefixed(prefix: str | int, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _values(npz: Any, prefix: str | int, *names: str) -> list[Any]:
    """Numbers become Python's again, since NumPy's would widen the arrays that they meet."""
    arrays = (npz[f"{prefix}.{name}"] for name in names)
    return [array if array.ndim else array.item() for array in arrays]
