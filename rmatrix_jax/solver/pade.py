"""Ř near u = 0 as a polynomial: Sutherland's series, times a scalar that cancels its nearest poles.

All entries share their poles, so the scalar is the denominator of a vector Padé approximant.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._common.linear_algebra import minimise_with_unit_first
from .._common.precision import epsilon
from ..algebra.tensors import Array

# The denominator is fitted to this many generic combinations of the entries.
COMBINATION_COUNT = 4


class Orders(NamedTuple):
    """The number of Taylor coefficients, and the degrees of the polynomial and of the scalar."""

    series: int
    polynomial: int
    scalar: int


def draw_combinations(like: Array, count: int) -> np.ndarray:
    """Fixed matrices of norm about 1, as columns, that no symmetry makes orthogonal to Ř.

    They are complex if `like` is.
    """
    size = like.shape[-1]
    real, imaginary = np.random.default_rng(0).normal(size=(2, size * size, count)) / size
    return (real + 1j * imaginary if np.iscomplexobj(like) else real).astype(like.dtype)


def cancel_poles(series: jax.Array, orders: Orders) -> jax.Array:
    """The coefficients of f(u) Ř(u) with f(0) = 1, exact to rounding on the unit disc."""
    flat = series.reshape(len(series), -1)
    combined = flat @ draw_combinations(series, COMBINATION_COUNT)
    shifts, first = range(orders.scalar + 1), orders.polynomial + 1
    # Column j holds the orders of uʲ Ř(u) that the polynomial omits.
    tails = jnp.stack([combined[first - j : len(series) - j].ravel() for j in shifts])
    # The ridge leaves f = 1 where the series has already converged.
    ridge = epsilon() / 2 * np.eye(len(tails), dtype=series.dtype)
    scalar = minimise_with_unit_first(jnp.concatenate([tails, ridge], axis=1))
    padded = jnp.pad(series, ((orders.scalar, 0), (0, 0), (0, 0)))
    terms = (scalar[j] * padded[orders.scalar - j :][:first] for j in shifts)
    return functools.reduce(jnp.add, terms)
