"""Speech wherever the hybrid's segmenter hears anybody."""

import numpy as np

from diar.audio import Audio
from diar.frames import FRAMES_PER_STEP, Mask, frame_count
from diar.neural.network import Network
from diar.neural.segmenter import segment, step_count

HOP_SECONDS = 5


def detect(beam: Audio, segmenter: Network) -> Mask:
    segmentation = segment(beam, segmenter, HOP_SECONDS, 0, step_count(beam.samples))
    return np.repeat(segmentation.speech, FRAMES_PER_STEP)[: frame_count(beam.samples)]
