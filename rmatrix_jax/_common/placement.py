"""Where arrays are, and how to compute on them there: on the host, on devices, or under a trace."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AbstractMesh, NamedSharding, Sharding

from .precision import limit_precision, real_dtype

type Tree = Any


def is_traced(*trees: Tree) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def has_jax_arrays(*trees: Tree) -> bool:
    """Whether any leaf is on a device or traced."""
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(trees))


def namespace(*trees: Tree) -> Any:
    """`jax.numpy` if any leaf is a JAX array, and otherwise `numpy`, which compiles nothing."""
    return jnp if has_jax_arrays(*trees) else np


def as_array(values: Any) -> Any:
    """An array, or nested lists of arrays and numbers as one array, where the values are."""
    if isinstance(values, jax.Array):
        return values
    if isinstance(values, list | tuple) and has_jax_arrays(values):
        return apply_resident(jnp.asarray, values)
    return np.asarray(values)


def get_default_devices(element_count: int) -> tuple[Any, ...]:
    """The devices that compute a batch of host input."""
    preferred = jax.default_device.value
    if preferred is not None and not isinstance(preferred, str):
        return (preferred,)
    if element_count > 1:
        return tuple(jax.devices(preferred))
    return tuple(jax.local_devices(backend=preferred)[:1])


def replicate_sharding(sharding: Sharding) -> Sharding:
    return sharding.update(spec=jax.P()) if isinstance(sharding, NamedSharding) else sharding


def find_widest_sharding(tree: Tree) -> Sharding:
    """The sharding of the leaf that is on the most devices, or else is committed to its own."""
    arrays = [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array)]
    return max(
        arrays, key=lambda x: (x.sharding.num_devices, not x.is_fully_replicated, x.committed)
    ).sharding


@contextlib.contextmanager
def leave_trace() -> Iterator[None]:
    """Run JAX calls at once, outside any enclosing `jit`, `shard_map` or mesh of the caller's."""
    no_mesh = jax.sharding.use_abstract_mesh(AbstractMesh((), ()))
    with jax.core.eval_context(), no_mesh, jax.set_mesh(None):
        yield


def apply_resident(function: Callable[..., Tree], *trees: Tree, **options: Any) -> Any:
    """Call a function that accepts both NumPy and JAX arrays, where its arguments are.

    On devices it runs as one program with no implicit transfer. `options` must be hashable, and
    `function` must not be a closure, which would be compiled again on every call.
    """
    if not has_jax_arrays(trees):
        return function(*trees, **options)
    trees = jax.tree.map(limit_precision, trees)
    if is_traced(trees):
        return infer_sharding(functools.partial(function, **options), *trees)
    replicated = replicate_sharding(find_widest_sharding(trees))

    def move_leaf(leaf: Any) -> jax.Array:
        if isinstance(leaf, jax.Array) and leaf.devices() == replicated.device_set:
            return leaf
        return jax.device_put(leaf, replicated)

    with leave_trace():
        return _jit_function(function, tuple(options))(*jax.tree.map(move_leaf, trees), **options)


@functools.cache
def _jit_function(function: Callable[..., Tree], static_names: tuple[str, ...]) -> Any:
    def call_function(*trees: Tree, **options: Any) -> Tree:
        return infer_sharding(functools.partial(function, **options), *trees)

    return jax.jit(call_function, static_argnames=static_names)


def infer_sharding(function: Callable[..., Tree], *trees: Tree) -> Any:
    """Call a function, and let XLA shard its intermediate arrays also on an explicit mesh.

    There JAX would ask for an annotation on many reshapes and concatenations. An output that starts
    with the shape of a sharded argument is sharded like it, and any other is replicated.
    """
    types = [jax.typeof(leaf) for leaf in jax.tree.leaves(trees) if isinstance(leaf, jax.Array)]
    meshes = [each.sharding.mesh for each in types if each.sharding.mesh.explicit_axes]
    if not meshes:
        return function(*trees)

    def choose_spec(output: Any) -> jax.P:
        for each in types:
            spec = tuple(each.sharding.spec)
            length = max((i + 1 for i, axes in enumerate(spec) if axes), default=0)
            if length and output.shape[:length] == each.shape[:length]:
                return jax.P(*spec[:length])
        return jax.P()

    with jax.sharding.use_abstract_mesh(meshes[0]):
        inner = functools.partial(jax.sharding.auto_axes, function, axes=meshes[0].explicit_axes)
        shapes = jax.eval_shape(inner(out_sharding=jax.P()), *trees)
        return inner(out_sharding=jax.tree.map(choose_spec, shapes))(*trees)


def fetch_to_host(tree: Tree) -> Any:
    """The tree with NumPy arrays for those on devices, by explicit transfers. Tracers stay."""

    def fetch_leaf(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array) or isinstance(leaf, jax.core.Tracer):
            return leaf
        if not leaf.is_fully_addressable and not leaf.is_fully_replicated:
            with leave_trace():
                leaf = jax.device_put(leaf, replicate_sharding(leaf.sharding))
        return jax.device_get(leaf)

    return jax.tree.map(fetch_leaf, tree)


