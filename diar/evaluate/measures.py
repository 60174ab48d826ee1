"""The measures beside DER, from pyannote.metrics, over the same scored time as DER.

H. Bredin, "pyannote.metrics: a toolkit for reproducible evaluation, diagnostic, and error analysis
of speaker diarization systems", Interspeech 2017.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.detection import DetectionErrorRate
from pyannote.metrics.diarization import DiarizationCoverage, DiarizationPurity, JaccardErrorRate

from diar.evaluate.der import Comparison
from diar.evaluate.protocol import Protocol
from diar.evaluate.timeline import Activity, Floats
from diar.frames import runs


class Ratio(NamedTuple):
    """Kept as two terms, which add up over recordings."""

    part: float
    whole: float

    @property
    def percent(self) -> float | None:
        return 100 * self.part / self.whole if self.whole else None


def pool_ratios(ratios: Iterable[Ratio]) -> Ratio:
    return Ratio(*map(sum, zip((0, 0), *ratios, strict=True)))


def other_measures(comparison: Comparison, protocol: Protocol) -> dict[str, Ratio]:
    """Jaccard error rate, speech detection error, purity and coverage."""
    reference, hypothesis, edges = _condensed(comparison, protocol)
    sides = _annotation(reference, edges), _annotation(hypothesis, edges)
    whole = Timeline([Segment(0, edges[-1])])
    jaccard = JaccardErrorRate().compute_components(*sides, uem=whole)
    detection = DetectionErrorRate().compute_components(*sides, uem=whole)
    purity = DiarizationPurity().compute_components(*sides)
    coverage = DiarizationCoverage().compute_components(*sides)
    return {
        "jer": Ratio(jaccard["speaker error"], jaccard["speaker count"]),
        "sad_error": Ratio(detection["miss"] + detection["false alarm"], detection["total"]),
        "purity": Ratio(purity["correct"], purity["total"]),
        "coverage": Ratio(coverage["correct"], coverage["total"]),
    }


def _condensed(comparison: Comparison, protocol: Protocol) -> tuple[Activity, Activity, Floats]:
    """The scored time, rearranged so that pieces with the same speakers lie together.

    No measure here depends on order, and pyannote's cost grows with the number of turns.
    """
    scored = comparison.scored[protocol]
    both = np.vstack([comparison.reference, comparison.hypothesis, scored])[:, scored]
    order = np.lexsort(both)
    edges = np.append(0, comparison.timeline.durations[scored][order].cumsum())
    reference, hypothesis = np.split(both[:-1, order], [len(comparison.reference)])
    return reference, hypothesis, edges


def _annotation(activity: Activity, edges: Floats) -> Annotation:
    return Annotation.from_records(
        (Segment(start, end), speaker, speaker)
        for speaker, row in enumerate(activity)
        for start, end in edges[runs(row)].tolist()
        if Segment(start, end)
    )
