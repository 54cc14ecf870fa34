"""Derivatives by the band, also where the formulas have kinks."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from spinfs.backends.fermions.band import Band


def differentiable(function: Callable[[Band], Any]) -> Callable[[Band], Any]:
    """Take the derivatives of `function` just beside its kinks."""
    wrapped = jax.custom_jvp(function)

    @wrapped.defjvp
    def _(primals: tuple[Band], tangents: tuple[Band]) -> tuple[Any, Any]:
        (band,) = primals
        # The formulas have kinks at γ = k = 0 and |h| = |J| that the results lack: step off them.
        step = float(jnp.finfo(band.h.dtype).eps) ** 0.5
        critical = jnp.isinf(band.beta) & (abs(abs(band.h) - abs(band.hopping)) < step / 4)
        nearby = band._replace(
            gamma=band.gamma + jnp.where(band.pairing_squared == 0, step, 0),
            h=band.h * jnp.where(critical, 1 + step, 1),
        )
        return wrapped(band), jax.jvp(function, (nearby,), tangents)[1]

    return wrapped
