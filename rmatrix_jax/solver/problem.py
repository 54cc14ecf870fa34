"""One Hamiltonian as every training method sees it: its scales, tolerance and test result."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..algebra import reshetikhin
from ..algebra.tensors import traceless
from . import spectral


class Request(NamedTuple):
    """A member of the batch. None stands for the default interval and the method's own start."""

    H: Any
    u_max: Any
    start: Any


class Limits(NamedTuple):
    """What the whole batch is judged by."""

    error: Any
    residual: Any  # in Reshetikhin's test
    rounding: Any  # of the input
    widens: Any  # whether a large shift's rounding may raise `error`


class Problem(NamedTuple):
    H: jax.Array
    u_max: jax.Array
    reach: jax.Array  # 1/‖H‖
    aspect: Any
    valid: jax.Array
    residual: jax.Array
    passes: jax.Array
    tolerance: jax.Array

    @property
    def slope(self) -> jax.Array:
        """The traceless part of H in units of 1/u_max."""
        return traceless(self.H) * self.u_max


def pose(request: Request, limits: Limits) -> Problem:
    # Under jit, bad input cannot raise. It is replaced, so that it delays and spoils nothing.
    valid = jnp.isfinite(request.H).all()
    given = jnp.where(valid, request.H, 0)
    H = reshetikhin.without_noise(given, limits.rounding)
    reach = spectral.natural_reach(H)
    u_max = reach if request.u_max is None else request.u_max
    valid &= (u_max > 0) & jnp.isfinite(u_max)
    u_max = jnp.where(valid, u_max, reach)
    residual = reshetikhin.residual(given, limits.rounding)
    allowed = reshetikhin.tolerance(given, limits.residual, limits.rounding)
    tolerance = jnp.maximum(limits.error, 3 * allowed * limits.widens)
    # As a constant, the default makes the features constants too.
    disc = np.ones((), reach.dtype)
    aspect = disc if request.u_max is None else spectral.ellipse_aspect(reach, u_max)
    return Problem(
        H, u_max, reach, aspect, valid, residual, valid & (residual <= allowed), tolerance
    )
