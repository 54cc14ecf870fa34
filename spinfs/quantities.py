"""Each observable, written once for all back ends and for NumPy and JAX alike.

A quantity is a function of the pairs that were asked for, which lie along the last batch axis.
"""

from collections.abc import Callable
from typing import NamedTuple

from spinfs import pair
from spinfs.chain import Array


class Pairs(NamedTuple):
    """Two-site states, as Pauli tables or, where parity along `axes[2]` is kept, as six numbers."""

    state: Array | pair.ParityPair
    axes: str = "XYZ"

    def table(self) -> Array:
        compact = isinstance(self.state, pair.ParityPair)
        return self.state.table(self.axes) if compact else self.state

    def negativity(self) -> Array:
        compact = isinstance(self.state, pair.ParityPair)
        return self.state.negativity() if compact else pair.negativity(self.state)


Quantity = Callable[[Pairs], Array]


def negativity(pairs: Pairs) -> Array:
    return pairs.negativity()


def log_negativity(pairs: Pairs) -> Array:
    return pair.logarithmic(pairs.negativity())


def density(pairs: Pairs) -> Array:
    return pair.density_matrix(pairs.table())


def correlators(pairs: Pairs) -> Array:
    return pairs.table()[..., 1:, 1:]


def first_spin(pairs: Pairs) -> Array:
    return pairs.table()[..., 1:, 0]


def second_spin(pairs: Pairs) -> Array:
    return pairs.table()[..., 0, 1:]
