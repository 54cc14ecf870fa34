"""A batch as part of the caller's own `jit`, `vmap`, `grad` or `shard_map`."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from .buffers import flatten_batch, index_batch, list_spec_axes, unflatten_batch
from .control_flow import cond, fori_loop, get_varying_axes, mark_varying
from .kernel import (
    Kernel,
    count_rows,
    find_active_indices,
    gather_rows,
    map_groups,
    run_many,
    scatter_rows,
)
from .placement import Tree, infer_sharding
from .precision import as_working, full_precision
from .programs import map_shards


class Rows(NamedTuple):
    """Leaves that start with the batch's axes. The last two are None unless this is a rerun."""

    inputs: Tree
    indices: Any
    active_mask: Any = None
    results: Tree = None


# Takes the rows and (shared, seed).
type BatchFunction = Callable[[Rows, Tree], Tree]


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def run_traced(
    kernel: Kernel, shape: tuple[int, ...], sizes: tuple[int, int], rows: Rows, common: Tree
) -> Tree:
    """`sizes` are the largest chunk size and vmap size. `rows.indices` is filled in here."""
    manual_axes = jax.sharding.get_abstract_mesh().manual_axes
    varying_axes = get_varying_axes((rows, common))
    rows = Rows(*index_batch(rows.inputs, shape), *rows[2:])
    rows, common = mark_varying(jax.tree.map(as_working, (rows, common)))
    results = _build_differentiable(kernel, sizes)(rows, common)
    invariant_axes = tuple(a for a in manual_axes if a in get_varying_axes(results) - varying_axes)
    return _select_first_replica(results, invariant_axes) if invariant_axes else results


def _select_first_replica(tree: Tree, axes: tuple[Any, ...]) -> Tree:
    """The same values, typed as equal along `axes`, as the caller's `out_specs` may require."""
    is_first = jax.lax.axis_index(axes) == 0
    return jax.tree.map(
        lambda x: jax.lax.psum(jnp.where(is_first, x, jnp.zeros_like(x)), axes).astype(x.dtype),
        tree,
    )


def _build_differentiable(kernel: Kernel, sizes: tuple[int, int]) -> BatchFunction:
    run_shards = functools.partial(_run_shards, functools.partial(_run_rows, kernel, *sizes))
    # Neither a rule for `vmap` nor a loop of unknown length has a reverse mode.
    run_batch = jax.custom_jvp(_join_vmap(run_shards))

    def run_all(rows: Rows, common: Tree) -> Tree:
        return _merge_rerun(rows, run_shards(Rows(rows.inputs, rows.indices), common))

    def multiply_jacobians(primals: Tree, tangents: Tree) -> tuple[Tree, Tree]:
        (rows, common), steps = primals, jax.tree.leaves(tangents[0].inputs)
        zeros = jax.tree.map(jnp.zeros_like, rows.results)
        zeros = None if zeros is None else (zeros,) * len(steps)
        columns = _build_differentiable(_Jacobian(kernel), sizes)(
            rows._replace(results=zeros), common
        )

        def combine_columns(*leaves: jax.Array) -> jax.Array:
            pairs = zip(leaves, steps, strict=True)
            return functools.reduce(jnp.add, (x * _append_axes(step, x) for x, step in pairs))

        tangent = jax.tree.map(combine_columns, *columns)
        return run_batch(*primals), _merge_rerun(
            rows._replace(results=tangents[0].results), tangent
        )

    run_batch.defjvp(
        multiply_jacobians if kernel.few_inputs else functools.partial(jax.jvp, run_all)
    )
    return run_batch


def _append_axes(array: jax.Array, like: jax.Array) -> jax.Array:
    return jnp.expand_dims(array, range(array.ndim, like.ndim))


def _merge_rerun(rows: Rows, results: Tree) -> Tree:
    if rows.active_mask is None:
        return results
    return jax.tree.map(
        lambda new, old: jnp.where(_append_axes(rows.active_mask, new), new, old),
        results,
        rows.results,
    )


@dataclass(frozen=True)
class _Jacobian(Kernel):
    """A kernel's derivatives by each scalar of its input, as a tuple."""

    kernel: Kernel
    few_inputs = True

    def init(self, member: Tree, shared: Tree, key: jax.Array) -> Tree:
        scalars, structure = jax.tree.flatten(member)

        def evaluate_kernel(vector: jax.Array) -> Tree:
            return self.kernel.init(jax.tree.unflatten(structure, list(vector)), shared, key)

        jacobian = jax.jacfwd(evaluate_kernel)(jnp.stack(scalars))
        return tuple(jax.tree.map(lambda x, k=k: x[..., k], jacobian) for k in range(len(scalars)))


