"""Each speaker's posterior of talking in each frame, by a network over all that is known."""

import numpy as np

from diar.audio import Floats
from diar.frames import FRAMES_PER_STEP, STEP_RATE
from diar.neural.calibration import Calibration
from diar.neural.network import Network
from diar.neural.vectors import centroid_cosines, sigmoid, softmax
from diar.systems.hybrid.analysis import Section
from diar.systems.hybrid.shares import speaker_shares
from diar.systems.hybrid.subsegments import span_of_step

FADE_STEPS = 0.7 * STEP_RATE
"""How fast a subsegment's say about its local speaker fades with the distance from it."""
UNHEARD = 1e-3


def local_tracks(section: Section, posteriors: Floats) -> Floats:
    """(steps, speakers): the segmenter's activity, with its local speakers matched to ours.

    It often gives two people one local speaker, so the match follows the nearest subsegments.
    """
    segmentation, spans = section.segmentation, section.subsegments
    talk = section.seconds @ posteriors + 0.1
    prior = np.sqrt(talk) / np.sqrt(talk).sum()
    tracks = []
    for start, local, membership in zip(
        segmentation.starts, segmentation.local, section.membership, strict=True
    ):
        inside = np.flatnonzero(membership.any(axis=0))
        steps = start + np.arange(len(local))[:, None]
        distance = np.maximum(np.maximum(spans[inside, 0] - steps, steps - spans[inside, 1]), 0)
        nearness = (1 / (1 + (distance / FADE_STEPS) ** 2)).astype(np.float32)
        votes = nearness @ (membership[:, inside, None] ** 2 * posteriors[inside])
        # Two local speakers who talk at once are two people.
        claims = local.T[..., None] * votes / (votes.sum(axis=2, keepdims=True) + UNHEARD)
        free = np.maximum(1 - (claims.sum(axis=0) - claims) * local.T[..., None], UNHEARD)
        matches = (votes + 10 * UNHEARD * prior) * free
        matches /= matches.sum(axis=2, keepdims=True)
        tracks.append(np.minimum((local.T[..., None] * matches).sum(axis=0), 1))
    return segmentation.blend(np.array(tracks))


def voice_tracks(section: Section, posteriors: Floats, calibration: Calibration) -> Floats:
    """(steps, speakers): whom each subsegment or remnant sounds like. Overlap sounds like both."""
    spans = np.vstack([section.subsegments, section.remnants])
    vectors = calibration.normalise(section.embeddings)
    weights = np.pad(posteriors.T * section.seconds, ((0, 0), (0, len(section.remnants))))
    sums = weights @ vectors
    cosines = centroid_cosines(vectors @ sums.T, (sums**2).sum(axis=1), weights.T)
    likeness = softmax(4 * cosines / (calibration.same - calibration.different) ** 0.5)
    return np.pad(likeness, ((0, 1), (0, 0)))[span_of_step(spans, section.segmentation.steps)]


def activity_features(
    section: Section, posteriors: Floats, calibration: Calibration
) -> tuple[Floats, Floats]:
    """(speakers, features, steps) about each speaker, and (1, features, steps) about the room."""
    steps = section.segmentation.steps
    talk = section.seconds @ posteriors + 0.1
    shares = speaker_shares(section, posteriors)
    tracks = [
        local_tracks(section, posteriors),
        voice_tracks(section, posteriors, calibration),
        np.pad(posteriors, ((0, 1), (0, 0)))[span_of_step(section.subsegments, steps)],
        np.broadcast_to(np.log(talk / talk.max()) / 3, (steps, len(talk))),
        np.broadcast_to(np.exp(-talk / 5), (steps, len(talk))),
    ]
    own = np.hstack([4 * shares[:-1], np.stack(tracks).transpose(2, 0, 1)])
    counts = section.segmentation.counts.T
    size = np.full((1, steps), np.log(section.spatial.microphones) / 2)
    amounts = section.spatial.amounts
    common = np.vstack([2 * amounts, 4 * shares[-1], counts, np.log(counts + 1e-3) / 4, size])
    return own.astype(np.float32), common[None].astype(np.float32)


def frame_posteriors(
    section: Section, posteriors: Floats, calibration: Calibration, network: Network
) -> Floats:
    """(speakers, frames), from the subsegments' (subsegments, speakers) posteriors."""
    features = activity_features(section, posteriors, calibration)
    padded = [np.pad(part, ((0, 0), (0, 0), (0, 1)), "edge") for part in features]
    return sigmoid(network(*padded)[:, : section.segmentation.steps * FRAMES_PER_STEP])
