"""The one driver of batched jobs: chunks, cores, devices, progress and checkpoints."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .buffers import DeviceBuffer, HostBuffer, find_batch_sharding
from .jobs import FunctionJob, Identify, KernelJob
from .kernel import Kernel
from .layout import Arguments, CpuSizes, choose_layout, choose_traced_sizes
from .placement import (
    Tree,
    compact_batch,
    fetch_to_host,
    get_default_devices,
    has_jax_arrays,
    has_nonzero,
    is_traced,
    leave_trace,
    put_on_devices,
)
from .precision import limit_precision
from .store import PathLike
from .traced import Rows, run_traced

__all__ = ["CpuSizes", "Kernel", "run_batch", "run_host"]


def run_batch(
    kernel: Kernel,
    inputs: Tree,
    batch_shape: tuple[int, ...],
    *,
    rerun: tuple[Any, Tree] | None = None,
    shared: Tree = None,
    seed: Any = 0,
    cpu_sizes: CpuSizes = CpuSizes(),
    label: str = "",
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    identify: Identify | None = None,
) -> Tree:
    """Run a kernel on every element; the result's leaves start with `batch_shape`.

    Args:
        inputs: a tree whose leaves start with `batch_shape`. Broadcast views are copied only a
            chunk at a time, and floating-point leaves are cast to the working precision.
        rerun: a mask and earlier results, which may be overwritten. Only the elements where the
            mask is true are run, and the others keep their earlier results.
        shared: a tree of arrays that is the same for all elements.
        cpu_sizes: the sizes for a CPU. On an accelerator they follow from its free memory.
        identify: what a checkpoint is matched by, if not by the kernel and the inputs themselves.

    Returns:
        NumPy leaves if all inputs are on the host, and otherwise JAX arrays, sharded as they are.
    """
    shape, rerun_arguments = tuple(batch_shape), rerun or ()
    common, arguments = (shared, _check_seed(seed)), Arguments(inputs, len(shape), shared)
    if is_traced(inputs, rerun, common):
        if checkpoint is not None:
            raise ValueError("A checkpoint cannot be written under jit or vmap: call directly.")
        sizes = choose_traced_sizes(kernel, arguments, get_default_devices(1)[0], cpu_sizes)
        inputs = jax.tree.map(lambda leaf: compact_batch(leaf, len(shape)), inputs)
        inputs, common = jax.tree.map(limit_precision, (inputs, common))
        return run_traced(kernel, shape, sizes, Rows(inputs, None, *rerun_arguments), common)
    if rerun and not has_nonzero(rerun[0]):
        return rerun[1]
    on_devices = has_jax_arrays(inputs, rerun)
    with leave_trace():
        buffer: HostBuffer | DeviceBuffer
        if on_devices and checkpoint is None:
            buffer = DeviceBuffer(inputs, shape, *rerun_arguments)
        else:
            buffer = HostBuffer(fetch_to_host(inputs), shape, *rerun_arguments)
        layout = choose_layout(
            kernel,
            arguments,
            buffer.mesh,
            buffer.axes,
            math.ceil(buffer.count / buffer.shard_count),
            cpu_sizes,
        )
        job = KernelJob(kernel, buffer, identify or (lambda rows: (kernel, rows)), layout, common)
        results = job.run(label, progress, checkpoint)
    if on_devices and checkpoint is not None:
        return put_on_devices(results, find_batch_sharding(inputs, len(shape)))
    return results


def run_host(
    function: Callable[[Tree], Tree],
    inputs: Tree,
    batch_shape: tuple[int, ...],
    *,
    chunk_size: int,
    identity: Any = None,
    label: str = "",
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Tree:
    """Like `run_batch`, for a job that decides things on the host.

    `function` takes up to `chunk_size` elements, with one leading axis, and returns a tree of
    arrays with that axis. It is given no elements if nothing is left to do. `identity` holds the
    options that a checkpoint must share with the call that resumes it.
    """
    buffer = HostBuffer(fetch_to_host(inputs), tuple(batch_shape))
    job = FunctionJob(function, buffer, lambda rows: (identity, rows), chunk_size)
    return job.run(label, progress, checkpoint)


def _check_seed(seed: Any) -> Any:
    if is_traced(seed):
        return seed.astype("u4")
    value = np.asarray(fetch_to_host(seed))
    if value.dtype.kind not in "iu" or not 0 <= value < 2**32:
        raise ValueError(f"The seed must be a whole number from 0 to 2**32 − 1, not {seed!r}.")
    return value.astype("u4")
