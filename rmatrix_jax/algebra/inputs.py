"""Hamiltonian densities from the forms in which users have them."""

import math
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from .._common.paulis import check_pauli_string, pauli_matrix
from .._common.placement import apply_resident, as_array, convert_dtype, fetch_to_host, is_traced
from .._common.precision import real_dtype
from .tensors import Array, namespace


def as_hamiltonian(H: Any, max_dimension: int | None = None) -> Array:
    """Check a two-site density and return it with shape (..., d*d, d*d).

    It may be an array, nested lists, a SciPy sparse or SymPy matrix, a quimb or QuTiP operator,
    a (d, d, d, d) tensor where d is not itself a square, a dict of Pauli strings, or a list of
    any of these. A JAX array stays one, on its device, and the rest becomes a NumPy array. It stays
    real if H is, and 32-bit if H is, so that it is judged at its own precision.

    >>> as_hamiltonian({"ZZ": 1}).diagonal().tolist()
    [1.0, -1.0, -1.0, 1.0]
    """
    H = _as_array(H)
    if H.ndim == 4 and len(set(H.shape)) == 1 and not _is_square(H.shape[0]):
        H = H.reshape(H.shape[0] ** 2, -1)
    if H.ndim < 2 or H.shape[-1] != H.shape[-2] or not _is_square(H.shape[-1]) or H.shape[-1] < 4:
        raise ValueError(
            "H must be a two-site density of shape (..., d*d, d*d) with d ≥ 2, such as 4×4 or "
            f"9×9, but its shape is {H.shape}."
        )
    d = math.isqrt(H.shape[-1])
    if max_dimension is not None and d > max_dimension:
        raise ValueError(
            f"H has sites of dimension d = {d}, and the limit here is d = {max_dimension}. "
            "H is the density on two sites, not the Hamiltonian of a whole chain."
        )
    if not is_traced(H) and not fetch_to_host(apply_resident(_is_finite, H)):
        index = tuple(np.argwhere(~np.isfinite(fetch_to_host(H)))[0].tolist())
        raise ValueError(f"H must be finite, but it has NaN or infinity at index {index}.")
    return H


def _is_finite(H: Array) -> Array:
    return namespace(H).isfinite(H).all()


def _is_square(number: int) -> bool:
    return math.isqrt(number) ** 2 == number


def _as_array(H: Any) -> Array:
    if isinstance(H, Mapping):
        return from_paulis(H)
    if isinstance(H, str | bytes):
        raise TypeError(f"H must be a matrix or a dict of Pauli strings, not the text {H!r}.")
    if isinstance(H, list | tuple) and any(_is_operator(item) for item in H):
        H = [_as_array(item) for item in H]
    elif hasattr(H, "toarray"):  # SciPy sparse, quimb
        H = H.toarray()
    elif hasattr(H, "full"):  # QuTiP
        H = H.full()
    return _as_numbers(H, "H")


def _is_operator(item: Any) -> bool:
    return isinstance(item, Mapping) or hasattr(item, "toarray") or hasattr(item, "full")


def _as_numbers(values: Any, name: str) -> Array:
    try:
        array = as_array(values)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    if array.dtype == object:  # SymPy numbers, fractions
        try:
            array = array.astype(complex)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{name} must hold only numbers; substitute values for any symbols first."
            ) from error
        return array if array.imag.any() else array.real
    if jax.dtypes.issubdtype(array.dtype, np.inexact):
        # Sixteen bits are too few to compute in, and extended precision is more than JAX has.
        bits = min(max(jax.dtypes.finfo(array.dtype).bits, 32), 64)
        kind = f"complex{2 * bits}" if array.dtype.kind == "c" else f"float{bits}"
        return convert_dtype(array, kind)
    if array.dtype.kind not in "biu":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}.")
    return convert_dtype(array, real_dtype())


def from_paulis(terms: Mapping[str, Any]) -> Array:
    """The d = 2 density with the given Pauli strings. Couplings broadcast into a batch.

    A one-site term A becomes (A⊗1 + 1⊗A)/2; write "AI" or "IA" to put it on one side.

    >>> from_paulis({"XX": 1.0, "YY": 1.0, "Z": 0.5})
    array([[ 0.5,  0. ,  0. ,  0. ],
           [ 0. ,  0. ,  2. ,  0. ],
           [ 0. ,  2. ,  0. ,  0. ],
           [ 0. ,  0. ,  0. , -0.5]])
    """
    if not terms:
        raise ValueError("Give at least one Pauli string, such as {'XX': 1.0}.")
    matrices = np.stack([_two_site_matrix(string) for string in terms])
    couplings = [_as_numbers(value, f"The coupling of {key!r}") for key, value in terms.items()]
    try:
        np.broadcast_shapes(*(coupling.shape for coupling in couplings))
    except ValueError as error:
        shapes = {key: coupling.shape for key, coupling in zip(terms, couplings, strict=True)}
        raise ValueError(f"The couplings' shapes do not broadcast: {shapes}.") from error
    matrices = matrices.astype("c8") if matrices.imag.any() else matrices.real.astype("f4")
    return apply_resident(_combine_terms, couplings, matrices)


def _combine_terms(couplings: list[Array], matrices: Array) -> Array:
    xp = namespace(*couplings)
    stacked = xp.stack(xp.broadcast_arrays(*couplings), -1)
    # The entries are exact in 32 bits, so the result is as coarse as its coarsest coupling.
    if any(jax.dtypes.finfo(coupling.dtype).bits < 64 for coupling in couplings):
        stacked = stacked.astype("c8" if stacked.dtype.kind == "c" else "f4")
    options = {} if xp is np else {"precision": "highest"}
    return xp.tensordot(stacked, matrices, 1, **options)


def _two_site_matrix(string: str) -> np.ndarray:
    if len(check_pauli_string(string)) > 2:
        raise ValueError(
            f"{string!r} acts on {len(string)} sites, and a density has only one- and two-site "
            "terms."
        )
    if len(string) == 1:
        return (pauli_matrix(string + "I") + pauli_matrix("I" + string)) / 2
    return pauli_matrix(string)


def spin_operators(spin: float) -> np.ndarray:
    """Sx, Sy and Sz of one spin, stacked, in the basis m = spin, ..., −spin.

    >>> exchange = sum(np.kron(s, s) for s in spin_operators(1))
    >>> exchange.shape
    (9, 9)
    """
    if spin <= 0 or 2 * spin != round(2 * spin):
        raise ValueError(f"A spin is a positive multiple of 1/2, not {spin}.")
    s = float(spin)
    m = np.arange(s, -s - 1, -1)
    raising = np.diag(np.sqrt(s * (s + 1) - m[1:] * (m[1:] + 1)), 1)
    return np.stack([(raising + raising.T) / 2, (raising - raising.T) / 2j, np.diag(m)])
