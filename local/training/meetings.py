"""Labelled recordings as the hybrid hears them, with the truth beside them."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from diar.audio import Audio, Floats
from diar.errors import DiarError
from diar.frames import FRAME_RATE, FRAMES_PER_STEP, regions_to_mask
from diar.frontend.align import without_dropouts
from diar.frontend.front_end import FrontEnd
from diar.io.audio import microphone_files, open_audio
from diar.io.rttm import read_rttm
from diar.neural.network import Network, Networks
from diar.systems.hybrid.analyser import Segmented, complete, segment_sections
from diar.systems.hybrid.analysis import Section
from diar.systems.hybrid.analysis_settings import AnalysisSettings
from diar.systems.hybrid.subsegments import Spans
from diar.turns import Turn

log = logging.getLogger(__name__)

FEWEST_SUBSEGMENTS = 4


class Heard(NamedTuple):
    segmented: Segmented
    microphones: Audio
    beam: Audio
    activity: Floats
    """(speakers, frames) of this section, by the reference."""


def true_activity(turns: list[Turn], frames: int) -> Floats:
    """(speakers, frames)."""
    speakers = sorted({turn.speaker for turn in turns})
    regions = [[turn[:2] for turn in turns if turn.speaker == name] for name in speakers]
    return np.array([regions_to_mask(own, frames) for own in regions], np.float32)


def true_seconds(subsegments: Spans, activity: Floats) -> Floats:
    """(subsegments, speakers): the seconds that each speaker fills. Overlap is shared out."""
    shares = activity / np.maximum(activity.sum(axis=0), 1) / FRAME_RATE
    return np.array([shares[:, a:b].sum(axis=1) for a, b in subsegments * FRAMES_PER_STEP])


def heard_sections(corpora: Iterable[Path], segmenter: Network) -> Iterator[Heard]:
    """A corpus has ref.rttm, and audio/ID/ with the microphones of each recording."""
    references = {corpus: read_rttm(corpus / "ref.rttm") for corpus in corpora}
    for corpus, recordings in references.items():
        for name, turns in recordings.items():
            if not (files := microphone_files(corpus / "audio" / name)):
                raise DiarError(f"{corpus / 'audio' / name}: no audio files in this folder")
            front = FrontEnd(open_audio(files))
            microphones, beam = without_dropouts(front.microphones), front.raw()
            hop = AnalysisSettings().hop_for(microphones.channels)
            for segmented in segment_sections(beam, segmenter, hop):
                first, steps = segmented.first, segmented.segmentation.steps
                activity = true_activity(turns, (first + steps) * FRAMES_PER_STEP)
                if len(segmented.subsegments) >= FEWEST_SUBSEGMENTS:
                    yield Heard(
                        segmented, microphones, beam, activity[:, first * FRAMES_PER_STEP :]
                    )
            log.info("heard %s", name)


def analysed_sections(
    corpora: Iterable[Path], networks: Networks
) -> Iterator[tuple[Section, Floats]]:
    """Each with its true activity."""
    for segmented, microphones, beam, activity in heard_sections(corpora, networks.segmenter):
        yield complete(segmented, microphones, beam, networks), activity
