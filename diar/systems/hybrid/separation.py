"""How well clusters stand apart under a similarity: the sensitivity index d' of each two.

Subsegments are projected on the axis between two clusters' means. Being a ratio of distances
within one recording, d' is blind to whatever the room and the channel do to all voices alike.
"""

from typing import NamedTuple

import numpy as np

from diar.audio import Floats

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
        scatter, talk = weights.T @ along**2, weights.sum(axis=0)
        prior = PRIOR_SECONDS * variance * self.distances / 2
        spread = (scatter + scatter.T + prior) / (talk[:, None] + talk + PRIOR_SECONDS)
        return self.distances / np.sqrt(spread + 1e-6)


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
