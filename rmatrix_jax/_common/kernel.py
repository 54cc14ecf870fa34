"""A job for one element of a batch, and how one device works through many elements."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from .control_flow import cond, fori_loop, while_loop
from .placement import Tree


@dataclass(frozen=True)
class Kernel:
    """Pure functions of one element, over array state. Subclasses' fields are static options.

    A job of a single step defines `init` alone, which then returns the result.
    """

    def init(self, member: Tree, shared: Tree, key: jax.Array) -> Tree:
        raise NotImplementedError

    def advance(self, state: Tree, shared: Tree) -> Tree:
        """Take a bounded number of steps."""
        return state

    def done(self, state: Tree) -> jax.Array:
        return jnp.asarray(True)

    def finish(self, state: Tree, shared: Tree) -> Tree:
        return state

    def identify_shared(self, shared: Tree) -> Tree:
        """The part of `shared` that a checkpoint must match."""
        return shared

    @property
    def rounds(self) -> int | None:
        """The most calls of `advance`, for jobs so long that the host should see each call.

        The driver then shows progress and writes checkpoints within an element's run.
        """
        return None

    @property
    def few_inputs(self) -> bool:
        """Whether an input is a few real scalars, nothing is shared, and there is a single step.

        Derivatives then come from each element's forward Jacobian, which is a batched job itself.
        """
        return False

    @property
    def broadcasts(self) -> bool:
        """Whether `init` is the single step, ignores its key, and takes leading axes itself.

        It can then keep those axes last, where they vectorise; `vmap` puts them first.
        """
        return False

    @property
    def iterates(self) -> bool:
        return type(self).advance is not Kernel.advance


def count_rows(rows: Tree) -> int:
    return len(jax.tree.leaves(rows)[0])


def start_one(kernel: Kernel, element: Tree, index: Any, shared: Tree, seed: Any) -> Tree:
    # Raw keys are plain arrays, so states that hold them can be saved.
    return kernel.init(element, shared, jax.random.fold_in(jax.random.PRNGKey(seed), index))


def advance_unless_done(kernel: Kernel, state: Tree, shared: Tree) -> Tree:
    return cond(kernel.done(state), lambda: state, lambda: kernel.advance(state, shared))


def run_one(kernel: Kernel, element: Tree, index: Any, shared: Tree, seed: Any) -> Tree:
    state = start_one(kernel, element, index, shared, seed)
    if kernel.iterates:
        state = while_loop(
            lambda state: ~kernel.done(state), lambda state: kernel.advance(state, shared), state
        )
    return kernel.finish(state, shared)


def run_many(kernel: Kernel, vmap_size: int, rows: Tree, count: Any, common: Tree) -> Tree:
    """Run the first `count` rows (input, index), `vmap_size` at a time. Later results are padding.

    `common` is (shared, seed).
    """
    if kernel.broadcasts and vmap_size > 1:
        key = jax.random.PRNGKey(0)
        return map_groups(
            lambda group: kernel.init(group, common[0], key), rows[0], vmap_size, count
        )
    if not kernel.iterates or vmap_size == 1 or vmap_size >= count_rows(rows):
        return map_rows(lambda row: run_one(kernel, *row, *common), rows, vmap_size, count)
    states = start_rows(kernel, vmap_size, rows, count, common)
    states = _advance_regrouping(kernel, vmap_size, states, count, common[0])
    return finish_rows(kernel, vmap_size, states, count, common)


def start_rows(kernel: Kernel, vmap_size: int, rows: Tree, count: Any, common: Tree) -> Tree:
    return map_rows(lambda row: start_one(kernel, *row, *common), rows, vmap_size, count)


def finish_rows(kernel: Kernel, vmap_size: int, rows: Tree, count: Any, common: Tree) -> Tree:
    return map_rows(lambda state: kernel.finish(state, common[0]), rows, vmap_size, count)


def map_rows(function: Callable[[Tree], Tree], rows: Tree, vmap_size: int, count: Any) -> Tree:
    """Map over the first `count` rows. `count` may be traced, so padding costs no time."""

    def map_group(group: Tree) -> Tree:
        if count_rows(group) != 1:
            return jax.vmap(function)(group)
        result = function(jax.tree.map(lambda leaf: leaf[0], group))
        return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], result)

    return map_groups(map_group, rows, vmap_size, count)


def map_groups(function: Callable[[Tree], Tree], rows: Tree, max_size: int, count: Any) -> Tree:
    """Apply a function of at most `max_size` rows to the first `count` rows."""
    row_count, size = count_rows(rows), min(max_size, count_rows(rows))
    if isinstance(count, int):
        if size == row_count:
            return function(rows)
        size = -(-count // -(-count // size))  # Equal groups repeat the fewest rows.
    # Jitted so that finding the output's shapes and the loop share one trace.
    function = jax.jit(function)

    def run_group(start: Any) -> Tree:
        return function(jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, size), rows))

    def store_group(number: Any, results: Tree) -> Tree:
        start = number * size  # Slices clamp, so a ragged last group overlaps the one before.
        return jax.tree.map(
            lambda whole, part: jax.lax.dynamic_update_slice_in_dim(whole, part, start, 0),
            results,
            run_group(start),
        )

    shapes = jax.eval_shape(lambda: run_group(0))
    zeros = jax.tree.map(lambda leaf: jnp.zeros((row_count, *leaf.shape[1:]), leaf.dtype), shapes)
    return fori_loop(0, (count + size - 1) // size, store_group, zeros)


def find_active_indices(active_mask: jax.Array, size: int) -> jax.Array:
    """The first `size` indices where the mask is true, padded with one that is out of range."""
    return jnp.nonzero(active_mask, size=size, fill_value=len(active_mask))[0].astype(jnp.int32)


def gather_rows(rows: Tree, indices: jax.Array) -> Tree:
    """The rows at `indices`. An index that is out of range gives the first index's row."""
    sources = jnp.where(indices < count_rows(rows), indices, indices[0])
    return jax.tree.map(lambda leaf: leaf.at[sources].get(mode="clip"), rows)


def scatter_rows(rows: Tree, indices: jax.Array, updates: Tree) -> Tree:
    """Replace the rows at `indices`, except where an index is out of range."""
    return jax.tree.map(lambda old, new: old.at[indices].set(new, mode="drop"), rows, updates)


def _advance_regrouping(
    kernel: Kernel, vmap_size: int, states: Tree, count: Any, shared: Tree
) -> Tree:
    """Select unfinished elements anew for every step, so that a slow one delays no other."""

    def advance_group(carry: tuple[Tree, jax.Array]) -> tuple[Tree, jax.Array]:
        states, active_mask = carry
        indices = find_active_indices(active_mask, vmap_size)
        group = jax.vmap(lambda state: kernel.advance(state, shared))(gather_rows(states, indices))
        return scatter_rows(carry, indices, (group, ~jax.vmap(kernel.done)(group)))

    active_mask = ~jax.vmap(kernel.done)(states) & (jnp.arange(count_rows(states)) < count)
    return while_loop(lambda carry: carry[1].any(), advance_group, (states, active_mask))[0]
