"""Log-likelihood ratios for one speaker against two: fitted sums of a few named features."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from diar.audio import Floats
from diar.neural.calibration import CLIP_SECONDS, Calibration
from diar.neural.vectors import unit
from diar.systems.hybrid.evidence import (
    ENDLESS_COSINE,
    Clusters,
    Evidence,
    noise_seconds,
    signal_share,
)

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

    def matches(self, clusters: Clusters, calibration: Calibration) -> Floats:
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

    def matches(self, clusters: Clusters, calibration: Calibration) -> Floats:
        return weighted(match_features(clusters, calibration), self.match)


def weighted(features: Features, weights: Weights) -> Floats:
    return np.asarray(sum(weights[name] * features[name] for name in weights), np.float32)


def pair_features(evidence: Evidence) -> Features:
    calibration, each = evidence.calibration, evidence.subsegments
    vectors, pairs = unit(each.embeddings), each.pairs
    share = each.signal / each.seconds / signal_share(np.float32(CLIP_SECONDS), calibration)
    scale, middle = np.outer(share, share), (calibration.same + calibration.different) / 2
    place = pairs.place / (pairs.weight + 1e-6)
    return {
        "bias": np.ones_like(scale),
        "voice": calibration.slope * scale * (vectors @ vectors.T - scale * middle),
        "discriminant": evidence.discriminants @ evidence.discriminants.T,
        "joined": pairs.joined,
        "parted": pairs.parted,
        "agreed place": place * each.agreement / each.seconds,
    }


def assignment_features(evidence: Evidence, members: Floats) -> Features:
    """A subsegment is left out of its own cluster, or it would always vote to stay."""
    each, pairs = evidence.subsegments, evidence.subsegments.pairs
    seconds = each.seconds[:, None]
    share, agreement = each.signal[:, None] / seconds, each.agreement[:, None] / seconds

    def cosines(vectors: Floats) -> Floats:
        sums, own = members.T @ vectors, (vectors**2).sum(axis=1, keepdims=True)
        products = vectors @ sums.T
        squares = (sums**2).sum(axis=1) - members * (2 * products - members * own)
        return (products - members * own) / np.sqrt(own * np.maximum(squares, 0) + 1e-3)

    talk = np.maximum(each.seconds @ members - members * seconds, 0)
    place = pairs.place @ members / (pairs.weight @ members + 0.5 * seconds)
    near_place = pairs.near_place @ members / (pairs.near_weight @ members + 0.1 * seconds)
    nearness = pairs.near_weight @ members / seconds
    apart = 1 - np.eye(len(members), k=1, dtype="f4") - np.eye(len(members), k=-1, dtype="f4")
    voice = cosines(each.embeddings)
    return {
        "voice": evidence.calibration.slope * share * voice,
        "discriminant": share * cosines(seconds * evidence.discriminants),
        "talk": np.log(talk + 0.1),
        "brief": np.exp(-talk / 3),
        "nearby talk": np.log(nearness + 0.1),
        "joined": np.log1p((pairs.joined * apart) @ members),
        "parted": np.log1p((pairs.parted * apart) @ members),
        "place": place,
        "agreed place": agreement * place,
        "near place": near_place,
        "agreed near place": agreement * near_place,
    }


def continuation_features(evidence: Evidence) -> Features:
    pairs, gaps = evidence.subsegments.pairs, evidence.gaps
    return {
        "bias": np.ones_like(gaps),
        "unbroken": (gaps == 0).astype(np.float32),
        "joined": pairs.joined.diagonal(1),
        "parted": pairs.parted.diagonal(1),
    }


def match_features(clusters: Clusters, calibration: Calibration) -> Features:
    seconds, signal = clusters.seconds, clusters.signal
    products = clusters.embeddings @ clusters.embeddings.T
    inner = products.diagonal() - clusters.embedding_squares
    inner_weight = np.maximum(signal**2 - clusters.signal_squares, 0)
    usual = ((inner / seconds).sum() + ENDLESS_COSINE) / ((inner_weight / seconds).sum() + 1)
    within = np.maximum((inner + 2 * usual) / (inner_weight + 2), 0.05)
    between = products / np.outer(signal, signal)
    strangers = 1 - calibration.different / calibration.same
    gap = ((1 - between / np.sqrt(np.outer(within, within))) / strangers).clip(0, 1.5)
    harmonic = 1 / (1 / seconds[:, None] + 1 / seconds)
    sure = harmonic / (harmonic + 3 * noise_seconds(calibration))
    row = np.ones_like(gap)
    return {
        "bias": row,
        "gap": gap,
        "log gap": np.log(gap + 0.1),
        "sure": sure,
        "sure gap": sure * gap,
        "sure log gap": sure * np.log(gap + 0.1),
        "absolute gap": (1 - between / ENDLESS_COSINE) / strangers,
        "coherence": row * np.log(within / usual)[:, None],
    }


def separation(evidence: Evidence, members: Floats) -> tuple[Floats, Floats]:
    """(clusters, clusters): d', the distance between two means in deviations along their axis."""
    each = evidence.subsegments
    weights, vectors = members * each.seconds[:, None], unit(each.embeddings)
    talk = weights.sum(axis=0)
    sums = weights.T @ vectors
    own = (vectors @ sums.T - weights) / np.maximum(talk - weights, 1e-3)
    company = members @ members.sum(axis=0) > 1
    usual = (each.seconds * company) @ (own * members).sum(axis=1) / (each.seconds @ company + 1e-3)
    own = np.where(members * ~company[:, None], usual, own)
    means = weights.T @ own / talk[:, None]
    distance = np.maximum(means.diagonal()[:, None] + means.diagonal() - means - means.T, 0)
    errors = own - members @ means
    scatter = weights.T @ ((errors * members).sum(axis=1, keepdims=True) - errors) ** 2
    prior = evidence.calibration.variance * distance * 0.5
    variance = (scatter + scatter.T + 4 * prior) / (talk[:, None] + talk + 4)
    return distance / np.sqrt(variance + 1e-6), distance / (1 - usual + 1e-3)


