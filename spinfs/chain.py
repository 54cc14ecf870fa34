"""A user's dict of Pauli strings, checked once and put in the form that every back end reads."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.paulis import check_pauli_string
from rmatrix_jax._common.placement import (
    apply_resident,
    as_array,
    broadcast_array,
    compute_extremes,
    convert_dtype,
    fetch_to_host,
    has_jax_arrays,
    has_nonzero,
    is_traced,
    remove_repeats,
)
from rmatrix_jax._common.precision import epsilon, real_dtype

# NumPy on the host, a JAX array on a device, or a tracer under jit, vmap or grad.
Array = Any
Terms = Mapping[str, Any]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Chain:
    """A batch of uniform chains, H = Σ_sites (offset + Σ_t columns[t] · strings[t]).

    The strings are sorted and neither start nor end with I. Each column, like the offset, is a
    broadcast view of the batch's shape, so a sweep is never copied whole.
    """

    strings: tuple[str, ...] = field(metadata={"static": True})
    columns: tuple[Array, ...]
    offset: Array
    epsilon: float = field(metadata={"static": True})  # of the coarsest coupling given

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return np.shape(self.offset)

    @property
    def span(self) -> int:
        """The number of sites that the longest term covers."""
        return max(map(len, self.strings))

    @property
    def couplings(self) -> Array:
        """The columns as one array of shape batch + (terms,), in the working precision."""
        stack = jnp.stack if is_traced(self.columns) else np.stack
        return stack(self.columns, axis=-1).astype(real_dtype())

    def __getitem__(self, index: Any) -> Chain:
        return jax.tree.map(lambda leaf: leaf[index], self)

    def broadcast_to(self, shape: tuple[int, ...]) -> Chain:
        return jax.tree.map(lambda leaf: broadcast_array(leaf, shape), self)

    def without_zeros(self) -> Chain:
        """Drop the terms that vanish over the whole batch, which can admit a faster back end."""
        kept = [t for t, c in enumerate(self.columns) if may_be_nonzero(c)]
        if not kept:
            return replace(self, strings=("Z",), columns=self.columns[:1])
        strings = tuple(self.strings[t] for t in kept)
        return replace(self, strings=strings, columns=tuple(self.columns[t] for t in kept))


def normalise(terms: Terms | Chain, *, resident: bool = False) -> Chain:
    """Check a dict from Pauli strings to couplings and return it as a `Chain`.

    Arrays on devices stay there if `resident` is true, and are otherwise copied to the host.

    >>> normalise({"ZI": -1.0, "XX": [0.5, 1.0], "IZ": -1.0}).couplings
    array([[ 0.5, -2. ],
           [ 1. , -2. ]])
    """
    if isinstance(terms, Chain):
        return terms
    if not isinstance(terms, Mapping):
        hint = " Call the model with its parameters first." if callable(terms) else ""
        raise TypeError(
            "A chain is a dict from Pauli strings to couplings, such as {'XX': -1.0, 'Z': -0.5}, "
            f"not a {type(terms).__name__}.{hint}"
        )
    for string in terms:
        check_pauli_string(string)
    given = {
        string: real_array(c, f"The coupling of {string!r}", resident=resident)
        for string, c in terms.items()
    }
    shape = common_shape({repr(string): c.shape for string, c in given.items()})

    merged: dict[str, Array] = {}
    for string, coupling in given.items():
        core = string.strip("I")
        merged[core] = (
            apply_resident(operator.add, merged[core], coupling) if core in merged else coupling
        )
    offset = merged.pop("", np.zeros(()))
    if not merged:
        raise ValueError("The chain has no terms. Give at least one, such as {'XX': -1.0}.")
    strings = tuple(sorted(merged))
    chain = Chain(strings, tuple(merged[s] for s in strings), offset, epsilon(*given.values()))
    return chain.broadcast_to(shape)


def is_classical(strings: Sequence[str], columns: Any, axes: str = "XYZ") -> Array:
    """For each member, whether all its terms but those that vanish lie along one of `axes`."""
    verdict = np.zeros(np.shape(columns[0]), bool)
    for axis in axes:
        across = (abs(c) for s, c in zip(strings, columns, strict=True) if set(s) - {"I", axis})
        verdict = verdict | (sum(across) == 0)
    return verdict


def may_be_nonzero(array: Array) -> bool:
    return is_traced(array) or has_nonzero(array)


def real_array(
    value: Any, name: str, *, allow_infinite: bool = False, resident: bool = False
) -> Array:
    """`value` as a real floating array, or an error that starts with `name`."""
    stays = is_traced(value) or (resident and has_jax_arrays(value))
    array = as_array(value) if stays else _host_array(value, name)
    if np.iscomplexobj(array):
        if may_be_nonzero(remove_repeats(array).imag):
            raise ValueError(
                f"{name} is complex, but it must be real. Pauli strings are Hermitian, so write "
                "a complex hopping with real multiples of XX, YY, XY and YX."
            )
        array = array.real
    if not jnp.issubdtype(array.dtype, jnp.floating):
        array = convert_dtype(array, real_dtype())
    if not is_traced(array):
        # The extremes show any NaN or infinity without a temporary as large as the sweep.
        extremes = compute_extremes(array)
        if np.isnan(extremes).any() or (np.isinf(extremes).any() and not allow_infinite):
            array = fetch_to_host(array)
            bad = np.isnan(array) if allow_infinite else ~np.isfinite(array)
            index = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
            location = f" at index {index}" if index else ""
            raise ValueError(f"{name} is {array[index]}{location}. Give finite numbers only.")
    return array


def common_shape(shapes: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} has {shape}" for name, shape in shapes.items())
        raise ValueError(
            f"The shapes do not broadcast: {listed}. For a grid, give each parameter an axis of "
            "its own, as in h[:, None] and gamma[None, :]."
        ) from None


def _host_array(value: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(value)
        if array.dtype == object:  # fractions, SymPy and mpmath numbers
            array = np.vectorize(_number, otypes=[complex])(array)
    except TypeError, ValueError:
        array = np.asarray("")
    if array.dtype.kind in "USMm":
        raise TypeError(f"{name} must be a number or an array of numbers, not {value!r}.")
    return array


def _number(value: Any) -> complex:
    return complex(value + 0)  # the sum refuses text, which complex() alone would parse
