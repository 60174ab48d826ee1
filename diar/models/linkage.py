"""Agglomerative clustering from log-likelihood ratios."""

import numpy as np
from numpy.typing import NDArray

from diar.audio import Floats


def ward_clusters(llrs: Floats, count: int) -> NDArray[np.intp]:
    """At most `count` clusters of even purity, by Ward's criterion on -log P(same)."""
    from scipy.cluster.hierarchy import fcluster, ward

    if len(llrs) <= count:
        return np.arange(len(llrs))
    distances = np.sqrt(np.logaddexp(0, -llrs[np.triu_indices(len(llrs), 1)], dtype=np.float64))
    return np.unique(fcluster(ward(distances), count, "maxclust"), return_inverse=True)[1]
