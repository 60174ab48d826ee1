"""`diar.diarize`: one recording in, turns out, by the same functions as the recipe."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from diar.audio import Audio
from diar.command.options import core_count
from diar.command.progress import shown_progress
from diar.command.speakers import limits_from_counts, warn_if_unexpected
from diar.diarization import Diarization
from diar.errors import DiarError
from diar.frontend.blocks import use_threads
from diar.io.audio import from_array, microphone_files, open_audio
from diar.io.recordings import id_of_path
from diar.meeting import Meeting
from diar.pipeline.variant import Variant
from diar.registry import require_known, with_needs
from diar.settings import Overrides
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
    `settings` are the options of that system, its speech detector and the beamformer, such as
    `model_dir`, `voice_model` and `max_delay_ms`.
    Bad input raises `DiarError`.
    """
    limits = limits_from_counts(num_speakers, min_speakers, max_speakers)
    variant = Variant(system)
    overrides = _overrides(variant, settings)
    return run_system(path_or_array, sample_rate, variant, limits, overrides, num_threads)


def run_system(
    source: Any,
    sample_rate: int | None,
    variant: Variant,
    limits: SpeakerLimits,
    overrides: Overrides,
    threads: int | None,
) -> Diarization:
    family, arguments = variant.name.family, variant.arguments()
    recording, opener = _locate(source, sample_rate)
    meeting, stages = Meeting(opener, limits, overrides, recording), with_needs([family])
    use_threads(threads or core_count())
    try:
        with threadpool_limits(1), shown_progress(recording, stages) as begin:
            for stage in stages[:-1]:
                begin(stage)
                meeting.get(stage)
            begin(family)
            if in_full := variant.method.in_full:
                turns = Diarization.of(resolve_name(in_full)(meeting, **arguments), recording)
            else:
                turns = Diarization(sorted(variant.method(meeting, **arguments)), recording)
    finally:
        use_threads(1)
    warn_if_unexpected(turns, limits)
    return turns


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


def _overrides(variant: Variant, keywords: dict[str, Any]) -> Overrides:
    settings, given = variant.settings() if keywords else {}, []
    for key, value in keywords.items():
        require_known("setting", key, settings)
        setting = settings[key]
        if setting.choices:
            require_known(key, value, setting.choices)
        is_path = setting.kind is Path and value is not None
        given.append((setting, Path(value) if is_path else value))
    return variant.overrides(given)
