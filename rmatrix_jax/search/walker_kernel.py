"""One walker of the paper's explorer: a network whose Hamiltonian is free to move."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from .._common import least_squares
from .._common.kernel import Kernel
from .._common.precision import by_precision, real_dtype
from ..algebra import reshetikhin
from ..algebra.tensors import Array, mean_eigenvalue, site_dimension, squared_norm, traceless
from ..solver import losses
from ..solver.adam import VALIDATION_PAIRS, Adam, as_r_matrix, begin, draw_pairs, train_epoch

Constraint = Callable[[Array], Array]


class Landscape(NamedTuple):
    """What all walkers share, in units where the network's interval is [−1, 1]."""

    basis: Array  # orthonormal over the reals
    centre: Array
    size: Array  # the norm at which H's traceless part is held, so that H is never trivial
    unit: Array  # the user's H over this one
    known: Array
    params: Any  # None for random weights


class _State(NamedTuple):
    params: Any
    moments: Any
    key: jax.Array
    epoch: jax.Array
    goal: jax.Array
    learned: jax.Array
    history: jax.Array


def _coordinates(H: Array, basis: Array) -> Array:
    return jnp.tensordot(basis.conj(), H, 2).real


def _size(H: Array) -> Array:
    return jnp.sqrt(squared_norm(traceless(H)) + 1e-30)


@dataclass(frozen=True)
class WalkerKernel(Kernel):
    """Each model takes `push` epochs that move H, and then `options.epochs` with H left free.

    The first push attracts H to a random point at distance `kick` from the centre. Later pushes
    repel it from the models found so far.
    """

    options: Adam
    models: int
    push: int
    kick: float
    sigma: float
    constraint: Constraint | None
    holds_shift: bool

    @property
    def period(self) -> int:
        return self.push + self.options.epochs

    @property
    def rounds(self) -> int:
        return self.models * self.period

    def identify_shared(self, shared: Landscape) -> Landscape:
        # Trained weights follow from the rest, but their rounding differs between devices.
        return shared._replace(params=None)

    def init(self, member: Any, shared: Landscape, key: jax.Array) -> _State:
        key, weights_key, kick_key = jax.random.split(key, 3)
        network = self.options.network(site_dimension(shared.centre))
        params, moments = begin(network, shared.params, weights_key)
        noise = jax.random.normal(kick_key, shared.basis.shape[:1], real_dtype())
        direction = jnp.tensordot(noise, shared.basis, 1)
        direction = traceless(direction) if self.holds_shift else direction
        goal = shared.centre + self.kick * shared.size * direction / _size(direction)
        learned = jnp.broadcast_to(shared.centre, (self.models, *goal.shape))
        history = jnp.full(self.rounds, jnp.nan, real_dtype())
        epoch = jnp.zeros((), jnp.int32)
        return _State(params, moments, key, epoch, goal, learned, history)

    def advance(self, state: _State, shared: Landscape) -> _State:
        options = self.options
        network = options.network(site_dimension(shared.centre))
        model, phase = jnp.divmod(state.epoch, self.period)
        pushing, first = phase < self.push, model == 0
        avoided = jnp.concatenate([shared.known, state.learned])

        def loss(params: Any, u: jax.Array, v: jax.Array) -> jax.Array:
            R = as_r_matrix(network, params)
            tangent = losses.linearised(R)
            moves = jnp.where(first, losses.hamiltonian(tangent, state.goal), 0)
            moves += self.sigma * losses.repulsion(tangent, avoided, self.sigma * shared.size)
            held = {"hamiltonian": self._restrictions(losses.hamiltonian_of(tangent), shared)}
            return options.weights.combine(options.terms(R, u, v) | held) + pushing * moves

        progress = jnp.maximum(phase + 1 - self.push, 0) / options.epochs
        rate = options.learning_rate * (options.final_rate / options.learning_rate) ** progress
        pairs = draw_pairs(jax.random.fold_in(state.key, state.epoch), options.samples)
        params, moments = train_epoch(loss, state.params, state.moments, rate, pairs, options.batch)
        R = as_r_matrix(network, params)
        # Models not yet found stand at the latest one, so they add no other point to avoid.
        later = (jnp.arange(self.models) >= model) & (phase == self.period - 1)
        learned = jnp.where(later[:, None, None], losses.hamiltonian_of(R)[None], state.learned)
        validation = losses.yang_baxter(
            R, *draw_pairs(state.key, VALIDATION_PAIRS).T, normalised=True
        )
        history = state.history.at[state.epoch].set(validation)
        return _State(params, moments, state.key, state.epoch + 1, state.goal, learned, history)

    def done(self, state: _State) -> jax.Array:
        return state.epoch >= self.rounds

    def finish(self, state: _State, shared: Landscape) -> tuple[Array, Array]:
        return state.learned, state.history

    def _restrictions(self, H: Array, shared: Landscape) -> jax.Array:
        """The loss that takes the place of a target Hamiltonian's."""
        inside = jnp.tensordot(_coordinates(H, shared.basis), shared.basis, 1)
        broken = jnp.abs(H - inside).sum() + jnp.abs(_size(H) - shared.size)
        if self.holds_shift:
            broken += jnp.abs(mean_eigenvalue(H - shared.centre))
        if self.constraint is not None:
            broken += jnp.abs(self.constraint(H * shared.unit)).sum()
        return broken


@dataclass(frozen=True)
class PolishKernel(Kernel):
    """From a learned H to a nearby exact one, and how far that breaks any condition."""

    constraint: Constraint | None

    def init(self, member: Array, shared: Landscape, key: jax.Array) -> tuple[Array, Array]:
        def residual(x: Array) -> Array:
            H = jnp.tensordot(x, shared.basis, 1)
            parts = [reshetikhin.obstruction(traceless(H) / _size(H)).ravel()]
            if self.constraint is not None:
                parts.append(jnp.ravel(self.constraint(H * shared.unit)))
            joined = jnp.concatenate(parts)
            return jnp.concatenate([joined.real, joined.imag])

        start = _coordinates(member, shared.basis)
        fit = least_squares.minimise(residual, start, tolerance=by_precision(1e-15, 3e-7))
        H = jnp.tensordot(fit.x, shared.basis, 1)
        return H, jnp.where(_size(H) > 0.1 * shared.size, fit.norm, jnp.inf)
