"""Levenberg-Marquardt for small real or holomorphic systems, as ``init`` and ``step``.

The functions are pure and handle one problem, so that ``jit`` and ``vmap`` apply to them.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_factor, cho_solve

from .control_flow import mark_varying, while_loop

Residual = Callable[[Array], Array]
Linearisation = Callable[[Array], tuple[Array, Array]]


class Fit(NamedTuple):
    """The best point so far, with the residual and the Jacobian there."""

    x: Array
    residual: Array
    jacobian: Array
    damping: Array
    steps: Array
    rejections: Array
    """Steps in a row that did not lower the residual."""

    @property
    def norm(self) -> Array:
        return jnp.linalg.norm(self.residual, axis=-1)


def linearisation(residual: Residual) -> Linearisation:
    """Pair a flat residual, holomorphic if its argument is complex, with its Jacobian."""

    def linearise(x: Array) -> tuple[Array, Array]:
        x, directions = mark_varying((x, jnp.eye(x.size, dtype=x.dtype)))
        value, derivative = jax.linearize(residual, x)
        return value, jax.vmap(derivative, out_axes=1)(directions)

    return linearise


def init(linearise: Linearisation, x: Array, damping: float = 1.0) -> Fit:
    """Start a fit at ``x``."""
    residual, jacobian = linearise(x)
    zero = jnp.zeros((), jnp.int32)
    return Fit(x, residual, jacobian, jnp.asarray(damping, x.real.dtype), zero, zero)


def damped_solve(jacobian: Array, gradient: Array, damping: Array) -> Array:
    """Solve (JᴴJ + damping) step = gradient, with enough damping to outweigh rounding."""
    normal = jacobian.conj().T @ jacobian
    precision = jnp.finfo(normal.dtype)
    floor = 4 * precision.eps * jnp.trace(normal).real + precision.tiny
    damped = normal + (damping + floor) * jnp.eye(len(normal), dtype=normal.dtype)
    return cho_solve(cho_factor(damped, lower=True), gradient)


def step(linearise: Linearisation, fit: Fit, retract: Residual = lambda x: x) -> Fit:
    """Try one step, and keep it if the residual falls.

    The damping is proportional to the residual's norm. Convergence is then fast also where the
    solutions are not isolated, and the path stays close to steepest descent, so that it ends on a
    solution near the start. ``retract`` maps the trial point back onto a constraint.
    """
    gradient = fit.jacobian.conj().T @ fit.residual
    x = retract(fit.x - damped_solve(fit.jacobian, gradient, fit.damping * fit.norm))
    steps = fit.steps + 1
    accepted = Fit(x, *linearise(x), fit.damping / 2, steps, jnp.zeros_like(steps))
    rejected = fit._replace(damping=fit.damping * 4, steps=steps, rejections=fit.rejections + 1)
    better = accepted.norm < fit.norm
    return jax.tree.map(lambda new, old: jnp.where(better, new, old), accepted, rejected)


def finished(fit: Fit, tolerance: float, max_steps: int) -> Array:
    """Whether the fit has converged, stalled or used up its steps."""
    return ~(fit.norm > tolerance) | (fit.steps >= max_steps) | (fit.rejections >= 10)


def minimise(
    residual: Residual, x: Array, *, tolerance: float, max_steps: int = 100, damping: float = 1.0
) -> Fit:
    """Lower the norm of ``residual`` from ``x`` until it is below ``tolerance`` or stalls.

    >>> fit = minimise(lambda x: x**2 - 2, jnp.ones(1), tolerance=1e-6)
    >>> round(float(fit.x[0]), 4)
    1.4142
    """
    linearise = linearisation(residual)
    return while_loop(
        lambda fit: ~finished(fit, tolerance, max_steps),
        lambda fit: step(linearise, fit),
        init(linearise, x, damping),
    )