def merge_features(evidence: Evidence, members: Floats) -> Features:
    clusters, calibration = evidence.subsegments.pooled(members), evidence.calibration
    seconds, pairs = clusters.seconds, clusters.pairs
    agreement = clusters.agreement.sum() / seconds.sum()
    place = pairs.place / (pairs.weight + 0.5)
    near_place = pairs.near_place / (pairs.near_weight + 5)
    own_place = place.diagonal()
    place_gap = (own_place[:, None] + own_place) / 2 - place
    met = pairs.joined + pairs.parted
    row = np.ones_like(place)
    voice = match_features(clusters, calibration)
    d, relative = separation(evidence, members)
    d = np.log(0.5 + d * calibration.variance**0.5 / (calibration.same - calibration.different))
    rate = np.log((pairs.joined + 0.5) / (pairs.near_weight + 20))
    own_rate = np.log((pairs.joined.trace() + 0.5) / (pairs.near_weight.trace() + 20))
    return voice | {
        "d": d,
        "sure d": voice["sure"] * d,
        "relative": np.log(0.2 + relative),
        "joined": np.log1p(pairs.joined),
        "parted": np.log1p(pairs.parted),
        "link balance": (pairs.joined - pairs.parted) / (met + 2),
        "join rate": rate - own_rate,
        "nearness": np.log1p(pairs.near_weight / 10),
        "same place": agreement * np.maximum(place, 0),
        "other place": agreement * np.minimum(place, 0),
        "near same place": agreement * np.maximum(near_place, 0),
        "near other place": agreement * np.minimum(near_place, 0),
        "near place": near_place,
        "agreed place": agreement * near_place,
        "place gap": agreement * place_gap,
        "raw place": place,
        "agreement": row * agreement,
        "talk": row * np.log(seconds)[:, None],
        "other's talk": row * np.log(seconds),
        "share": row * np.log(seconds / seconds.sum())[:, None],
        "other's share": row * np.log(seconds / seconds.sum()),
        "lone": row / clusters.count[:, None],
        "length": row * np.log(seconds / clusters.count)[:, None],
        "clusters": row * np.log(len(seconds)),
    }
