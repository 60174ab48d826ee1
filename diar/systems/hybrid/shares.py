"""Each speaker's share of the sound at every moment, from the spatial mixture's components."""

import numpy as np

from diar.audio import Floats
from diar.frames import STEP_RATE
from diar.neural.vectors import one_hot
from diar.systems.hybrid.analysis import SHARE_SCALE, Section, component_priors

OWNING_SECONDS, OWNING_FLOOR = 10, 0.01


def speaker_shares(section: Section, posteriors: Floats) -> Floats:
    """(speakers + 1, bands, steps). The last is nobody's, and with one microphone all are 0.

    A component belongs to whoever speaks from there at about that time. So an array may be turned,
    and several people may share one loudspeaker.
    """
    spatial, speakers = section.spatial, posteriors.shape[1]
    _, bands, steps = spatial.shares.shape
    shares = np.zeros((speakers + 1, bands, steps), np.float32)
    if spatial.microphones == 1:
        return shares
    claims = one_hot(spatial.components)[:, None] * (posteriors.T * section.seconds).T[..., None]
    firsts = np.arange(0, steps, STEP_RATE)
    distance = (firsts[:, None] / STEP_RATE + 0.5 - section.times).astype(np.float32)
    nearness = 1 / (1 + (distance / OWNING_SECONDS) ** 2) + OWNING_FLOOR
    owners = np.tensordot(nearness, claims, 1)
    owners /= owners.sum(axis=1, keepdims=True)
    for first, owner in zip(firsts, owners, strict=True):
        heard = spatial.shares[..., first : first + STEP_RATE] / np.float32(SHARE_SCALE)
        shares[:-1, :, first : first + STEP_RATE] = np.tensordot(owner, heard[:-1], 1)
        shares[-1, :, first : first + STEP_RATE] = heard[-1]
    # As if every speaker had had the same prior, however many components are theirs.
    priors = component_priors(spatial.place_llrs.astype(np.float32), spatial.components)
    total = shares.sum(axis=0)
    shares[:-1] /= (claims.sum(axis=0) / claims.sum(axis=(0, 1)) @ priors + 0.02)[:, None, None]
    shares *= total / (shares.sum(axis=0) + 1e-6)
    return shares
