"""The paper's recipe: Adam on every weight of the perceptron network."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from .._common.control_flow import scan
from .._common.kernel import Kernel
from .._common.precision import real_dtype
from ..algebra.tensors import identity_like
from ..algebra.yang_baxter import RMatrix, difference_form
from . import losses, patterns, scalar
from .networks import PerceptronNetwork
from .problem import Limits, Problem, Request, pose
from .solution import Solution, conclude

VALIDATION_PAIRS = 512
# These networks are trained on the real axis, and hold only close to it.
_HEIGHT = 0.1
# Adam ends far above this type's rounding, and runs twice as fast in it.
_TRAINED = np.float32
# A smaller relative fall of the validation loss counts as a plateau.
_LEAST_GAIN = 1e-2

type Loss = Callable[[Any, jax.Array, jax.Array], jax.Array]


@dataclass(frozen=True)
class Adam:
    """Options of the paper's recipe; the defaults are the paper's.

    The network's variable is u/u_max, so the losses see H·u_max; `u_max=1` is the paper's setting.

    Attributes:
        pattern, widths, activation: see `networks.PerceptronNetwork`. By default all entries of
            R are free.
        weights: the weights of the losses.
        extra: the user's own loss, a function from a callable R(u, v) to a real number.
        normalised: whether the Yang-Baxter loss is kept from falling as R shrinks.
        samples: how many pairs (u, v) an epoch runs through, `batch` at a time.
        patience: epochs without a better validation loss before the rate is divided by 10.
        final_rate: training stops early when the rate would fall below this.
    """

    pattern: Any = None
    widths: tuple[int, ...] = (50, 50)
    activation: str = "swish"
    weights: losses.Weights = field(default_factory=losses.Weights)
    extra: losses.Term | None = None
    normalised: bool = False
    epochs: int = 200
    samples: int = 20_000
    batch: int = 16
    learning_rate: float = 1e-3
    final_rate: float = 1e-8
    patience: int = 5

    def __post_init__(self) -> None:
        if self.pattern is not None:
            object.__setattr__(self, "pattern", patterns.as_labels(self.pattern))
        object.__setattr__(self, "widths", self.network(2).widths)
        for name in ("epochs", "samples", "batch", "patience"):
            if not isinstance(getattr(self, name), int) or getattr(self, name) < 1:
                raise ValueError(f"{name} must be a positive int, not {getattr(self, name)!r}.")
        if self.batch > self.samples or not 0 < self.final_rate <= self.learning_rate < np.inf:
            raise ValueError("Adam needs batch ≤ samples and 0 < final_rate ≤ learning_rate.")

    def network(self, d: int) -> PerceptronNetwork:
        pattern = np.ones((d * d, d * d), bool) if self.pattern is None else self.pattern
        return PerceptronNetwork(pattern, self.widths, self.activation)

    def terms(self, R: RMatrix, u: Any, v: Any, H: Any = None) -> dict[str, jax.Array]:
        return losses.terms(
            R, u, v, H, weights=self.weights, extra=self.extra, normalised=self.normalised
        )


def as_r_matrix(network: PerceptronNetwork, params: Any) -> RMatrix:
    return difference_form(functools.partial(network.apply, params))


def draw_pairs(key: jax.Array, count: int) -> jax.Array:
    return jax.random.uniform(key, (count, 2), _TRAINED, -1, 1)


def begin(
    network: PerceptronNetwork, params: Any, key: jax.Array, cold: bool = False
) -> tuple[Any, Any]:
    """The given weights or else random ones, and Adam's state for them."""
    if params is None:
        params = network.init(key, 0.0)
        params = params if cold else network.near_permutation(params)
    params = jax.tree.map(lambda leaf: leaf.astype(_TRAINED), params)
    return params, optax.scale_by_adam().init(params)


