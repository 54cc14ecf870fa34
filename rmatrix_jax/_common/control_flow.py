"""JAX's loops and conditional, in a form that also passes the type check of `jax.shard_map`.

There a constant initial state is typed as equal on all devices, but the next state is not, and JAX
refuses the loop. Kernels use these functions, which type every state as varying. The driver
undoes that for its results. Code outside a kernel must not use them: its gradients would be summed
over mesh axes that its inputs do not vary along.
"""

from collections.abc import Callable
from typing import Any

import jax


def get_varying_axes(tree: Any) -> set[Any]:
    """The axes of an enclosing `shard_map` along which any leaf can differ between devices."""
    return {*jax.typeof(leaf).manual_axis_type.varying for leaf in jax.tree.leaves(tree)}


def mark_varying[Tree](tree: Tree) -> Tree:
    """The same values, typed as varying along all axes of an enclosing `shard_map`."""
    manual_axes = jax.sharding.get_abstract_mesh().manual_axes

    def mark_leaf(leaf: Any) -> Any:
        axes = tuple(axis for axis in manual_axes if axis not in get_varying_axes(leaf))
        return jax.lax.pcast(leaf, axes, to="varying")

    return jax.tree.map(mark_leaf, tree) if manual_axes else tree


def while_loop[State](
    condition: Callable[[State], Any], body: Callable[[State], State], state: State
) -> State:
    return jax.lax.while_loop(condition, lambda each: mark_varying(body(each)), mark_varying(state))


def fori_loop[State](
    start: Any, stop: Any, body: Callable[[Any, State], State], state: State
) -> State:
    return jax.lax.fori_loop(
        start, stop, lambda index, each: mark_varying(body(index, each)), mark_varying(state)
    )


def scan[State](
    body: Callable[[State, Any], tuple[State, Any]],
    state: State,
    inputs: Any = None,
    **options: Any,
) -> tuple[State, Any]:
    return jax.lax.scan(
        lambda *each: mark_varying(body(*each)), mark_varying(state), inputs, **options
    )


def cond[Tree](predicate: Any, if_true: Callable[[], Tree], if_false: Callable[[], Tree]) -> Tree:
    return jax.lax.cond(
        predicate, lambda: mark_varying(if_true()), lambda: mark_varying(if_false())
    )
