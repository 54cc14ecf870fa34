"""A batch's inputs and results, read and written a chunk at a time, on the host or on devices."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, Sharding

from .kernel import find_active_indices, gather_rows, scatter_rows
from .layout import Layout, build_mesh, build_sharding
from .placement import (
    Tree,
    compact_batch,
    fetch_to_host,
    find_widest_sharding,
    get_default_devices,
    prepare_upload,
    put_on_devices,
)
from .precision import as_working
from .programs import map_shards


class HostBuffer:
    """NumPy arrays. Each chunk is divided among the devices, and its results are copied back.

    With `active_mask`, only those elements are read, and theirs overwrite `results`.
    """

    def __init__(
        self, inputs: Tree, shape: tuple[int, ...], active_mask: Any = None, results: Tree = None
    ) -> None:
        self.inputs, self.shape = jax.tree.map(np.asarray, inputs), shape
        self.indices = None if active_mask is None else np.flatnonzero(active_mask)
        self.size = math.prod(shape)
        self.count = self.size if self.indices is None else len(self.indices)
        self.mesh, self.axes = build_mesh(get_default_devices(self.count)), ("batch",)
        self.shard_count = self.mesh.size  # of shards that share `count`
        self.leaves = [flatten_batch(np.asarray(leaf), shape) for leaf in jax.tree.leaves(results)]

    def read_rows(self, start: int, stop: int, size: int) -> tuple[Tree, np.ndarray]:
        """Elements `start` to `stop` and their indices, padded to `size` with the last one."""
        indices = np.arange(start, start + size, dtype="u4")
        indices[stop - start :] = max(stop - 1, 0)
        if self.indices is not None:
            indices = self.indices[indices].astype("u4")
        contiguous = self.indices is None and stop - start == size

        def read_leaf(leaf: np.ndarray) -> np.ndarray:
            if self.size == 0:
                return np.zeros((size, *leaf.shape[len(self.shape) :]), leaf.dtype)
            if len(self.shape) > 1 and not leaf.flags.c_contiguous:
                return leaf[np.unravel_index(indices, self.shape)]
            return flatten_batch(leaf, self.shape)[slice(start, stop) if contiguous else indices]

        return jax.tree.map(read_leaf, self.inputs), indices

    def read_chunk(self, start: int, stop: int, layout: Layout) -> tuple[Tree, jax.Array]:
        """The rows, and how many of each shard's are not padding."""
        size = layout.chunk_size
        counts = np.clip(stop - start - size * np.arange(self.shard_count), 0, size).astype("i4")
        rows = jax.tree.map(as_working, self.read_rows(start, stop, size * self.shard_count))
        return prepare_upload((rows, counts), layout.row_sharding)

    def write_chunk(self, start: int, stop: int, chunk: Tree) -> None:
        leaves, self.structure = jax.tree.flatten(fetch_to_host(chunk))
        if not self.leaves:
            self.leaves = [np.empty((self.size, *x.shape[1:]), x.dtype) for x in leaves]
        if stop > start:
            target = slice(start, stop) if self.indices is None else self.indices[start:stop]
            for whole, part in zip(self.leaves, leaves, strict=True):
                whole[target] = part[: stop - start]

    def get_results(self) -> Tree:
        return unflatten_batch(jax.tree.unflatten(self.structure, self.leaves), self.shape)


class DeviceBuffer:
    """JAX arrays. Each device reads its own shard, and the results get the same sharding."""

    shard_count = 1  # Every shard has its own `count` elements.

    def __init__(
        self, inputs: Tree, shape: tuple[int, ...], active_mask: Any = None, results: Tree = None
    ) -> None:
        self.shape, self.sharding = shape, find_batch_sharding((inputs, results), len(shape))
        if isinstance(self.sharding, NamedSharding):
            mesh, self.spec = self.sharding.mesh, self.sharding.spec
            # With automatic axes, broadcasts and indices need no sharding annotations.
            self.mesh = Mesh(mesh.devices, mesh.axis_names, (AxisType.Auto,) * len(mesh.shape))
        else:
            self.mesh, self.spec = build_mesh(tuple(self.sharding.device_set)), jax.P()
        self.axes = list_spec_axes(self.spec)
        self.static = (self.mesh, self.spec, shape)
        self.inputs = jax.tree.map(self._place_leaf, inputs)
        # A copy, because writing donates the results' memory, which the inputs may share.
        self.results = jax.tree.map(lambda leaf: self._place_leaf(leaf).copy(), results)
        self.count, self.indices = math.prod(self.sharding.shard_shape(shape)), None
        if active_mask is not None:
            self.indices, counts = _list_active(*self.static, self._place_leaf(active_mask))
            self.count = int(fetch_to_host(counts).max())

    def read_chunk(self, start: int, stop: int, layout: Layout) -> tuple[Tree, jax.Array]:
        bounds = self._put_bounds(start, stop)
        return _read_chunk(*self.static, layout.chunk_size, self.inputs, self.indices, bounds)

    def write_chunk(self, start: int, stop: int, chunk: Tree) -> None:
        bounds = self._put_bounds(start, stop)
        self.results = _write_chunk(*self.static, self.results, chunk, self.indices, bounds)

    def get_results(self) -> Tree:
        return jax.device_put(self.results, self.sharding)

    def _put_bounds(self, start: int, stop: int) -> jax.Array:
        return put_on_devices(np.array([start, stop], "i4"), build_sharding(self.mesh, jax.P()))

    def _place_leaf(self, leaf: Any) -> jax.Array:
        """Shard a leaf as the batch is. A broadcast view is uploaded without its repeats."""
        leaf = compact_batch(leaf, len(self.shape))
        spec = (
            axes if leaf.shape[i] == self.shape[i] else None for i, axes in enumerate(self.spec)
        )
        return put_on_devices(leaf, build_sharding(self.mesh, jax.P(*spec)))


