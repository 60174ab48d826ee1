"""The evidence from which a network decides, frame by frame, which speakers are talking."""

import numpy as np

from diar.audio import Floats
from diar.frames import FRAMES_PER_STEP
from diar.neural.network import Network
from diar.systems.hybrid.evidence import Indices, one_hot
from diar.systems.hybrid.pieces import piece_of_step
from diar.systems.hybrid.section import Section
from diar.systems.hybrid.sound import Sound

SPEECH_SHARE, OVERLAP_SHARES = 0.55, (0.5, 0.25)
"""The segmenter's say on speech, and on overlap with one microphone and with more. The activity
network has only heard simulated meetings, and the segmenter real ones."""
LEAST_SURENESS, SURENESS_PER_SECOND = 0.75, 0.008
"""A speaker is real if their sureness, plus this much per second of pieces, is above the least."""


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def followed_speakers(section: Section, affinities: Floats, talk: Floats) -> Floats:
    """(steps, speakers): the segmenter's activity, with its local speakers matched to ours."""
    relative = np.maximum(affinities - affinities.max(axis=1, keepdims=True), -6)
    scores = section.membership @ relative + 0.5 * np.log(talk)
    matches = softmax(scores)
    heard = np.minimum(section.membership.sum(axis=2, keepdims=True), 1)
    for _ in range(2):  # two local speakers of one window are rarely the same person
        claims = np.log1p(-0.9 * heard * matches)
        matches = softmax(scores + claims.sum(axis=1, keepdims=True) - claims)
    return section.segmentation.blend(np.minimum(section.segmentation.local @ matches, 1))


def activity_features(
    section: Section, labels: Indices, affinities: Floats, sound: Sound
) -> tuple[Floats, Floats]:
    """(speakers, features, steps) about each speaker, and (1, features, steps) about the room."""
    steps = section.segmentation.steps
    talk = np.bincount(labels, section.seconds).astype(np.float32)
    shares, amounts = sound
    piece = piece_of_step(section.pieces, steps)
    inside = (piece >= 0)[:, None]
    tracks = [
        followed_speakers(section, affinities, talk),
        softmax(affinities / np.float32(2))[piece] * inside,
        one_hot(labels)[piece] * inside,
        np.broadcast_to(np.log(talk / talk.max()) / 3, (steps, len(talk))),
        np.broadcast_to(np.exp(-talk / 5), (steps, len(talk))),
    ]
    own = np.hstack([4 * shares[:-1], np.stack(tracks).transpose(2, 0, 1)])
    counts = section.segmentation.counts.T
    size = np.full((1, steps), np.log(section.field.channels) / 2)
    common = np.vstack([2 * amounts, 4 * shares[-1], counts, np.log(counts + 1e-3) / 4, size])
    return own.astype(np.float32), common[None].astype(np.float32)


def talking_probabilities(
    section: Section, labels: Indices, affinities: Floats, sound: Sound, network: Network
) -> Floats:
    """(speakers, frames)."""
    features = activity_features(section, labels, affinities, sound)
    padded = [np.pad(part, ((0, 0), (0, 0), (0, 1)), "edge") for part in features]
    odds = network(*padded)[:, : section.segmentation.steps * FRAMES_PER_STEP]
    return (1 + np.tanh(odds / 2)) / np.float32(2)


def expected_count(section: Section, talking: Floats) -> Floats:
    """How many are talking in each frame."""
    counted = np.repeat(section.segmentation.counts @ np.arange(3, dtype="f4"), FRAMES_PER_STEP)
    opinions = np.stack([counted, talking.sum(axis=0)])
    share = OVERLAP_SHARES[section.field.channels > 1]
    first = np.minimum(opinions, 1).T @ [SPEECH_SHARE, 1 - SPEECH_SHARE]
    return first + np.maximum(opinions - 1, 0).T @ [share, 1 - share]


def real_speakers(section: Section, labels: Indices, talking: Floats, fewest: int) -> Indices:
    """Those who talk throughout their own pieces, or else the surest `fewest`.

    Speech under clatter, and missed overlap, sound alike whoever speaks, and so form clusters.
    """
    spans = zip(labels, section.pieces * FRAMES_PER_STEP, strict=True)
    own = np.array([talking[speaker, first:stop].mean() for speaker, (first, stop) in spans])
    seconds = np.bincount(labels, section.seconds)
    sureness = np.bincount(labels, own * section.seconds) / seconds + SURENESS_PER_SECOND * seconds
    count = max(np.count_nonzero(sureness > LEAST_SURENESS), fewest, 1)
    return np.sort(np.argsort(-sureness, kind="stable")[:count])
