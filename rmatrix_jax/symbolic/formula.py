"""The record that holds one model's Hamiltonian and R-matrix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Rows = list[list[Any]]
Braid = tuple[Any, Rows]


@dataclass(frozen=True)
class Formula:
    """A model in plain arithmetic, so that it takes NumPy arrays and SymPy expressions alike.

    ``hamiltonian(**parameters)`` gives the rows of H. ``braid(f, u, **parameters)`` gives a rate
    and rows with P R(u) = exp(rate u) rows, where ``f`` is `functions` or `functions_sympy`. The
    rate is kept apart because a large shift of H would overflow it.
    """

    hamiltonian: Callable[..., Rows]
    braid: Callable[..., Braid]
    defaults: Mapping[str, complex]