def find_batch_sharding(tree: Tree, batch_axis_count: int) -> Sharding:
    """The sharding of the tree's widest leaf, restricted to the batch's axes."""
    sharding = find_widest_sharding(tree)
    if isinstance(sharding, NamedSharding):
        return sharding.update(spec=jax.P(*tuple(sharding.spec)[:batch_axis_count]))
    return sharding


def list_spec_axes(spec: jax.P) -> tuple[Any, ...]:
    return tuple(jax.tree.leaves(tuple(spec)))


def index_batch(inputs: Tree, shape: tuple[int, ...]) -> tuple[Tree, jax.Array]:
    """The inputs broadcast to the batch's shape, and each element's index in the flat batch."""
    inputs = jax.tree.map(lambda x: jnp.broadcast_to(x, shape + x.shape[len(shape) :]), inputs)
    return inputs, jnp.arange(math.prod(shape), dtype="u4").reshape(shape)


def flatten_batch(tree: Tree, shape: tuple[int, ...]) -> Tree:
    return jax.tree.map(lambda x: x.reshape(math.prod(shape), *x.shape[len(shape) :]), tree)


def unflatten_batch(tree: Tree, shape: tuple[int, ...]) -> Tree:
    return jax.tree.map(lambda leaf: leaf.reshape(shape + leaf.shape[1:]), tree)


def _select_indices(size: int, shard_size: int, active: Any, bounds: jax.Array) -> jax.Array:
    """A chunk's indices within its shard. Those of the padding are out of range."""
    positions = bounds[0] + jnp.arange(size, dtype=jnp.int32)
    indices = positions if active is None else active.at[positions].get(mode="clip")
    return jnp.where(positions < bounds[1], indices, shard_size)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _list_active(mesh: Mesh, spec: jax.P, shape: tuple[int, ...], active_mask: Any) -> Tree:
    def list_shard(mask: jax.Array) -> tuple[jax.Array, jax.Array]:
        return find_active_indices(mask.ravel(), mask.size), mask.sum().reshape(1)

    list_all = map_shards(list_shard, mesh, spec, jax.P(list_spec_axes(spec)))
    return list_all(jnp.broadcast_to(active_mask, shape))


@functools.partial(jax.jit, static_argnums=(0, 1, 2, 3))
def _read_chunk(
    mesh: Mesh, spec: jax.P, shape: tuple[int, ...], size: int, inputs: Tree, *selection: Any
) -> Tree:
    def read_shard(rows: Tree, active: Any, bounds: jax.Array) -> Tree:
        shard_size = rows[1].size
        rows = jax.tree.map(as_working, flatten_batch(rows, rows[1].shape))
        if not shard_size:
            rows = jax.tree.map(lambda leaf: jnp.zeros((1, *leaf.shape[1:]), leaf.dtype), rows)
        indices = _select_indices(size, shard_size, active, bounds)
        return gather_rows(rows, indices), (indices < shard_size).sum(dtype="i4", keepdims=True)

    rows = index_batch(inputs, shape)
    split = jax.P(list_spec_axes(spec))
    return map_shards(read_shard, mesh, (spec, split, jax.P()), split)(rows, *selection)


@functools.partial(jax.jit, static_argnums=(0, 1, 2), donate_argnums=3)
def _write_chunk(mesh: Mesh, spec: jax.P, shape: tuple[int, ...], *arguments: Tree) -> Tree:
    shard_shape = build_sharding(mesh, spec).shard_shape(shape)

    def write_shard(results: Tree, chunk: Tree, active: Any, bounds: jax.Array) -> Tree:
        if results is None:
            results = jax.tree.map(lambda x: jnp.zeros(shard_shape + x.shape[1:], x.dtype), chunk)
        size = len(jax.tree.leaves(chunk)[0])
        indices = _select_indices(size, math.prod(shard_shape), active, bounds)
        results = scatter_rows(flatten_batch(results, shard_shape), indices, chunk)
        return unflatten_batch(results, shard_shape)

    split = jax.P(list_spec_axes(spec))
    return map_shards(write_shard, mesh, (spec, split, split, jax.P()), spec)(*arguments)