def train_epoch(
    loss: Loss, params: Any, moments: Any, rate: jax.Array, pairs: jax.Array, batch: int
) -> tuple[Any, Any]:
    """One pass of Adam through the pairs, in their order."""

    def step(carry: tuple[Any, Any], pairs: jax.Array) -> tuple[tuple[Any, Any], None]:
        params, moments = carry
        update, moments = optax.scale_by_adam().update(jax.grad(loss)(params, *pairs.T), moments)
        return (jax.tree.map(lambda old, step: old - rate * step, params, update), moments), None

    rate = jnp.asarray(rate, _TRAINED)
    batches = pairs[: len(pairs) // batch * batch].reshape(-1, batch, 2)
    return scan(step, (params, moments), batches)[0]


class _State(NamedTuple):
    problem: Problem
    params: Any
    moments: Any
    plateau: Any
    key: jax.Array
    epochs: jax.Array
    history: dict[str, jax.Array]


@dataclass(frozen=True)
class AdamKernel(Kernel):
    options: Adam
    d: int
    cold: bool

    @property
    def rounds(self) -> int:
        return self.options.epochs

    def init(self, member: Request, shared: Limits, key: jax.Array) -> _State:
        problem = pose(member, shared)
        key, weights_key = jax.random.split(key)
        params, moments = begin(self.options.network(self.d), member.start, weights_key, self.cold)
        names = jax.eval_shape(self._terms, problem, params, *draw_pairs(key, 1).T)
        blank = jnp.full(self.options.epochs, jnp.nan, real_dtype())
        history = dict.fromkeys([*names, "learning_rate"], blank)
        plateau, epochs = optax.contrib.reduce_on_plateau().init(params), jnp.zeros((), jnp.int32)
        return _State(problem, params, moments, plateau, key, epochs, history)

    def advance(self, state: _State, shared: Limits) -> _State:
        options, problem = self.options, state.problem
        training_key, validation_key, order_key = jax.random.split(state.key, 3)
        pairs = draw_pairs(training_key, options.samples)
        pairs = jax.random.permutation(jax.random.fold_in(order_key, state.epochs), pairs)
        rate = options.learning_rate * state.plateau.scale

        def loss(params: Any, u: jax.Array, v: jax.Array) -> jax.Array:
            return options.weights.combine(self._terms(problem, params, u, v))

        params, moments = train_epoch(loss, state.params, state.moments, rate, pairs, options.batch)
        values = self._terms(problem, params, *draw_pairs(validation_key, VALIDATION_PAIRS).T)
        watched = values.get("yang_baxter", options.weights.combine(values))
        plateau = self._update_plateau(state.plateau, watched)
        values["learning_rate"] = rate
        history = {name: state.history[name].at[state.epochs].set(values[name]) for name in values}
        return _State(problem, params, moments, plateau, state.key, state.epochs + 1, history)

    def done(self, state: _State) -> jax.Array:
        options = self.options
        annealed = options.learning_rate * state.plateau.scale < 0.99 * options.final_rate
        return annealed | (state.epochs >= options.epochs) | ~state.problem.valid

    def finish(self, state: _State, shared: Limits) -> Solution:
        holomorphic = self.options.activation not in ("elu", "relu")
        height = state.problem.aspect * (_HEIGHT if holomorphic else 0)
        network = self.options.network(self.d)
        return conclude(network, state.params, state.problem, height, state.epochs, state.history)

    def _update_plateau(self, plateau: Any, loss: jax.Array) -> Any:
        """optax's own update has a conditional that fails the type check of `jax.shard_map`."""
        improved = loss < (1 - _LEAST_GAIN) * plateau.best_value
        count = jnp.where(improved, 0, plateau.plateau_count + 1)
        reduces = count == self.options.patience
        return plateau._replace(
            best_value=jnp.where(improved, loss.astype(_TRAINED), plateau.best_value),
            plateau_count=jnp.where(reduces, 0, count),
            scale=jnp.where(reduces, 0.1 * plateau.scale, plateau.scale),
        )

    def _terms(self, problem: Problem, params: Any, u: Any, v: Any) -> dict[str, jax.Array]:
        H = problem.H * problem.u_max
        H = H - scalar.unlearned_shift(H) * identity_like(H)
        R = as_r_matrix(self.options.network(self.d), params)
        return self.options.terms(R, u, v, H.astype(np.complex64))
