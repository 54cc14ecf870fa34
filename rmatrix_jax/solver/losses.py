"""The paper's losses, for `solve` and for users' own training loops.

Each takes R as a callable `R(u, v)` that maps arrays to shape (..., d*d, d*d); `difference_form`
adapts an `R(u)`. Each returns the paper's norm, the sum of the entries' moduli, averaged over the
points. All can be jitted, vmapped and differentiated.

>>> P = jnp.eye(4)[jnp.array([0, 2, 1, 3])]
>>> R = difference_form(lambda u: P + jnp.einsum("...,ij->...ij", u, jnp.eye(4)))
>>> bool(total(R, jnp.array([0.3, -0.8]), jnp.array([0.5, 0.1]), P) < 1e-5)
True
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from .._common.precision import full_precision, limit_precision
from ..algebra import yang_baxter as equation
from ..algebra.tensors import Array, dagger, identity_like, mean_eigenvalue, permute
from ..algebra.transfer import rtt_sides
from ..algebra.yang_baxter import RMatrix, difference_form

__all__ = [
    "Weights",
    "difference_form",
    "hamiltonian",
    "hamiltonian_of",
    "hermiticity",
    "regularity",
    "relative_error",
    "repulsion",
    "rtt",
    "terms",
    "total",
    "unitarity",
    "yang_baxter",
]

Term = Callable[[RMatrix], Array]


def _norm(matrices: Array) -> jax.Array:
    return jnp.abs(matrices).sum((-2, -1))


def _at_origin(R: RMatrix) -> tuple[jax.Array, jax.Array]:
    zero = jnp.asarray(0.0)  # Weakly typed, so that it takes the network's precision.
    return jax.jvp(lambda u: permute(R(u, zero)), (zero,), (zero + 1,))


def linearised(R: RMatrix) -> RMatrix:
    """R to first order at the origin, which is all that the losses on R(0) and H see."""
    value, slope = _at_origin(R)
    return lambda u, v: permute(value + (u - v) * slope)


def hamiltonian_of(R: RMatrix) -> jax.Array:
    """P R′(0), exactly, by `jax.jvp`."""
    return _at_origin(R)[1]


def yang_baxter(R: RMatrix, u: Any, v: Any, *, normalised: bool = False) -> jax.Array:
    """R₁₂(u−v) R₁₃(u) R₂₃(v) − R₂₃(v) R₁₃(u) R₁₂(u−v): equation 3.7.

    It also falls when R merely shrinks. With `normalised`, each factor first gets the norm of P.
    """
    factors = equation.factors(R, u, v)
    left, right = equation.braided_sides(
        *(map(equation.normalise, factors) if normalised else factors)
    )
    return _norm(left - right).mean()


def relative_error(R: RMatrix, u: Any, v: Any) -> jax.Array:
    """That residual over its left side, point by point: equation 4.13.

    It is 0/0 wherever the product vanishes, which `Solution.error` avoids.
    """
    return equation.error_over_product(R, u, v)


def regularity(R: RMatrix) -> jax.Array:
    """R(0) − P: equation 3.12."""
    braided = _at_origin(R)[0]
    return _norm(braided - identity_like(braided))


def hamiltonian(R: RMatrix, H: Any) -> jax.Array:
    """P R′(0) − H: equation 3.13."""
    return _norm(hamiltonian_of(R) - limit_precision(jnp.asarray(H)))


def hermiticity(R: RMatrix) -> jax.Array:
    """H − H† for H = P R′(0): equation 3.15."""
    H = hamiltonian_of(R)
    return _norm(H - dagger(H))


def rtt(R: RMatrix, u: Any, v: Any, sites: int = 2) -> jax.Array:
    """R₁₂(u−v) T₁(u) T₂(v) − T₂(v) T₁(u) R₁₂(u−v) for a monodromy of `sites`: equation 3.9."""
    left, right = rtt_sides(R, u, v, sites)
    return _norm(left - right).mean()


def repulsion(R: RMatrix, known: Any, sigma: Any = 1.0) -> jax.Array:
    """exp(−‖H − H₀‖/σ), summed over the known Hamiltonians H₀: equation 3.17."""
    H = hamiltonian_of(R)
    known = limit_precision(jnp.asarray(known)).reshape(-1, *H.shape)
    return jnp.exp(-_norm(H[None] - known) / sigma).sum()


@full_precision
def unitarity(R: RMatrix, u: Any, v: Any = 0.0) -> jax.Array:
    """How far Ř(u, v) Ř(v, u) is from a multiple of the identity: equation 2.12."""
    u, v = jnp.broadcast_arrays(u, v)
    forward, backward = permute(R(jnp.stack([u, v]), jnp.stack([v, u])))
    product = forward @ backward
    multiple = mean_eigenvalue(product)[..., None, None] * identity_like(product)
    return _norm(product - multiple).mean()


@dataclass(frozen=True)
class Weights:
    """The λ of equation 3.16. A term of weight zero is not computed."""

    yang_baxter: float = 1.0
    regularity: float = 1.0
    hamiltonian: float = 1.0
    hermiticity: float = 0.0
    rtt: float = 0.0
    unitarity: float = 0.0
    repulsion: float = 0.0
    extra: float = 1.0

    def __post_init__(self) -> None:
        for name, weight in dataclasses.asdict(self).items():
            if not 0 <= weight < float("inf"):
                raise ValueError(f"The weight of {name} must be zero or positive, not {weight}.")

    def combine(self, values: dict[str, jax.Array]) -> jax.Array:
        """The weighted sum of what `terms` returns."""
        return jnp.asarray(sum(getattr(self, name) * value for name, value in values.items()))


def terms(
    R: RMatrix,
    u: Any,
    v: Any,
    H: Any = None,
    *,
    weights: Weights = Weights(),
    known: Any = None,
    sigma: Any = 1.0,
    extra: Term | None = None,
    normalised: bool = False,
) -> dict[str, jax.Array]:
    """Every loss that has a weight, by name and not yet weighted.

    Args:
        H: the target Hamiltonian; without one, H is free.
        known: the Hamiltonians to be repelled from, with the range `sigma`.
        extra: the user's own term, a function from R to a real number.
        normalised: see `yang_baxter`.
    """
    if bool(weights.repulsion) != (known is not None):
        raise ValueError("Repulsion needs both a weight and the `known` Hamiltonians.")
    # The terms at the origin share one evaluation of R, and so one backward pass.
    tangent = linearised(R)
    losses: dict[str, Callable[[], Array] | None] = {
        "yang_baxter": lambda: yang_baxter(R, u, v, normalised=normalised),
        "regularity": lambda: regularity(tangent),
        "hamiltonian": None if H is None else lambda: hamiltonian(tangent, H),
        "hermiticity": lambda: hermiticity(tangent),
        "rtt": lambda: rtt(R, u, v),
        "unitarity": lambda: unitarity(R, u),
        "repulsion": lambda: repulsion(tangent, known, sigma),
        "extra": None if extra is None else lambda: extra(R),
    }
    return {name: loss() for name, loss in losses.items() if loss and getattr(weights, name)}


def total(
    R: RMatrix,
    u: Any,
    v: Any,
    H: Any = None,
    *,
    weights: Weights = Weights(),
    **options: Any,
) -> jax.Array:
    """The weighted sum of `terms`, which takes the same arguments: equation 3.16."""
    return weights.combine(terms(R, u, v, H, weights=weights, **options))
