"""The verdict on a trained network, from points that no method trains on."""

import enum
import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._common.linear_algebra import MAX_UNROLLED_TERMS
from .._common.precision import as_working, epsilon, real_dtype
from ..algebra.tensors import Array, identity_like, mean_eigenvalue, namespace, permute
from ..algebra.yang_baxter import braided_error
from .problem import Problem

REAL_PAIRS = 128
COMPLEX_PAIRS = 48


class Status(enum.IntEnum):
    """Why a Hamiltonian is unsolved, if it is."""

    SOLVED = 0
    FAILS_RESHETIKHIN = 1
    ERROR_TOO_LARGE = 2
    WRONG_AT_ORIGIN = 3
    BAD_INPUT = 4


class Verdict(NamedTuple):
    status: jax.Array
    error: jax.Array
    imag_max: jax.Array
    hamiltonian: jax.Array


def verify(
    R: Callable[[Array], jax.Array],
    multiple: Callable[[Array], Array],
    problem: Problem,
    aspect: Array,
) -> Verdict:
    """Judge R on the real interval, and on the ellipse of the given aspect.

    `multiple(x)` is Ř(x · u_max) up to a scalar, on which the error does not depend.
    """

    def compute_worst_error(u: Array, v: Array) -> jax.Array:
        values = multiple(namespace(u, v).concatenate([u - v, u, v]))
        factors = values.reshape(3, len(u), *values.shape[1:])
        if values.shape[-1] > MAX_UNROLLED_TERMS:
            # One pair's three-site products already fill a CPU's cache.
            errors = jax.lax.map(lambda each: braided_error(*each), tuple(factors))
        else:
            errors = braided_error(*factors)
        return jnp.where(jnp.isnan(errors), jnp.inf, errors).max()

    error = compute_worst_error(*_get_real_pairs(problem.aspect))
    complex_error = compute_worst_error(*_get_complex_pairs(aspect))
    zero = jnp.zeros((), real_dtype())
    value, slope = jax.jvp(lambda u: permute(R(u)), (zero,), (zero + 1,))

    H, tolerance = problem.H, problem.tolerance
    irregularity = value - identity_like(H)
    regular = jnp.abs(irregularity).max() <= tolerance
    allowance = tolerance / problem.reach + 16 * epsilon() * jnp.abs(H).max()
    # A shift of H multiplies the error in R(0) into the slope, and must not change the verdict.
    right_slope = jnp.abs(slope - mean_eigenvalue(H) * irregularity - H).max() <= allowance
    failures = [~problem.valid, ~problem.passes, error > tolerance, ~(regular & right_slope)]
    causes = [
        Status.BAD_INPUT,
        Status.FAILS_RESHETIKHIN,
        Status.ERROR_TOO_LARGE,
        Status.WRONG_AT_ORIGIN,
    ]
    status = jnp.select(failures, [np.int32(cause) for cause in causes], np.int32(Status.SOLVED))
    holds_off_axis = (status == Status.SOLVED) & (complex_error <= tolerance)
    return Verdict(status, error, jnp.where(holds_off_axis, aspect * problem.u_max, 0), slope)


def _get_real_pairs(natural: Array) -> tuple[Array, Array]:
    """In units of u_max, where 1/‖H‖ is `natural`."""
    xp = namespace(natural)
    u, v = map(as_working, _standard_pairs()[:2])
    # On a long interval a wrong R can be right at large u alone, so some points stay near 0.
    index = np.arange(REAL_PAIRS)
    u = xp.where(index >= REAL_PAIRS - 16, u * natural, u)
    v = xp.where(index >= REAL_PAIRS - 32, v * natural, v)
    return u, xp.clip(v, u - 1, u + 1)


def _get_complex_pairs(aspect: Array) -> tuple[Array, Array]:
    u, v = (z.real + 1j * aspect * z.imag for z in map(as_working, _standard_pairs()[2:]))
    return u, v


@functools.cache
def _standard_pairs() -> tuple[np.ndarray, ...]:
    """Pairs with |u|, |v| and |u − v| at most 1: real ones, then ones in the disc."""
    rng = np.random.default_rng(2304)
    corners = np.array([[1, 1, 0, -1, -1, 0, 1], [0, 1, 1, 0, -1, -1, 0]], float)
    around = 6 * (np.arange(REAL_PAIRS) * (5**0.5 - 1) / 2 % 1)
    edge = np.stack([np.interp(around, np.arange(7), row) for row in corners])
    # Errors peak towards the edge of the hexagon, so a third of the points are on it.
    radius = np.where(np.arange(REAL_PAIRS) % 3, np.sin(rng.uniform(0, np.pi / 2, REAL_PAIRS)), 1)
    rim = np.exp(2j * np.pi * (np.arange(COMPLEX_PAIRS) + 0.3) / COMPLEX_PAIRS)
    part = rng.uniform(0.1, 0.9, COMPLEX_PAIRS) * np.exp(1j * rng.uniform(-1, 1, COMPLEX_PAIRS))
    return *(edge * radius), rim, rim * part
