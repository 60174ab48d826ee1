"""What the page draws for one meeting. Times are whole centiseconds, to keep the page small."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diar.combine.vote import symmetric_distances
from diar.evaluate.der import Comparison
from diar.evaluate.reference import Reference
from diar.evaluate.scores import Row
from diar.evaluate.timeline import bounds, speakers_of
from diar.report.results import Results, talk_times
from diar.turns import Region, Turn

MOST_DELAY_POINTS = 3000
MOST_DELAY_CHANNELS = 8


class Signals(NamedTuple):
    """What the front end made of a meeting."""

    audio_url: str | None = None
    delays: NDArray[np.float32] | None = None
    """In samples: a row per hop and a column per microphone but the reference."""
    delay_window_ms: int = 0


def meeting_data(results: Results, recording: str, signals: Signals) -> Row:
    experiment = results.experiment
    outputs = {name: each.get(recording, []) for name, each in experiment.systems.items()}
    reference = experiment.references.get(recording)
    distances = results.distances.get(recording)
    if distances is None:
        distances = symmetric_distances(list(outputs.values()))
    rows, unscored = [], []
    # Colours follow the reference or, without one, the system that is nearest to the others.
    anchor = reference or Reference(list(list(outputs.values())[distances.sum(axis=1).argmin()]))
    for name, turns in outputs.items():
        comparison = (
            experiment.compare(recording, turns) if reference else Comparison(anchor, turns)
        )
        row = _row(name, turns) | {"colours": _colours(comparison)}
        if reference:
            scored, timeline = comparison.scored[experiment.protocol], comparison.timeline
            row["der"] = results.systems[name]["recordings"][recording]["der"]
            row["errors"] = [
                _packed(timeline.regions(scored & (kind > 0))) for kind in comparison.counts[1:]
            ]
            unscored = timeline.regions(~scored)
        rows.append(row)
    ends = [turn.end for turns in [anchor.turns, *outputs.values()] for turn in turns]
    seconds = experiment.seconds.get(recording) or max(ends, default=1)
    return {
        "id": recording,
        "seconds": seconds,
        "reference": reference and _row("reference", reference.turns),
        "systems": rows,
        "unscored": _packed(np.minimum(bounds(unscored), seconds).tolist()),
        "distances": distances.round().astype(int).tolist(),
        "votes": {
            vote: each[recording] for vote, each in results.votes.items() if recording in each
        },
        "audio": signals.audio_url,
        "delays": _delays(signals),
    }


def _row(name: str, turns: Sequence[Turn]) -> Row:
    speakers = speakers_of(turns)
    numbers = {speaker: number for number, speaker in enumerate(speakers)}
    return {
        "name": name,
        "speakers": speakers,
        "talk": [round(seconds, 1) for seconds in talk_times(turns)],
        "turns": _packed(turns),
        "who": [numbers[turn.speaker] for turn in turns],
    }


def _colours(comparison: Comparison) -> list[int]:
    """A mapped speaker takes its partner's colour, and the others take new ones."""
    colours = np.full(len(comparison.hypothesis), -1)
    colours[comparison.mapping[1]] = comparison.mapping[0]
    colours[colours < 0] = len(comparison.reference) + np.arange((colours < 0).sum())
    return colours.tolist()


def _packed(spans: Sequence[Region] | Sequence[Turn]) -> list[int]:
    """Start, end, start, end..., each as the step from the one before."""
    return np.diff((100 * bounds(spans)).round().astype(int).ravel(), prepend=0).tolist()


def _delays(signals: Signals) -> Row | None:
    if signals.delays is None or not signals.delays.any():
        return None
    step = -(-len(signals.delays) // MOST_DELAY_POINTS)
    return {
        "window": signals.delay_window_ms,
        "hop": step * signals.delay_window_ms / 2000,
        "tracks": signals.delays[::step, :MOST_DELAY_CHANNELS].T.round().astype(int).tolist(),
    }
