"""The Bayesian information criterion (BIC) for merging two mixtures, which needs no penalty.

The merged model has as many Gaussians as its parts together, so the penalties cancel.

Ajmera and Wooters, "A robust speaker clustering algorithm", 2003.
"""

import numpy as np

from diar.audio import Floats
from diar.models import gmm
from diar.models.gmm import Gmm


def merge(
    first: Gmm, first_terms: Floats, second: Gmm, second_terms: Floats, iterations: int
) -> tuple[float, Gmm]:
    """The log-likelihood ratio of one model of all the frames against the two, and that model."""
    parts = ((first, first_terms), (second, second_terms))
    apart = sum(float(gmm.log_likelihoods(model, terms).sum()) for model, terms in parts)
    both = np.concatenate([first_terms, second_terms])
    pooled = Gmm(
        np.concatenate([model.weights * len(terms) / len(both) for model, terms in parts]),
        np.concatenate([first.means, second.means]),
        np.concatenate([first.variances, second.variances]),
    )
    merged = gmm.em(pooled, both, iterations=iterations)
    return float(gmm.log_likelihoods(merged, both).sum()) - apart, merged
