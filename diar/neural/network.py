"""What the algorithms need of a neural network, wherever it was loaded from."""

from collections.abc import Callable
from typing import NamedTuple

from diar.audio import Floats

Network = Callable[..., Floats]
"""Arrays in, in the order of the model's inputs; its last output out."""


class Networks(NamedTuple):
    segmenter: Network
    voice: Network
    place: Network
    activity: Network
