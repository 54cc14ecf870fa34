"""The discrete maps that turn one family into another.

Relabelling the states, transposing, swapping the sites and conjugating all preserve integrability.
"""

from itertools import permutations

import numpy as np

from ..algebra.gauge import Gauge
from .variety import Variety

# Beyond this there are too many orders of the states, and only the reversed one is tried.
_MAX_RELABELLED = 4


class Images:
    """Maps points to those of their images that lie in the ansatz."""

    def __init__(self, variety: Variety) -> None:
        self.variety = variety
        d = variety.ansatz.d
        states = range(d)
        orders = permutations(states) if d <= _MAX_RELABELLED else (states, states[::-1])
        gauges = [
            Gauge(np.eye(d)[list(order)], swap=swap, transpose=transpose)
            for order in orders
            for swap in (False, True)
            for transpose in (False, True)
        ]
        # Each map only moves entries, so following their numbers tells it whole.
        numbers = np.arange(d**4, dtype=float).reshape(d * d, d * d)
        self.sources = np.array([gauge.hamiltonian(numbers) for gauge in gauges]).astype(int)

    def __call__(self, point: np.ndarray) -> np.ndarray:
        """The distinct images of one point of norm 1."""
        moved = np.tensordot(point, self.variety.basis, 1).ravel()[self.sources]
        moved = np.concatenate([moved, moved.conj()])
        images = self.variety.points(moved)
        outside = np.linalg.norm(np.tensordot(images, self.variety.basis, 1) - moved, axis=(1, 2))
        images = images[outside < 1e-11]
        repeated = np.tril(np.abs(images @ images.conj().T) > 1 - 1e-12, -1).any(axis=1)
        return images[~repeated]
