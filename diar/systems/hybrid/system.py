"""Segment, cluster and weigh each speaker's activity in each section; then match the sections."""

from collections.abc import Iterator

import numpy as np

from diar.audio import Audio, Floats
from diar.frames import FRAMES_PER_STEP, Mask, activity_to_turns, frame_count
from diar.neural.network import Networks
from diar.neural.segmenter import segment, step_count
from diar.systems.hybrid.activity import expected_count, real_speakers, talking_probabilities
from diar.systems.hybrid.clustering import cluster, keep_only
from diar.systems.hybrid.decision import decide
from diar.systems.hybrid.evidence import affinities
from diar.systems.hybrid.matching import Cast, cast_of, match
from diar.systems.hybrid.section import Section, section_bounds
from diar.systems.hybrid.settings import HybridSettings
from diar.systems.hybrid.sound import shared_sound
from diar.turns import SpeakerLimits, Turn


def diarize(
    microphones: Audio,
    beam: Audio,
    networks: Networks,
    speech: Mask | None,
    limits: SpeakerLimits,
    settings: HybridSettings,
) -> list[Turn]:
    """Turns from aligned microphones and their beam. With `speech`, they fill exactly that."""
    casts: list[Cast] = []
    heard: list[tuple[int, Floats]] = []
    count = np.zeros(step_count(beam.samples) * FRAMES_PER_STEP, np.float32)
    for section in sections(microphones, beam, networks, speech, settings):
        voices = section.voices(networks.voice)
        pieces = section.groups(voices, networks.place)
        labels = cluster(pieces, limits, settings)
        affinity, sound = affinities(pieces, labels, settings), shared_sound(section, labels)
        talking = talking_probabilities(section, labels, affinity, sound, networks.activity)
        if len(real := real_speakers(section, labels, talking, limits.minimum)) < len(talking):
            labels, sound = keep_only(real, labels, affinity), sound.of_only(real)
            affinity = affinities(pieces, labels, settings)
            talking = talking_probabilities(section, labels, affinity, sound, networks.activity)
        first, expected = section.first * FRAMES_PER_STEP, expected_count(section, talking)
        count[first : first + len(expected)] = expected + (1 - settings.threshold)
        casts.append(cast_of(section, voices, labels))
        heard.append((first, talking))
    if not casts:
        return []

    speakers = match(casts, networks.place, limits, settings)
    talking = np.zeros((max(own.max() for own in speakers) + 1, len(count)), np.float32)
    for own, (first, probabilities) in zip(speakers, heard, strict=True):
        for speaker, probability in zip(own, probabilities, strict=True):
            talking[speaker, first : first + len(probability)] += probability
    frames = frame_count(beam.samples)
    return activity_to_turns(decide(talking[:, :frames], count[:frames], speech, limits.minimum))


def sections(
    microphones: Audio,
    beam: Audio,
    networks: Networks,
    speech: Mask | None,
    settings: HybridSettings,
) -> Iterator[Section]:
    """Those in which somebody speaks."""
    hop = settings.hop_for(microphones.channels)
    for first, stop in section_bounds(step_count(beam.samples)):
        segmentation = segment(beam, networks.segmenter, hop, first, stop)
        spoken = segmentation.speech
        if speech is not None:
            frames = np.flatnonzero(speech[first * FRAMES_PER_STEP : stop * FRAMES_PER_STEP])
            spoken = np.bincount(frames // FRAMES_PER_STEP, minlength=stop - first) > 0
        if spoken.any():
            yield Section(microphones, beam, first, segmentation, spoken)