def _join_vmap(function: BatchFunction) -> BatchFunction:
    """Make the caller's `vmap` lengthen the batch, where it would multiply the work space."""
    joined = jax.custom_batching.custom_vmap(function)

    @joined.def_vmap
    def add_batch_axis(size: int, batched: Tree, rows: Rows, common: Tree) -> tuple[Tree, Tree]:
        def stack_leaf(leaf: jax.Array, is_batched: bool) -> jax.Array:
            return leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))

        rows = jax.tree.map(stack_leaf, rows, batched[0])
        if any(jax.tree.leaves(batched[1])):
            common = jax.tree.map(stack_leaf, common, batched[1])
            results = jax.lax.map(lambda each: joined(*each), (rows, common))
        else:
            results = joined(rows, common)
        return results, jax.tree.map(lambda _: True, results)

    return joined


def _run_shards(run_rows: BatchFunction, rows: Rows, common: Tree) -> Tree:
    """Run each device's part of the batch on that device. Otherwise XLA would gather the batch."""
    run_shard = functools.partial(_run_automatic_shards, run_rows)
    specs = (tuple(jax.typeof(leaf).sharding.spec) for leaf in jax.tree.leaves(rows))
    batch_specs = (jax.P(*spec[: rows.indices.ndim]) for spec in specs)
    spec, mesh = max(batch_specs, key=lambda each: len(list_spec_axes(each))), _find_mesh(rows)
    if not list_spec_axes(spec):
        return infer_sharding(run_shard, rows, common)
    with jax.sharding.use_abstract_mesh(mesh):
        run_all = map_shards(
            run_shard, mesh, (spec, jax.P()), spec, axis_names=set(mesh.explicit_axes)
        )
        return run_all(jax.reshard(rows, spec), jax.reshard(common, jax.P()))


def _find_mesh(tree: Tree) -> Any:
    meshes = (jax.typeof(leaf).sharding.mesh for leaf in jax.tree.leaves(tree))
    return max(meshes, key=lambda mesh: mesh.size)


def _run_automatic_shards(run_rows: BatchFunction, rows: Rows, common: Tree) -> Tree:
    """A tracer does not tell how automatic axes shard it, so the flat batch is divided evenly."""
    mesh = _find_mesh(rows)
    shape, count = rows.indices.shape, rows.indices.size
    rows, shard_count = flatten_batch(rows, shape), math.prod(mesh.shape[a] for a in mesh.auto_axes)
    if not 1 < shard_count <= count:
        return unflatten_batch(run_rows(rows, common), shape)
    padding = -count % shard_count
    rows = jax.tree.map(lambda leaf: jnp.concatenate([leaf, leaf[:padding]]), rows)
    spec = jax.P(mesh.auto_axes)
    run_all = map_shards(run_rows, mesh, (spec, jax.P()), spec, axis_names=set(mesh.auto_axes))
    return unflatten_batch(jax.tree.map(lambda leaf: leaf[:count], run_all(rows, common)), shape)


# The precision is set here, because JAX traces the rules for `vmap` and `grad` later.
@full_precision
def _run_rows(kernel: Kernel, chunk_size: int, vmap_size: int, rows: Rows, common: Tree) -> Tree:
    count, arguments = count_rows(rows), (rows.inputs, rows.indices)
    if rows.active_mask is None:

        def run_chunk(chunk: Tree) -> Tree:
            return run_many(kernel, vmap_size, chunk, count_rows(chunk), common)

        # Only the states of an iterative kernel grow with the chunk.
        return map_groups(run_chunk, arguments, chunk_size if kernel.iterates else count, count)
    size, active_count = min(vmap_size, count), rows.active_mask.sum()

    def rerun_active() -> Tree:
        active_indices = find_active_indices(rows.active_mask, count + size)

        def rerun_group(number: Any, results: Tree) -> Tree:
            indices = jax.lax.dynamic_slice_in_dim(active_indices, number * size, size)
            group = run_many(kernel, size, gather_rows(arguments, indices), size, common)
            return scatter_rows(results, indices, group)

        return fori_loop(0, (active_count + size - 1) // size, rerun_group, rows.results)

    return cond(active_count > 0, rerun_active, lambda: rows.results) if count else rows.results
