"""Fit the spectral network to values of Ř that are each known only up to a scalar.

Of all multiples f(u)Ř(u) with f(0) = 1 this picks the one whose Chebyshev coefficients fall
fastest. That cancels the poles, so few features suffice, and it is a linear problem in f.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from .._common.linear_algebra import contract, factor_rows
from ..algebra.tensors import Array, identity_like, mean_eigenvalue
from . import spectral
from .pade import draw_combinations

# The last coefficient is weighted by noise^−0.64. Less leaves a tail; more fits the noise.
STIFFNESS = 0.64


def count_nodes(degree: int) -> int:
    return 4 * (degree // 2 + 2)


def compute_nodes(degree: int, aspect: Array) -> Array:
    """The points x at which `fit_layer` needs values. Reversing them conjugates them."""
    return spectral.boundary(count_nodes(degree), aspect)


def fit_layer(values: jax.Array, aspect: Array, degree: int, noise: jax.Array) -> spectral.Layer:
    """The layer for values at `compute_nodes`, whose relative error is `noise`."""
    size, flat = values.shape[-1], values.reshape(len(values), -1)
    # Dividing by one linear combination of the entries leaves a meromorphic function. Complex
    # weights keep its poles off the real axis, along which the nodes of a long interval lie.
    probe = identity_like(values).ravel() / 2 + 0.3 * draw_combinations(values, 1)[:, 0]
    flat = flat / (flat @ probe)[:, None]

    order = np.arange(degree + 1)
    flatness = jnp.asarray((1 - aspect) / (1 + aspect))
    mirror = jnp.where(order > 0, flatness ** order.astype(flatness.dtype), 0)
    weights = noise ** (-STIFFNESS * np.linspace(0, 1, degree + 1, dtype=flatness.dtype))
    # Symmetry leaves few independent functions among the d⁴ entries, in any basis: four for XYZ. So
    # f is fitted to d² orthonormal combinations, which changes nothing if they span all entries.
    mixing = np.random.default_rng(0).normal(size=(size, len(flat)))
    span = jnp.linalg.qr((mixing.astype(flat.dtype) @ flat).conj().T)[0]
    modes = _compute_modes(flat @ span, degree)
    coefficients, misfit = _split_modes(_multiply_polynomials(modes, mirror), mirror)
    cost = jnp.concatenate([weights[-1] * misfit, weights[None, :, None] * coefficients], axis=1)
    triangle = factor_rows(cost.reshape(degree + 1, -1)).T
    value, slope = (part.astype(modes.dtype) for part in spectral.at_origin(aspect, degree))
    factor = solve_triangular(triangle, solve_triangular(triangle, value, trans="C"))

    waves = np.exp(1j * np.outer(spectral.angles(count_nodes(degree)), order))
    waves = waves.astype(flat.dtype)
    scalar = waves @ factor + waves.conj() @ (mirror * factor)
    product = _compute_modes(scalar[:, None] * flat, degree)[degree:-degree]
    series = _split_modes(product[None], mirror)[0].reshape(degree + 1, size, size)
    traces = mean_eigenvalue(series)
    at_zero = value @ traces
    return spectral.Layer(series[2:] / at_zero, slope @ traces / at_zero)


def _compute_modes(values: jax.Array, degree: int) -> jax.Array:
    """The Fourier modes along the ellipse, continued by `degree` more at both ends."""
    count = len(values)
    waves = np.arange(-count // 2, count // 2)
    transform = np.exp(-1j * np.outer(waves, spectral.angles(count))) / count
    modes = contract("ij,jk->ik", transform.astype(values.dtype), values)
    # The nodes are offset by half a step, so the modes are antiperiodic.
    return jnp.concatenate([-modes[-degree:], modes, -modes[:degree]])


def _multiply_polynomials(modes: jax.Array, mirror: jax.Array) -> jax.Array:
    """The modes of the values times each polynomial.

    At the angle θ on the ellipse, polynomial m is e^{imθ} + mirror[m] e^{−imθ}. So the modes of a
    product are shifted copies of the values' own.
    """
    degree = len(mirror) - 1
    shifted = jax.vmap(
        lambda start: jax.lax.dynamic_slice_in_dim(modes, start, len(modes) - 2 * degree)
    )
    order = np.arange(degree + 1, dtype=np.int32)
    return shifted(degree - order) + mirror[:, None, None] * shifted(degree + order)


def _split_modes(modes: jax.Array, mirror: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The coefficients and the misfits. Modes ±j, along axis 1, hold coefficient j and a misfit."""
    middle, size, weight = modes.shape[1] // 2, len(mirror), mirror[None, :, None]
    forward, backward = modes[:, middle : middle + size], modes[:, middle : middle - size : -1]
    coefficients = (forward + weight * backward) / (1 + weight**2)
    misfit = (backward - weight * forward) * jax.lax.rsqrt(1 + weight**2)
    beyond = modes[:, : middle - size + 1], modes[:, middle + size :]
    return coefficients, jnp.concatenate([misfit[:, 1:], *beyond], axis=1)