def prepare_upload(tree: Tree, sharding: Sharding) -> Tree:
    """The tree as the arguments of a program that takes this sharding.

    NumPy arrays stay on the host if they can, as a program uploads them faster than `device_put`.
    """

    def prepare_leaf(leaf: Any) -> Any:
        if isinstance(leaf, jax.Array):
            return jax.device_put(leaf, sharding)
        leaf = limit_precision(np.asarray(leaf))
        if sharding.is_fully_addressable:
            return leaf
        return jax.make_array_from_callback(leaf.shape, sharding, leaf.__getitem__)

    return jax.tree.map(prepare_leaf, tree)


def put_on_devices(tree: Tree, sharding: Sharding) -> Tree:
    """The tree with the given sharding, by explicit transfers."""
    with jax.core.eval_context():
        return jax.device_put(prepare_upload(tree, sharding), sharding)


def unwrap_scalars(tree: Tree) -> Tree:
    """NumPy scalars in place of NumPy arrays without axes."""
    return jax.tree.map(lambda leaf: leaf[()] if isinstance(leaf, np.ndarray) else leaf, tree)


def compute_extremes(array: Any) -> tuple[float, float]:
    """The least and greatest value of a real array that is not traced; NaN if it has a NaN."""
    if not array.size:
        return 0.0, 0.0
    low, high = fetch_to_host(apply_resident(_reduce_extremes, remove_repeats(array)))
    return float(low), float(high)


def _reduce_extremes(array: Any) -> tuple[Any, Any]:
    low, high = array.min(), array.max()
    if not isinstance(array, jax.Array):
        return low, high
    # A minimum across devices ignores any shard whose own minimum is NaN.
    has_nan = jnp.isnan(array).any()
    return jnp.where(has_nan, np.nan, low), jnp.where(has_nan, np.nan, high)


def has_nonzero(array: Any) -> bool:
    """Whether any value of an array that is not traced is other than zero."""
    if isinstance(array, jax.Array):
        return bool(fetch_to_host(apply_resident(jnp.any, array)))
    # The first value usually decides, and saves a pass over a large sweep.
    return bool(array.size and (array.flat[0] or remove_repeats(array).any()))


def remove_repeats(array: Any) -> Any:
    """A NumPy broadcast view with length 1 along the axes that it repeats."""
    if not isinstance(array, np.ndarray):
        return array
    return array[(*(slice(None) if step else slice(1) for step in array.strides), ...)]


def compact_batch(array: Any, batch_axis_count: int) -> Any:
    """`remove_repeats` along the batch's axes only."""
    if isinstance(array, jax.Array):
        return array
    array = np.asarray(array)
    return array[(*map(slice, remove_repeats(array).shape[:batch_axis_count]), ...)]


def broadcast_array(array: Any, shape: tuple[int, ...]) -> Any:
    """`broadcast_to` where the array is."""
    return array if array.shape == shape else apply_resident(_broadcast_to, array, shape=shape)


def _broadcast_to(array: Any, shape: tuple[int, ...]) -> Any:
    return namespace(array).broadcast_to(array, shape)


def convert_dtype(array: Any, dtype: Any) -> Any:
    """`astype` where the array is."""
    if isinstance(array, jax.Array):
        dtype = jax.dtypes.canonicalize_dtype(dtype)
    return (
        array if array.dtype == dtype else apply_resident(_cast_array, array, dtype=np.dtype(dtype))
    )


def _cast_array(array: Any, dtype: np.dtype) -> Any:
    return array.astype(dtype)


def select_elements(tree: Tree, index: Any, batch_shape: tuple[int, ...]) -> Any:
    """Index the batch axes of every leaf."""
    index = index if isinstance(index, tuple) else (index,)
    if not is_traced(index):  # Unlike JAX, NumPy raises for an index that is out of range.
        np.broadcast_to(np.int8(0), batch_shape)[fetch_to_host(index)]

    def index_leaf(leaf: Any) -> Any:
        whole = (*index, *[slice(None)] * (leaf.ndim - len(batch_shape)))
        if is_traced(leaf):
            return infer_sharding(lambda array: array[whole], leaf)
        if isinstance(leaf, jax.Array) and jax.typeof(leaf).sharding.mesh.explicit_axes:
            # JAX does not infer how a selection from an explicitly sharded array is sharded.
            sharding: Any = replicate_sharding(leaf.sharding)
            return leaf.at[whole].get(out_sharding=sharding)
        return leaf[whole]

    return jax.tree.map(index_leaf, tree)


def describe_devices(devices: Collection[Any]) -> str:
    """The devices and the working precision, as in "2 × CPU, 64-bit"."""
    kind = next(iter(devices)).device_kind.replace("cpu", "CPU")
    count = "" if len(devices) == 1 else f"{len(devices)} × "
    return f"{count}{kind}, {np.finfo(real_dtype()).bits}-bit"


@dataclass(frozen=True)
class Origin:
    """Where a result was computed. It compares equal to any other, so pytree types ignore it."""

    label: str = field(default="", compare=False)

    @classmethod
    def from_result(cls, array: Any) -> Origin:
        """From a leaf of a new result that has one number for each element of the batch."""
        if is_traced(array):
            return cls()
        on_device = isinstance(array, jax.Array)
        return cls(
            describe_devices(array.devices() if on_device else get_default_devices(array.size))
        )

    def describe_result(self, array: Any) -> str:
        """The label. One made under the caller's `jit` is empty, and `array` gives its device."""
        label = self.label or (isinstance(array, jax.Array) and Origin.from_result(array).label)
        return label or "device not recorded"
