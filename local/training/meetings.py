"""Simulated meetings as the hybrid hears them, with the truth beside them."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from diar.audio import Floats
from diar.frames import FRAMES_PER_STEP, frame_count, regions_to_mask
from diar.frontend.align import align
from diar.frontend.front_end import FrontEnd
from diar.io.audio import microphone_files, open_audio, select_channels
from diar.io.rttm import read_rttm
from diar.neural.network import Network
from diar.neural.segmenter import segment, step_count
from diar.systems.hybrid import HybridSettings
from diar.systems.hybrid.section import Section
from diar.turns import Turn

log = logging.getLogger(__name__)


def true_activity(turns: list[Turn], frames: int) -> Floats:
    """(speakers, frames)."""
    speakers = sorted({turn.speaker for turn in turns})
    regions = [[turn[:2] for turn in turns if turn.speaker == name] for name in speakers]
    return np.array([regions_to_mask(own, frames) for own in regions], np.float32)


def piece_speakers(section: Section, activity: Floats) -> Floats:
    """(pieces, speakers): the share of each piece that each speaker fills."""
    shares = activity / np.maximum(activity.sum(axis=0), 1)
    spans = (section.first + section.pieces) * FRAMES_PER_STEP
    return np.array([shares[:, first:stop].mean(axis=1) for first, stop in spans])


def heard_meetings(corpus: Path, segmenter: Network) -> Iterator[tuple[Section, Floats]]:
    """Each meeting under several sets of its microphones, with the true activity.

    Segmenting is the costly part, so the larger sets share the beam of all the microphones, and
    the smaller ones the first microphone.
    """
    rng = np.random.default_rng(0)
    for name, turns in read_rttm(corpus / "ref.rttm").items():
        audio = open_audio(microphone_files(corpus / "audio" / name))
        activity = true_activity(turns, frame_count(audio.samples))
        total = audio.channels
        for beamformed, counts in ((total, {total, int(rng.integers(3, 6))}), (1, {1, 2})):
            beam = FrontEnd(select_channels(audio, range(beamformed))).raw()
            hop = HybridSettings().hop_for(beamformed)
            segmentation = segment(beam, segmenter, hop, 0, step_count(beam.samples))
            for count in sorted(counts):
                if count <= total and (count < total or beamformed == total):
                    others = rng.choice(np.arange(1, total), count - 1, replace=False).tolist()
                    microphones = align(select_channels(audio, [0, *others]))
                    section = Section(microphones, beam, 0, segmentation, segmentation.speech)
                    if len(section.pieces) > 2:
                        yield section, activity
            if total == 1:
                break
        log.info("heard %s", name)
