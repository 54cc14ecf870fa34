"""Random starting points, each held to a sub-pattern of the ansatz.

Small families draw few of the starts that may move freely, and the special members of large ones
draw none. So the first starts and the last are free or held to random sub-patterns, and those
between go through the largest sub-patterns one by one.
"""

from itertools import combinations

import numpy as np

from .variety import Variety, unit

_BEFORE_SWEEP = 2048
_PER_SUB_PATTERN = 128
_MAX_SUB_PATTERNS = 128


class Starts:
    def __init__(self, variety: Variety) -> None:
        self.variety = variety
        self.swept = _largest_sub_patterns(variety)
        self.sweep_end = _BEFORE_SWEEP + _PER_SUB_PATTERN * len(self.swept)

    def draw(
        self, first: int, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Unit points, and the projectors on the subspaces that they are to stay in."""
        variety, ansatz = self.variety, self.variety.ansatz
        shape = (count, len(ansatz.names))
        zeros = rng.random(shape) < rng.uniform(-0.6, 0.6, (count, 1))
        # Some starts have couplings of very different sizes.
        spread = rng.choice([0.0, 0.0, 1.0], (count, 1))
        places = first + np.arange(count)
        sweeping = (places >= _BEFORE_SWEEP) & (places < self.sweep_end)
        zeros[sweeping] = self.swept[places[sweeping] % max(len(self.swept), 1)]
        spread[sweeping] = 0
        subspaces = variety.sub_patterns(zeros)
        subspaces[_dimensions(subspaces) == 0] = np.eye(variety.size)
        couplings = np.exp(spread * rng.normal(size=shape)) * (
            rng.normal(size=shape) + 1j * rng.normal(size=shape)
        )
        sizes = np.linalg.norm(ansatz.operators, axis=(1, 2))
        starts = variety.points(ansatz.hamiltonian(couplings / sizes[None]))
        return unit((subspaces @ starts[..., None])[..., 0]), subspaces


def _largest_sub_patterns(variety: Variety) -> np.ndarray:
    """The zeros of the sub-patterns with one condition and, if they are few, with two.

    Where H may be shifted, one zero on the diagonal is no condition, and two are one.
    """
    singles = np.eye(len(variety.ansatz.names), dtype=bool)
    shifted = np.flatnonzero(variety.shift)
    pairs = [singles[i] | singles[j] for i, j in combinations(shifted, 2)]
    first = _distinct(variety, np.array([*singles, *pairs]))
    if len(first) ** 2 > 4 * _MAX_SUB_PATTERNS:
        return first[:_MAX_SUB_PATTERNS]
    both = _distinct(variety, np.array([*first, *(a | b for a, b in combinations(first, 2))]))
    return both if len(both) <= _MAX_SUB_PATTERNS else first


def _distinct(variety: Variety, zeros: np.ndarray) -> np.ndarray:
    """Without repeats, and without those that leave everything or nothing."""
    zeros = zeros.reshape(-1, len(variety.ansatz.names)).astype(bool)
    subspaces = variety.sub_patterns(zeros)
    dimensions = _dimensions(subspaces)
    rows = subspaces.reshape(len(zeros), variety.size**2)
    overlaps = (rows @ rows.conj().T).real
    repeated = np.tril(overlaps > np.maximum.outer(dimensions, dimensions) - 1e-6, -1).any(axis=1)
    return zeros[~repeated & (dimensions > 0) & (dimensions < variety.size)]


def _dimensions(projectors: np.ndarray) -> np.ndarray:
    return np.trace(projectors, axis1=1, axis2=2).real.round()
