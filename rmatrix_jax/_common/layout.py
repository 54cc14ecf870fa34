"""How a batch is divided among devices, chunks, vectorised groups and threads."""

import functools
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import subjaxprs
from jax.sharding import Mesh, NamedSharding, Sharding

from .kernel import Kernel, run_one
from .placement import Tree
from .precision import get_working_dtype

# Chunk sizes are this far apart, so a new batch size rarely compiles again. An accelerator also
# computes the padding, so its sizes are closer.
CPU_SIZE_RATIO, ACCELERATOR_SIZE_RATIO = 16, 4
# Elements that run one after another cost nothing as padding, up to the price of the buffers.
SMALLEST_SERIAL_CHUNK = 32
# The rest of an accelerator's free memory is for the results and for the error of the estimate.
FREE_MEMORY_SHARE = 0.5
# With this much work space a kernel launch is negligible, and a larger group only adds padding.
SATURATING_BYTES = 2**32
# An element's work space is estimated as this many copies of its largest intermediate array.
LIVE_ARRAY_COUNT = 4
# The chunk of an iterative kernel holds this many groups, from which active elements are selected.
GROUPS_PER_CHUNK = 4


class CpuSizes(NamedTuple):
    """The elements that one CPU core takes in one call, and those that it works on at once."""

    chunk_size: int = 256
    vmap_size: int | None = None  # None for the whole chunk


class Arguments(NamedTuple):
    inputs: Tree
    batch_axis_count: int
    shared: Tree


@dataclass(frozen=True)
class Layout:
    mesh: Mesh
    axes: tuple[Any, ...]  # the mesh axes that divide the batch
    chunk_size: int  # elements that a device holds in one call
    vmap_size: int  # elements that it works on at once
    thread_count: int  # calls in flight

    @property
    def shard_count(self) -> int:
        return math.prod(self.mesh.shape[axis] for axis in self.axes)

    @property
    def row_sharding(self) -> Sharding:
        return build_sharding(self.mesh, jax.P(self.axes))

    @property
    def replicated_sharding(self) -> Sharding:
        return build_sharding(self.mesh, jax.P())

    def halve_chunk(self) -> Layout:
        size = max(self.chunk_size // 2, 1)
        return replace(self.halve_group(), chunk_size=size, thread_count=1)

    def halve_group(self) -> Layout:
        return replace(self, vmap_size=max(self.vmap_size // 2, 1))


@functools.cache
def build_mesh(devices: tuple[Any, ...]) -> Mesh:
    return Mesh(np.array(devices), "batch")


def build_sharding(mesh: Mesh, spec: jax.P) -> Sharding:
    if mesh.size == 1:
        return jax.sharding.make_single_device_sharding(mesh.devices.item())
    return NamedSharding(mesh, spec)


def count_cpu_cores() -> int:
    """The cores that this process may use, which on a cluster are fewer than the node has."""
    return os.process_cpu_count() or 1


def is_accelerator(device: Any) -> bool:
    return device.platform != "cpu"


def choose_layout(
    kernel: Kernel,
    arguments: Arguments,
    mesh: Mesh,
    axes: tuple[Any, ...],
    count: int,
    cpu: CpuSizes,
) -> Layout:
    """The layout for `count` elements on each shard."""
    if is_accelerator(mesh.devices.flat[0]):
        max_chunk, max_vmap = _choose_accelerator_sizes(kernel, arguments, list(mesh.devices.flat))
        # Beside a training run, compilation is cheap and padding is not.
        size, ratio = 1, 2 if kernel.rounds else ACCELERATOR_SIZE_RATIO
        while size < count:
            size *= ratio
        return Layout(mesh, axes, min(size, max_chunk), min(size, max_vmap), 1)
    # XLA keeps small operations on one core, but separate calls run side by side.
    threaded = mesh.size == 1 and count > 1 and kernel.rounds is None
    thread_count = count_cpu_cores() if threaded else 1
    smallest = SMALLEST_SERIAL_CHUNK if cpu.vmap_size == 1 and kernel.rounds is None else 1
    size = cpu.chunk_size
    while size > smallest and count <= max(size // CPU_SIZE_RATIO, smallest) * thread_count:
        size = max(size // CPU_SIZE_RATIO, smallest)
    return Layout(mesh, axes, size, min(cpu.vmap_size or size, size), thread_count)


def choose_traced_sizes(
    kernel: Kernel, arguments: Arguments, device: Any, cpu: CpuSizes
) -> tuple[int, int]:
    """The largest chunk size and vmap size within the caller's own program."""
    if is_accelerator(device):
        return _choose_accelerator_sizes(kernel, arguments, [device])
    return cpu.chunk_size, cpu.vmap_size or cpu.chunk_size


def _choose_accelerator_sizes(
    kernel: Kernel, arguments: Arguments, devices: Sequence[Any]
) -> tuple[int, int]:
    budget = FREE_MEMORY_SHARE * measure_free_bytes(devices)
    # A training step is so short that launches count at any size, so training takes all it can.
    budget = budget if kernel.rounds else min(budget, SATURATING_BYTES)
    # A power of two, so that a small change in free memory does not compile again.
    vmap_size = 2 ** int(math.log2(max(budget / estimate_work_space(kernel, arguments), 1)))
    regroups = kernel.iterates and not kernel.rounds
    return vmap_size * (GROUPS_PER_CHUNK if regroups else 1), vmap_size


def measure_free_bytes(devices: Sequence[Any]) -> float:
    """The least free memory of the devices, or a safe amount where the allocator does not tell."""
    local = [device for device in devices if device.process_index == jax.process_index()]
    statistics = [device.memory_stats() or {} for device in local]
    # Hosts must choose the same sizes, and they have only the limit in common.
    counts_use = len(local) == len(devices) and jax.process_count() == 1
    return min(
        each.get("bytes_limit", SATURATING_BYTES / FREE_MEMORY_SHARE)
        - counts_use * each.get("bytes_in_use", 0)
        for each in statistics
    )


def estimate_work_space(kernel: Kernel, arguments: Arguments) -> int:
    """The bytes that one element needs while it runs, from the kernel's traced program."""

    def describe_leaves(tree: Tree, axis_count: int) -> Tree:
        arrays = jax.tree.map(lambda x: x if hasattr(x, "dtype") else np.asarray(x), tree)
        return jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape[axis_count:], get_working_dtype(x.dtype)), arrays
        )

    element = describe_leaves(arguments.inputs, arguments.batch_axis_count)
    leaves, structure = jax.tree.flatten((element, describe_leaves(arguments.shared, 0)))
    return _estimate_work_space(kernel, structure, tuple(leaves))


@functools.lru_cache(maxsize=256)
def _estimate_work_space(kernel: Kernel, structure: Any, leaves: tuple[Any, ...]) -> int:
    def run_element(element: Tree, shared: Tree) -> Tree:
        return run_one(kernel, element, np.uint32(0), shared, np.uint32(0))

    def list_sizes(jaxpr: Any) -> Iterator[int]:
        for equation in jaxpr.eqns:
            yield from (each.aval.size * each.aval.dtype.itemsize for each in equation.outvars)
        for inner in subjaxprs(jaxpr):
            yield from list_sizes(inner)

    program = jax.make_jaxpr(run_element)(*structure.unflatten(leaves))
    ends = [*jax.tree.leaves(structure.unflatten(leaves)[0]), *program.out_avals]
    end_bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in ends)
    return LIVE_ARRAY_COUNT * max(list_sizes(program.jaxpr), default=1) + 2 * end_bytes
