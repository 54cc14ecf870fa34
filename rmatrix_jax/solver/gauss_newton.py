"""The default method: Levenberg-Marquardt on the spectral network's output layer."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._common.control_flow import cond
from .._common.kernel import Kernel
from .._common.least_squares import linearisation
from .._common.linear_algebra import contract
from .._common.precision import by_precision, complex_dtype, epsilon
from ..algebra.tensors import dagger, site_dimension, squared_norm
from ..algebra.yang_baxter import braided_error, braided_sides
from . import chebyshev_fit, spectral
from .networks import SpectralNetwork
from .problem import Limits, Problem, Request, pose
from .solution import Solution, conclude
from .spectral import Layer
from .verification import Status
from .warm_start import clean_layer

# A step solves dense normal equations in this many complex weights at most.
MAX_UNKNOWNS = 5200
_STEPS_WITHOUT_GAIN = 8


@dataclass(frozen=True)
class GaussNewton:
    """Options of the default method.

    Attributes:
        features: the network's degree in u. By default 28 on the default interval, and 64 where
            `u_max` is given; in 32 bits, 16 and 32. A longer interval needs more.
        steps: the most Levenberg-Marquardt steps.
    """

    features: int | None = None
    steps: int = 40

    def __post_init__(self) -> None:
        if self.features is not None and self.features not in range(4, 257):
            raise ValueError(f"features must be a whole number from 4 to 256, not {self.features}.")
        if self.steps not in range(10_001):
            raise ValueError(f"steps must be a whole number from 0 to 10000, not {self.steps}.")

    def degree(self, default_interval: bool) -> int:
        usual = by_precision(28, 16) if default_interval else by_precision(64, 32)
        return int(self.features or usual)


class _State(NamedTuple):
    problem: Problem
    layer: Layer
    loss: jax.Array
    best: Layer
    history: jax.Array
    damping: jax.Array
    steps: jax.Array
    last_gain: jax.Array
    finished: jax.Array


@dataclass(frozen=True)
class GaussNewtonKernel(Kernel):
    """Train from the request's weights, or from zero if it has none."""

    degree: int
    steps: int
    is_fallback: bool  # whether the weights are a warm start, which is kept if it is good enough

    def init(self, member: Request, shared: Limits, key: jax.Array) -> _State:
        problem = pose(member, shared)
        if member.start is None:
            weights = jnp.zeros((self.degree - 1, *problem.H.shape), complex_dtype())
            layer = Layer(weights, jnp.zeros((), complex_dtype()))
        else:
            layer = Layer.from_params(member.start)
        loss = _loss(self._factors(layer, problem)[0])
        history = jnp.full(self.steps + 1, jnp.nan, loss.dtype).at[0].set(loss)
        active = (
            _can_improve(loss, problem.tolerance) if self.is_fallback else loss > 100 * epsilon()
        )
        finished = ~active | (self.steps == 0)
        zero = jnp.zeros((), jnp.int32)
        return _State(
            problem, layer, loss, layer, history, jnp.ones_like(loss), zero, zero, finished
        )

    def advance(self, state: _State, shared: Limits) -> _State:
        problem, layer, loss = state.problem, state.layer, state.loss
        # Steps creep where only a new scalar factor would help, and that one is found directly.
        creeps = (state.last_gain < state.steps) & (state.steps % 2 == 0) & (loss < 0.05)
        layer = cond(creeps, lambda: self._rescaled(layer, problem, loss), lambda: layer)
        damping = jnp.where(creeps, 1, state.damping)

        factors, psi = self._factors(layer, problem)
        loss = _loss(factors)
        trial = layer._replace(weights=layer.weights - _step(factors, psi, damping * loss**2))
        trial_loss = _loss(self._factors(trial, problem)[0])
        better = trial_loss < loss
        layer, loss = _choose(better, (trial, trial_loss), (layer, loss))

        steps, record = state.steps + 1, jnp.nanmin(state.history)
        last_gain = jnp.where(loss < 0.3 * record, steps, state.last_gain)
        finished = (loss <= 100 * epsilon()) | (steps >= self.steps)
        finished |= steps - last_gain >= jnp.where(record < 0.05, 1, 3) * _STEPS_WITHOUT_GAIN
        best = _choose(loss < record, layer, state.best)
        history = state.history.at[steps].set(loss)
        damping = jnp.where(better, damping / 4, damping * 8)
        return _State(problem, layer, loss, best, history, damping, steps, last_gain, finished)

    def done(self, state: _State) -> jax.Array:
        return state.finished

    def finish(self, state: _State, shared: Limits) -> Solution:
        network, problem = SpectralNetwork(self.degree), state.problem
        params, history = clean_layer(state.best, problem).to_params(), state.history
        solution = conclude(network, params, problem, problem.aspect, state.steps, {})
        # Without steps, the verified error stands for the training loss, as after a warm start.
        first = jnp.where(state.steps == 0, solution.error, history[0])
        return replace(solution, history={"yang_baxter": history.at[0].set(first)})

    def _factors(self, layer: Layer, problem: Problem) -> tuple[jax.Array, jax.Array]:
        """Ř(u − v), Ř(u) and Ř(v) on the training pairs, and their features.

        The residual is holomorphic, so it is largest with u on the ellipse.
        """
        u = chebyshev_fit.compute_nodes(self.degree, problem.aspect)
        share = (0.25 + 0.25 * (np.arange(len(u)) * 0.618 % 1)).astype(problem.aspect.dtype)
        x = jnp.stack([u - share * u, u, share * u], axis=1).ravel()
        psi = spectral.features(x, problem.aspect, self.degree)
        values = spectral.braided(layer, problem.slope, x, psi)
        return values.reshape(len(u), 3, *values.shape[1:]), psi.reshape(len(u), 3, -1)

    def _rescaled(self, layer: Layer, problem: Problem, noise: jax.Array) -> Layer:
        x = chebyshev_fit.compute_nodes(self.degree, problem.aspect)
        psi = spectral.features(x, problem.aspect, self.degree)
        values = spectral.braided(layer, problem.slope, x, psi)
        return chebyshev_fit.fit_layer(values, problem.aspect, self.degree, noise)


