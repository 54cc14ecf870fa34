"""Monodromy and transfer matrices on a ring, for a callable R(u, v)."""

from typing import Any

import numpy as np

from .._common.placement import infer_sharding
from .._common.precision import full_precision
from .tensors import Array, namespace, site_dimension, split_sites
from .yang_baxter import RMatrix, difference_form, takes_u_alone

# Dense operators on a ring have at most this many rows.
MAX_STATES = 4096


def check_ring(d: int, sites: Any, least: int = 1) -> None:
    if not isinstance(sites, int | np.integer) or sites < least:
        raise ValueError(f"The ring needs a whole number of sites, at least {least}, not {sites}.")
    if d ** int(sites) > MAX_STATES:
        raise ValueError(
            f"{sites} sites of dimension {d} have more than {MAX_STATES} states, which is the "
            "limit for dense operators."
        )


def monodromy(R: RMatrix, u: Any, sites: int, inhomogeneities: Any = None) -> Array:
    """R_{a,L}(u, θ_L) ⋯ R_{a,1}(u, θ₁), with axes (..., a out, ring out, a in, ring in)."""
    xp = namespace(u, inhomogeneities)
    theta = np.zeros(sites) if inhomogeneities is None else xp.asarray(inhomogeneities)
    if theta.shape != (sites,):
        raise ValueError(f"Give one inhomogeneity for each of {sites} sites, not {theta.shape}.")
    u = xp.asarray(u)[..., None]
    values = R(*xp.broadcast_arrays(u, theta.reshape((1,) * (u.ndim - 1) + (-1,))))
    check_ring(site_dimension(values), sites)
    return infer_sharding(_multiply_along_ring, values)


@full_precision
def _multiply_along_ring(values: Array) -> Array:
    d, xp = site_dimension(values), namespace(values)
    product, *later = xp.moveaxis(split_sites(values), -5, 0)
    options = {"optimize": True} if xp is np else {}
    for factor in later:
        product = xp.einsum("...aibj,...bxcy->...axicyj", factor, product, **options)
        states = product.shape[-2] * d
        product = product.reshape(*product.shape[:-6], d, states, d, states)
    return product


def transfer_matrix(R: Any, u: Any, sites: int, *, inhomogeneities: Any = None) -> Array:
    """The trace of the monodromy, of shape (..., d^sites, d^sites) with site 1 outermost.

    Args:
        R: a `Solution`, a catalogue model, or a function R(u) or R(u, v) of single numbers.
        inhomogeneities: one number θ for each site, whose factor is then R(u, θ) = R(u − θ).

    >>> P = np.eye(4)[[0, 2, 1, 3]]
    >>> yang = lambda u: P + u * np.eye(4)
    >>> first, second = transfer_matrix(yang, [0.3, 0.8], 3, inhomogeneities=[0.1, 0.5, -0.2])
    >>> np.allclose(first @ second, second @ first)
    True
    """
    check_ring(2, sites)
    blocks = monodromy(_on_arrays(R), u, sites, inhomogeneities)
    return sum(blocks[..., a, :, a, :] for a in range(blocks.shape[-2]))


def _on_arrays(R: Any) -> RMatrix:
    if hasattr(R, "R"):
        return difference_form(R.R)
    if not callable(R):
        raise TypeError(
            f"R must be a solution or a function R(u) or R(u, v), not a {type(R).__name__}. "
            "For a formula, give `lambda u: evaluate(R, u)`."
        )
    single = difference_form(R) if takes_u_alone(R) else R

    def pointwise(u: Array, v: Array) -> Array:
        values = [single(*point) for point in zip(u.ravel(), v.ravel(), strict=True)]
        stacked = namespace(*values).stack(values, axis=-3)
        return stacked.reshape(*stacked.shape[:-3], *u.shape, *stacked.shape[-2:])

    return pointwise


def rtt_sides(R: RMatrix, u: Any, v: Any, sites: int) -> tuple[Array, Array]:
    """R₁₂(u, v) T₁(u) T₂(v) and T₂(v) T₁(u) R₁₂(u, v), as matrices."""
    u, v = namespace(u, v).broadcast_arrays(u, v)
    return infer_sharding(_multiply_rtt, monodromy(R, u, sites), monodromy(R, v, sites), R(u, v))


@full_precision
def _multiply_rtt(first: Array, second: Array, exchange: Array) -> tuple[Array, Array]:
    einsum, exchange = namespace(first).einsum, split_sites(exchange)
    left = einsum("...abcd,...cxey,...dyfz->...abxefz", exchange, first, second)
    right = einsum("...bxdy,...aycz,...cdef->...abxefz", second, first, exchange)
    shape = (*left.shape[:-6], *(int(np.prod(left.shape[-3:])),) * 2)
    return left.reshape(shape), right.reshape(shape)
