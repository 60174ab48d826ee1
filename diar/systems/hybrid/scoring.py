"""Log-likelihood ratios for one speaker against two: fitted sums of a few named features."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from diar.audio import Floats
from diar.neural.calibration import CLIP_SECONDS, Calibration
from diar.systems.hybrid.evidence import Evidence
from diar.systems.hybrid.separation import project
from diar.systems.hybrid.voices import Voices, reliability, signal_share, voice_gaps

Features = dict[str, Floats]
Weights = Mapping[str, float]


class Scorer(Protocol):
    """All that clustering knows of voices and places. Scores are log-odds."""

    def pairs(self, evidence: Evidence) -> Floats:
        """(subsegments, subsegments): that two have one speaker."""

    def assignments(self, evidence: Evidence, members: Floats) -> Floats:
        """(subsegments, clusters): that each belongs to each, given the other `members`."""

    def continuations(self, evidence: Evidence) -> Floats:
        """(subsegments - 1,): what it adds that the next subsegment has the same speaker."""

    def merges(self, evidence: Evidence, members: Floats) -> Floats:
        """(clusters, clusters): that the row is the column's speaker, against a new speaker."""

    def matches(self, voices: Voices, calibration: Calibration) -> Floats:
        """As `merges`, for speakers of different sections."""


class LinearScorer(NamedTuple):
    """A weight for each feature. local/fit_back_end.py fits them."""

    pair: Weights
    assignment: Weights
    continuation: Weights
    merge: Weights
    match: Weights

    def pairs(self, evidence: Evidence) -> Floats:
        return weighted(pair_features(evidence), self.pair)

    def assignments(self, evidence: Evidence, members: Floats) -> Floats:
        return weighted(assignment_features(evidence, members), self.assignment)

    def continuations(self, evidence: Evidence) -> Floats:
        return weighted(continuation_features(evidence), self.continuation)

    def merges(self, evidence: Evidence, members: Floats) -> Floats:
        return weighted(merge_features(evidence, members), self.merge)

    def matches(self, voices: Voices, calibration: Calibration) -> Floats:
        return weighted(match_features(voices, calibration), self.match)


def weighted(features: Features, weights: Weights) -> Floats:
    return np.asarray(sum(weights[name] * features[name] for name in weights), np.float32)


def pair_features(evidence: Evidence) -> Features:
    calibration = evidence.calibration
    share = signal_share(evidence.seconds, calibration)
    scale = np.outer(share, share) / signal_share(np.array(CLIP_SECONDS), calibration) ** 2
    middle = (calibration.same + calibration.different) / 2
    return {
        "bias": np.ones_like(scale),
        "voice": calibration.slope * scale * (evidence.cosines - scale * middle),
        "spectrum": evidence.spectra,
        "joined": evidence.joined,
        "parted": evidence.parted,
        "agreed place": evidence.agreement * evidence.place,
    }


def assignment_features(evidence: Evidence, members: Floats) -> Features:
    """A subsegment is left out of its own cluster, or it would always vote to stay."""
    seconds = evidence.seconds[:, None]
    share, weights = signal_share(seconds, evidence.calibration), members * seconds

    def to_centroids(cosines: Floats) -> Floats:
        products = cosines @ weights
        squares = (weights * products).sum(axis=0) - weights * (2 * products - weights)
        return (products - weights) / np.sqrt(np.maximum(squares, 0) + 1e-2)

    near = evidence.near_weights @ members
    place = (evidence.near_weights * evidence.place) @ members / (near + 0.1 * seconds)
    talk = np.maximum(weights.sum(axis=0) - weights, 0)
    # Neighbours are left to the continuations.
    apart = 1 - np.eye(len(members), k=1, dtype="f4") - np.eye(len(members), k=-1, dtype="f4")
    return {
        "voice": evidence.calibration.slope * share * to_centroids(evidence.cosines),
        "spectrum": share * to_centroids(evidence.spectra),
        "place": place,
        "agreed place": evidence.agreement * place,
        "links": ((evidence.joined - evidence.parted) * apart) @ members,
        "talk": np.log(talk + 0.1),
        "nearby talk": np.log(near / seconds + 0.1),
    }


def continuation_features(evidence: Evidence) -> Features:
    return {
        "bias": np.ones_like(evidence.pauses),
        "no pause": (evidence.pauses == 0).astype(np.float32),
        "link": (evidence.joined - evidence.parted).diagonal(1),
    }


def match_features(voices: Voices, calibration: Calibration) -> Features:
    gap, sure = voice_gaps(voices, calibration), reliability(voices.seconds, calibration)
    return {"bias": np.ones_like(gap), "reliability": sure, "reliable gap": sure * gap}


def merge_features(evidence: Evidence, members: Floats) -> Features:
    calibration, voices = evidence.calibration, evidence.voices.pooled(members)

    def pooled(matrix: Floats) -> Floats:
        return members.T @ matrix @ members

    def in_model_units(separation: Floats) -> Floats:
        return np.log(0.5 + separation * calibration.variance**0.5 / spread)

    spread = calibration.same - calibration.different
    sure, gap = reliability(voices.seconds, calibration), voice_gaps(voices, calibration)
    voice = project(evidence.cosines, evidence.seconds, members)
    separation = in_model_units(voice.separation(calibration.variance))
    linked = in_model_units(voice.linked_separation(calibration.variance, evidence.linked))
    spectrum = project(evidence.spectra, evidence.seconds, members)
    places = project(evidence.place, evidence.seconds, members)
    near, weights = pooled(evidence.near_weights) + 1, pooled(evidence.weights) + 1
    near_place = pooled(evidence.near_weights * evidence.place) / (near + 4)
    # Nobody takes turns with themselves: one who has moved never meets their past.
    mingling = np.minimum(near / weights * (weights.sum() / near.sum()), 1)
    joined, parted = pooled(evidence.joined), pooled(evidence.parted)
    row, share = np.ones_like(gap), np.log(voices.seconds / voices.seconds.sum())
    agreement = evidence.agreement
    return {
        "bias": row,
        "voice gap": np.log(gap + 0.1),
        "separation": sure * separation,
        "linked separation": sure * linked,
        "share": row * share[:, None],
        "other's share": row * share,
        "links": (joined - parted) / (joined + parted + 2),
        "parted": np.log1p(parted),
        "joined": np.log1p(joined),
        "place": near_place,
        "agreed place": agreement * near_place,
        "same place": agreement * np.maximum(near_place, 0),
        "other place": np.minimum(near_place, 0),
        "place gap": mingling * np.log1p(places.distances / 2),
        "agreed place gap": agreement * mingling * np.log1p(places.distances / 2),
        "place separation": mingling * np.log1p(places.separation(1)),
        "agreed place separation": agreement * mingling * np.log1p(places.separation(1)),
        "agreement": row * agreement,
        "spectrum": sure * np.log(0.5 + spectrum.separation(0.04) / 3),
        "reliability": sure,
        "talk": row * np.log(voices.seconds)[:, None],
        "length": row * np.log(voices.seconds / members.sum(axis=0))[:, None],
        "clusters": row * np.log(len(gap)),
        "mingling": mingling,
        "mingled place": mingling * near_place,
        "mingled agreed place": mingling * agreement * near_place,
        "mingled other place": mingling * np.minimum(near_place, 0),
        "encounters": np.log((joined + parted + 1) / (weights * (joined + parted).sum() / weights.sum() + 1)),
        "multi": row * evidence.place.any(),
    }
