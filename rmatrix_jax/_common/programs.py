"""The compiled programs that run a kernel, or one stage of it, on one chunk."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from .kernel import (
    Kernel,
    advance_unless_done,
    count_rows,
    map_rows,
)
from .layout import Layout
from .placement import Tree
from .precision import as_working, full_precision

# Takes the kernel, the vmap size, the rows, the number of them that count, and (shared, seed).
type Stage = Callable[[Kernel, int, Tree, Any, Tree], Tree]


def advance_rows(kernel: Kernel, vmap_size: int, rows: Tree, count: Any, common: Tree) -> Tree:
    """The next states, and how many of them are not done."""

    def advance_row(state: Tree) -> tuple[Tree, jax.Array]:
        state = advance_unless_done(kernel, state, common[0])
        return state, ~kernel.done(state)

    states, active_mask = map_rows(advance_row, rows, vmap_size, count)
    return states, (active_mask & (jnp.arange(count_rows(rows)) < count)).sum(keepdims=True)


def compile_stage(
    stage: Stage, kernel: Kernel, layout: Layout, rows: Tree, common: Tree
) -> Callable[[Tree, Any, Tree], Tree]:
    """A function of (rows, each shard's row count, common), for arguments of these shapes."""
    leaves, structure = jax.tree.flatten((rows, common))
    shapes = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    layout = dataclasses.replace(layout, thread_count=1)  # Threads do not change the program.
    return _compile_program(
        stage, kernel, layout, structure, shapes, jax.config.read("jax_enable_x64")
    )


@functools.lru_cache(maxsize=256)
def _compile_program(
    stage: Stage, kernel: Kernel, layout: Layout, structure: Any, shapes: Any, x64: bool
) -> Any:
    @full_precision
    def run_shard(rows: Tree, counts: jax.Array, common: Tree) -> Tree:
        count = counts[0] if layout.vmap_size < layout.chunk_size else layout.chunk_size
        return stage(kernel, layout.vmap_size, rows, count, jax.tree.map(as_working, common))

    rows, common = structure.unflatten(jax.ShapeDtypeStruct(*each) for each in shapes)
    counts = jax.ShapeDtypeStruct((layout.shard_count,), jnp.int32)
    split = jax.P(layout.axes)
    program = jax.jit(
        map_shards(run_shard, layout.mesh, (split, split, jax.P()), split),
        in_shardings=(layout.row_sharding, layout.row_sharding, layout.replicated_sharding),
        out_shardings=layout.row_sharding,
    )
    return program.lower(rows, counts, common).compile()


def map_shards(
    function: Callable[..., Tree], mesh: Any, in_specs: Tree, out_specs: Tree, **options: Any
) -> Callable[..., Tree]:
    if mesh.size == 1:
        return function
    # With check_vma, gradients of weights that start equal on all devices are summed across them.
    return jax.shard_map(
        function, mesh=mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False, **options
    )
