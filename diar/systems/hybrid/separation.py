"""How well clusters stand apart under a similarity: the sensitivity index d' of each two.

Subsegments are projected on the axis between two clusters' means. Being a ratio of distances
within one recording, d' is blind to whatever the room and the channel do to all voices alike.
"""

from typing import NamedTuple

import numpy as np

from diar.audio import Floats
from diar.neural.vectors import Indices

PRIOR_SECONDS = 4


class Projection(NamedTuple):
    similarities: Floats
    """(subsegments, clusters): the mean similarity to each cluster's other subsegments."""
    means: Floats
    """(clusters, clusters): the mean of those over each cluster."""
    members: Floats
    seconds: Floats

    @property
    def distances(self) -> Floats:
        """Squared, between the clusters' means, less what noise adds."""
        within = self.means.diagonal()
        return np.maximum(within[:, None] + within - self.means - self.means.T, 0)

    def separation(self, variance: float) -> Floats:
        """In deviations within the clusters. `variance` is a guess at a similarity's."""
        errors = self.similarities - self.members @ self.means
        along = (errors * self.members).sum(axis=1, keepdims=True) - errors
        weights = self.members * self.seconds[:, None]
        prior = variance * self.distances / 2
        spread = _pooled(weights.T @ along**2, weights.sum(axis=0), prior, PRIOR_SECONDS)
        return self.distances / np.sqrt(spread + 1e-6)

    def linked_separation(self, variance: float, linked: Indices) -> Floats:
        """In deviations between `linked` subsegments, which the clustering has not chosen."""
        first, second = linked.T
        company = self.members @ self.members.sum(axis=0) > 1
        changes = self.similarities[first] - self.similarities[second]
        changes *= (company[first] & company[second])[:, None]
        harmonic = 1 / (1 / self.seconds[linked]).sum(axis=1, keepdims=True)
        weights = harmonic * (self.members[first] + self.members[second]) / 2
        sums = np.einsum("pa,pab->ab", weights, np.abs(changes[:, :, None] - changes[:, None]))
        prior = np.sqrt(variance * self.distances / 2)
        return self.distances / (
            _pooled(sums, weights.sum(axis=0), prior, PRIOR_SECONDS / 2) + 1e-4
        )


def _pooled(sums: Floats, weights: Floats, prior: Floats, prior_weight: float) -> Floats:
    """The mean over both clusters of each pair, drawn towards a prior."""
    total = weights[:, None] + weights + prior_weight
    return np.divide(sums + sums.T + prior_weight * prior, total, dtype=np.float32)


def project(similarity: Floats, seconds: Floats, members: Floats) -> Projection:
    weights = members * seconds[:, None]
    talk = weights.sum(axis=0)
    others = talk - weights
    sums = similarity @ weights - similarity.diagonal()[:, None] * weights
    similarities, known = sums / np.maximum(others, 1e-3), others > 1e-3
    # A subsegment that is alone is taken to be as like its own cluster as the others are.
    usual = (weights * known * similarities).sum() / ((weights * known).sum() + 1e-3)
    similarities = np.where(known, similarities, usual)
    return Projection(similarities, weights.T @ similarities / talk[:, None], members, seconds)
