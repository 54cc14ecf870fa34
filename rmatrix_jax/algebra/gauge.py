"""Transformations that take one solution of the Yang-Baxter equation to another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._common.precision import full_precision
from .tensors import Array, identity_like, kron, namespace, permute, split_sites


@full_precision
def change_basis(operator: Array, basis: Array) -> Array:
    """(Ω⊗Ω) X (Ω⊗Ω)⁻¹ for the one-site matrix Ω, where X is either H or R."""
    xp = namespace(operator, basis)
    basis = xp.asarray(basis)
    inverse = xp.linalg.inv(basis)
    return xp.einsum(
        "...ab,...bc,...cd->...ad", kron(basis, basis), operator, kron(inverse, inverse)
    )


def swap_sites(operator: Array) -> Array:
    """P X P."""
    return split_sites(permute(operator)).swapaxes(-2, -1).reshape(operator.shape)


@dataclass(frozen=True)
class Gauge:
    """H → scale · (Ω⊗Ω) H′ (Ω⊗Ω)⁻¹ + shift, with the matching change of R.

    H′ is H, transposed if `transpose`, and with its sites swapped if `swap`.

    >>> gauge = Gauge(scale=2.0, shift=1.0, swap=True)
    >>> gauge.hamiltonian(np.diag([0.0, 1.0, 2.0, 3.0])).diagonal().tolist()
    [1.0, 5.0, 3.0, 7.0]
    """

    basis: Any = None
    scale: Any = 1.0
    shift: Any = 0.0
    swap: bool = False
    transpose: bool = False

    def __post_init__(self) -> None:
        one_basis = self.basis is None or np.ndim(self.basis) == 2
        if np.ndim(self.scale) or np.ndim(self.shift) or not one_basis:
            raise ValueError("A Gauge takes one d×d basis, one scale and one shift, not batches.")

    def hamiltonian(self, H: Array) -> Array:
        H = self._rearrange(H)
        return self.scale * H + self.shift * identity_like(H)

    def r_matrix(self, R: Callable[[Any], Array]) -> Callable[[Any], Array]:
        """The R-matrix of `self.hamiltonian(H)`, given that of H."""

        def transformed(u: Any) -> Array:
            xp = namespace(u)
            u = xp.asarray(u)
            # Ř = PR transforms just as H does.
            braided = self._rearrange(permute(R(self.scale * u)))
            return xp.exp(self.shift * u)[..., None, None] * permute(braided)

        return transformed

    def _rearrange(self, operator: Array) -> Array:
        operator = operator.swapaxes(-1, -2) if self.transpose else operator
        operator = swap_sites(operator) if self.swap else operator
        return operator if self.basis is None else change_basis(operator, self.basis)


def random_basis(rng: np.random.Generator, d: int = 2, condition: float = 5.0) -> np.ndarray:
    """A complex basis change whose condition number is uniform between 1 and `condition`."""
    left, _, right = np.linalg.svd(rng.normal(size=(d, d)) + 1j * rng.normal(size=(d, d)))
    return left * np.geomspace(1, rng.uniform(1, condition), d) @ right