def select_for_training(solution: Solution) -> Any:
    """Where to train on from a warm start."""
    passes = (solution.status != Status.FAILS_RESHETIKHIN) & (solution.status != Status.BAD_INPUT)
    return passes & _can_improve(solution.error, solution.tolerance)


def _can_improve(error: Any, tolerance: Any) -> Any:
    """Well below the tolerance there is nothing to gain; far above it, features are too few."""
    return (error > tolerance / 20) & (error < 1e3 * tolerance)


def _choose(condition: jax.Array, chosen: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda yes, no: jnp.where(condition, yes, no), chosen, otherwise)


def _loss(factors: jax.Array) -> jax.Array:
    return jnp.sqrt(jnp.mean(braided_error(*factors.swapaxes(0, 1)) ** 2))


def _step(factors: jax.Array, psi: jax.Array, damping: jax.Array) -> jax.Array:
    """The damped Gauss-Newton step, from each pair's block of the normal equations."""
    pairs, _, terms = psi.shape
    entries = factors[0, 0].size
    blocks, gradients = jax.lax.map(
        _pair_equations, factors, batch_size=pairs if entries == 16 else 4
    )
    products = psi.conj()[:, :, None, :, None] * psi[:, None, :, None, :]
    blocks = blocks.reshape(pairs, 3, entries, 3, entries)
    normal = contract("pfagb,pfgkl->kalb", blocks, products).reshape(terms * entries, -1)
    gradient = jnp.einsum("pfk,pfa->ka", psi.conj(), gradients.reshape(pairs, 3, entries))
    # Damping the high degrees more steers towards a scalar factor without poles.
    profile = np.geomspace(1, 1e4, terms, dtype=damping.dtype).repeat(entries)
    ridge = pairs * damping * profile + 64 * epsilon() * normal.diagonal().real.max()
    triangle = jnp.linalg.cholesky(normal + jnp.diag(ridge))
    step = jax.scipy.linalg.cho_solve((triangle, True), gradient.ravel())
    return step.reshape(terms, *factors.shape[2:])


def _pair_equations(factors: jax.Array) -> tuple[jax.Array, jax.Array]:
    """J†J and J†r for one pair's relative residual r, as a function of its three factors."""
    d = site_dimension(factors)
    scales = d * jax.lax.rsqrt(squared_norm(factors))[:, None, None]
    unit = factors * scales

    def compute_residual(x: jax.Array) -> jax.Array:
        return jnp.subtract(*braided_sides(*x.reshape(unit.shape))).ravel()

    residual, jacobian = linearisation(compute_residual)(unit.ravel())
    jacobian = jacobian.reshape(-1, *unit.shape)
    # Shrinking a factor does not lower a relative residual.
    jacobian -= residual[:, None, None, None] * unit.conj()[None] / d**2
    jacobian = (jacobian * scales[None]).reshape(len(residual), -1)
    return dagger(jacobian) @ jacobian, dagger(jacobian) @ residual
