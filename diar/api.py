"""`diar.diarize`: one recording in, turns out, by the same functions as the recipe."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from diar.audio import Audio
from diar.command.options import core_count, named_classes
from diar.command.progress import shown_progress
from diar.command.speakers import limits_from_counts, warn_if_unexpected
from diar.diarization import Diarization
from diar.errors import DiarError
from diar.frontend.blocks import use_threads
from diar.io.audio import from_array, microphone_files, open_audio
from diar.io.recordings import id_of_path
from diar.meeting import Meeting, Overrides
from diar.registry import SADS, Method, require_known, split_system, with_needs
from diar.turns import SpeakerLimits

PathLike = str | os.PathLike[str]


def diarize(
    path_or_array: PathLike | Sequence[PathLike] | ArrayLike,
    sample_rate: int | None = None,
    system: str = "hybrid",
    *,
    num_speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    num_threads: int | None = None,
    **settings: Any,
) -> Diarization:
    """Find who spoke when.

    The audio is a file, a folder or list of files with a microphone each, or an array with its
    `sample_rate`. `system` is `hybrid`, `ahc`, `ehmm` or a variant such as `ahc-cvn-250`.
    `settings` are that system's options, such as `model_dir`, `voice_model` and `device`.
    Bad input raises `DiarError`.
    """
    limits = limits_from_counts(num_speakers, min_speakers, max_speakers)
    overrides = _overrides(split_system(system)[1], settings)
    return run_system(path_or_array, sample_rate, system, limits, overrides, num_threads)


def run_system(
    source: Any,
    sample_rate: int | None,
    system: str,
    limits: SpeakerLimits,
    overrides: Overrides,
    threads: int | None,
) -> Diarization:
    family, method, variant = split_system(system)
    if len(variant) >= len(signature(resolve_name(method.function)).parameters):
        raise DiarError(f"unknown system {system!r}: {family} has no such variant")
    for sad in variant[:1]:
        require_known("SAD", sad, SADS)
    recording, opener = _locate(source, sample_rate)
    meeting, stages = Meeting(opener, limits, overrides), with_needs([family])
    use_threads(threads or core_count())
    try:
        with threadpool_limits(1), shown_progress(recording, stages) as begin:
            for stage in stages[:-1]:
                begin(stage)
                meeting.get(stage)
            begin(family)
            turns = method(meeting, *variant)
    finally:
        use_threads(1)
    warn_if_unexpected(turns, limits)
    return Diarization(sorted(turns), recording)


def _locate(source: Any, sample_rate: int | None) -> tuple[str, Callable[[], Audio]]:
    """The recording's id, and how to open it."""
    names = source if isinstance(source, list | tuple) and source else [source]
    if not isinstance(names[0], str | os.PathLike):
        if sample_rate is None:
            raise DiarError("an array needs its sample_rate")
        return "audio", lambda: from_array(source, sample_rate)
    paths = [Path(name) for name in names]
    files = [
        file for path in paths for file in (microphone_files(path) if path.is_dir() else [path])
    ]
    if not files:
        raise DiarError(f"{paths[0]}: no audio files directly in this folder")
    return id_of_path(paths[0]), lambda: open_audio(files)


def _overrides(method: Method, settings: dict[str, Any]) -> Overrides:
    overrides: dict[str, dict[str, Any]] = {}
    places = {
        prefix + field.name: (name.rpartition(":")[2], field)
        for prefix, name in (named_classes(method.settings) if settings else ())
        for field in fields(resolve_name(name))
    }
    for key, value in settings.items():
        require_known("setting", key, places)
        kind, field = places[key]
        if choices := field.metadata.get("choices"):
            require_known(key, value, choices)
        is_path = "Path" in str(field.type) and value is not None
        overrides.setdefault(kind, {})[field.name] = Path(value) if is_path else value
    return overrides
