"""The spectral network's weights from Sutherland's series, with no training."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._common.kernel import Kernel
from .._common.linear_algebra import multiply_matrices
from .._common.precision import by_precision, epsilon
from ..algebra.sutherland import taylor_coefficients
from ..algebra.tensors import mean_eigenvalue, site_dimension
from . import chebyshev_fit, pade, spectral
from .argument_doubling import double_argument
from .networks import SpectralNetwork
from .problem import Limits, Problem, Request, pose
from .solution import Solution, conclude
from .spectral import Layer

MAX_DOUBLING_COUNT = 12
# The polynomial is exact out to this share of the series' radius of convergence,
PADE_REACH = 0.6
# which counts as at most this many times 1/‖H‖: further out, the terms of the sum cancel.
MAX_RADIUS = 6.0


def get_disc_orders() -> pade.Orders:
    """Enough for |u| ≤ 1/‖H‖, since the series converges out to about π/2 times that or beyond."""
    return by_precision(pade.Orders(33, 28, 8), pade.Orders(21, 16, 4))


def get_ellipse_orders() -> pade.Orders:
    return by_precision(pade.Orders(41, 34, 16), pade.Orders(21, 16, 6))


@dataclass(frozen=True)
class DiscKernel(Kernel):
    """On the default interval the features are powers, so the polynomial is already the layer."""

    degree: int
    history_length: int

    def init(self, member: Request, shared: Limits, key: jax.Array) -> Solution:
        problem, orders = pose(member, shared), get_disc_orders()
        polynomial = pade.cancel_poles(taylor_coefficients(problem.slope, orders.series), orders)
        weights = jnp.pad(polynomial[2:], ((0, self.degree - orders.polynomial), (0, 0), (0, 0)))
        layer = Layer(weights, mean_eigenvalue(polynomial[1]))
        return build_untrained_solution(layer, problem, self.history_length)


class _Samples(NamedTuple):
    problem: Problem
    values: jax.Array  # Ř at the nodes over 2**doubling_count, with shape (d, d, d, d, nodes)
    doubling_count: jax.Array


@dataclass(frozen=True)
class EllipseKernel(Kernel):
    """Sample the polynomial, double the argument until it is on the ellipse, and fit the layer."""

    degree: int
    history_length: int

    def init(self, member: Request, shared: Limits, key: jax.Array) -> _Samples:
        problem, orders = pose(member, shared), get_ellipse_orders()
        length, d = problem.u_max / problem.reach, site_dimension(problem.H)
        series = taylor_coefficients(problem.slope / length, orders.series)
        # The last two terms, as an even or odd series may lack one, give the radius.
        tail = jnp.abs(series[-2:]).max() ** (1 / (orders.series - 2))
        reach = PADE_REACH / jnp.maximum(tail, 1 / MAX_RADIUS)
        doubling_count = jnp.clip(jnp.ceil(jnp.log2(length / reach)), 0, MAX_DOUBLING_COUNT)
        radius = jnp.minimum(length / 2**doubling_count, reach)
        scales = radius ** np.arange(orders.series, dtype=radius.dtype)
        polynomial = pade.cancel_poles(series * scales[:, None, None], orders)
        nodes = chebyshev_fit.compute_nodes(self.degree, problem.aspect)
        # For a real H, the values at the other nodes are the conjugates of these.
        nodes = nodes[: len(nodes) // 2] if np.isrealobj(problem.H) else nodes
        powers = spectral.polynomials(nodes, np.ones((), radius.dtype), orders.polynomial)
        values = multiply_matrices(polynomial.reshape(len(polynomial), -1).T, powers.T)
        return _Samples(problem, values.reshape(d, d, d, d, -1), doubling_count.astype(np.int32))

    def advance(self, state: _Samples, shared: Limits) -> _Samples:
        return _Samples(state.problem, double_argument(state.values), state.doubling_count - 1)

    def done(self, state: _Samples) -> jax.Array:
        return state.doubling_count <= 0

    def finish(self, state: _Samples, shared: Limits) -> Solution:
        problem = state.problem
        values = jnp.moveaxis(state.values.reshape(*problem.H.shape, -1), -1, 0)
        if np.isrealobj(problem.H):
            values = jnp.concatenate([values, values[::-1].conj()])
        noise = jnp.maximum(shared.rounding, problem.residual)
        layer = chebyshev_fit.fit_layer(values, problem.aspect, self.degree, noise)
        return build_untrained_solution(clean_layer(layer, problem), problem, self.history_length)


def clean_layer(layer: Layer, problem: Problem) -> Layer:
    """Remove what rounding adds: phases for a real H, and traces in entries that must vanish."""
    real = ~problem.H.imag.any()
    layer = jax.tree.map(lambda z: jnp.where(real, z.real, z), layer)
    return jax.tree.map(lambda z: jnp.where(abs(z) < epsilon() ** 2, 0, z), layer)


def build_untrained_solution(layer: Layer, problem: Problem, history_length: int) -> Solution:
    network, steps = SpectralNetwork(len(layer.weights) + 1), jnp.zeros((), jnp.int32)
    solution = conclude(network, layer.to_params(), problem, problem.aspect, steps, {})
    # There is no training loss, and the verified error stands for it.
    solution.history["yang_baxter"] = jnp.where(np.arange(history_length), np.nan, solution.error)
    return solution
