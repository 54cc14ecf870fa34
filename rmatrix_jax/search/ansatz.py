"""Linear spaces of Hamiltonians to search in: patterns, named operators and symmetries."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from .._common.relations import row_echelon
from ..algebra.inputs import as_hamiltonian, spin_operators
from ..algebra.tensors import Array, dagger, namespace, site_dimension, traceless

_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False, repr=False)
class Ansatz:
    """The Hamiltonians Σ cₖ Oₖ, with complex couplings cₖ that have names.

    With `hermitian`, only the Hermitian ones among them. Wherever an ansatz is expected, a mask,
    a dict of operators, a list of Pauli strings or a name from `NAMED` will do as well.

    >>> Ansatz.from_operators({"J": {"XX": 1, "YY": 1}, "Delta": "ZZ"})
    Ansatz(d=2, couplings: J, Delta)
    """

    names: tuple[str, ...]
    operators: np.ndarray
    hermitian: bool = False

    @classmethod
    def from_mask(cls, mask: Any) -> Ansatz:
        """The entries where `mask` is true are free, and named h_i_j; the others are zero."""
        pattern = _as_mask(mask)
        units = np.eye(pattern.size).reshape(-1, *pattern.shape)
        entries = np.flatnonzero(pattern)
        return cls(_entry_names(entries, len(pattern)), units[entries])

    @classmethod
    def from_operators(cls, operators: Mapping[str, Any]) -> Ansatz:
        """One coupling for each named two-site operator or Pauli string."""
        if not operators:
            raise ValueError("The ansatz is empty: give at least one operator.")
        matrices = []
        for name, operator in operators.items():
            if not isinstance(name, str) or not name:
                raise TypeError(f"The couplings' names must be text, not {name!r}.")
            try:
                matrices.append(as_hamiltonian({operator: 1} if _is_text(operator) else operator))
            except ValueError as error:
                raise ValueError(f"The operator named {name!r} is unusable. {error}") from error
        shapes = {name: matrix.shape for name, matrix in zip(operators, matrices, strict=True)}
        if len(set(shapes.values())) > 1 or matrices[0].ndim != 2:
            raise ValueError(f"The operators must be single matrices of one size, not {shapes}.")
        stacked = np.stack(matrices)
        stacked = stacked.astype(np.result_type(stacked, float))
        rows = _unit_rows(stacked)
        for count, name in enumerate(operators, 1):
            if np.linalg.matrix_rank(rows[:count], _RANK_TOLERANCE) < count:
                raise ValueError(
                    f"The operator named {name!r} is zero or a combination of those before it, "
                    "so its coupling is not defined: leave it out."
                )
        return cls(tuple(operators), stacked)

    @classmethod
    def from_symmetry(
        cls, generators: Sequence[Any] = (), *, elements: Sequence[Any] = (), mask: Any = None
    ) -> Ansatz:
        """All H that commute with G⊗1 + 1⊗G for each generator, and U⊗U for each group element.

        G and U act on one site. The couplings are the first independent entries h_i_j.

        >>> Ansatz.from_symmetry(spin_operators(1 / 2)).names
        ('h_0_0', 'h_1_1')
        """
        matrices = [np.asarray(matrix, complex) for matrix in (*generators, *elements)]
        shapes = sorted({matrix.shape for matrix in matrices})
        if len(shapes) != 1 or shapes[0] != shapes[0][:1] * 2 or math.prod(shapes[0]) < 4:
            raise ValueError(
                f"A symmetry is a list of d×d matrices on one site, but their shapes are {shapes}."
            )
        site = np.eye(shapes[0][0])
        pair = np.kron(site, site)
        symmetries = [np.kron(G, site) + np.kron(site, G) for G in matrices[: len(generators)]]
        symmetries += [np.kron(U, U) for U in matrices[len(generators) :]]
        conditions = [np.kron(S, pair) - np.kron(pair, S.T) for S in _scaled(np.stack(symmetries))]
        if mask is not None:
            pattern = _as_mask(mask)
            if pattern.shape != pair.shape:
                raise ValueError(f"The mask must have shape {pair.shape}, not {pattern.shape}.")
            conditions.append(np.diag(~pattern.ravel()))
        invariant = scipy.linalg.null_space(np.concatenate(conditions), _RANK_TOLERANCE).T
        if not len(invariant):
            raise ValueError("The ansatz is empty: no H with this mask has the symmetry.")
        rows, entries = row_echelon(invariant)
        rows = np.where(np.abs(rows - rows.round()) < 1e-12, rows.round(), rows)
        operators = np.real_if_close(rows, 1e-12).reshape(-1, *pair.shape)
        return cls(_entry_names(entries, len(pair)), operators)

    @property
    def d(self) -> int:
        return site_dimension(self.operators)

    def hamiltonian(self, couplings: Any) -> np.ndarray:
        """Σ cₖ Oₖ for couplings of shape (..., len(names))."""
        return np.tensordot(couplings, self.operators, 1)

    def couplings(self, H: Any) -> np.ndarray:
        """The couplings of the Hamiltonian in the ansatz's span that is closest to H."""
        H = np.asarray(H)
        return H.reshape(*H.shape[:-2], H.shape[-1] ** 2) @ self._dual

    def projection(self, H: Array) -> Array:
        """The Hamiltonian in the ansatz that is closest to H."""
        return project_on_basis(H, self.basis, real=self.hermitian)

    @functools.cached_property
    def _dual(self) -> np.ndarray:
        lengths = np.linalg.norm(self.operators, axis=(1, 2))
        return np.linalg.pinv(_unit_rows(self.operators)) / lengths[None]

    @functools.cached_property
    def basis(self) -> np.ndarray:
        """Orthonormal matrices that span the ansatz, over the reals if it is Hermitian."""
        span = orthonormal(_scaled(self.operators), real=False)
        if not self.hermitian:
            return span
        span = np.concatenate([span, 1j * span])
        skew = _real_rows(span - dagger(span))
        _, sizes, combinations = np.linalg.svd(skew.T)
        return np.tensordot(combinations[(sizes > _RANK_TOLERANCE).sum() :], span, 1)

    @functools.cached_property
    def allows_shift(self) -> bool:
        """Whether the identity is in the ansatz."""
        identity = np.eye(self.d**2)
        return bool(np.abs(self.hamiltonian(self.couplings(identity)) - identity).max() < 1e-10)

    def __repr__(self) -> str:
        kind = ", Hermitian" if self.hermitian else ""
        return f"Ansatz(d={self.d}{kind}, couplings: {', '.join(self.names)})"


def project_on_basis(H: Array, basis: Array, *, real: bool) -> Array:
    """H's part in the span of an orthonormal basis, over the reals or the complex numbers."""
    xp = namespace(H, basis)
    options = {} if xp is np else {"precision": "highest"}
    components = xp.tensordot(H, basis.conj().transpose(1, 2, 0), 2, **options)
    return xp.tensordot(components.real if real else components, basis, 1, **options)


def orthonormal(matrices: np.ndarray, *, real: bool) -> np.ndarray:
    """An orthonormal basis of the matrices' span, taken over the reals if `real`."""
    rows = _real_rows(matrices) if real else matrices.reshape(len(matrices), -1)
    left, sizes, _ = np.linalg.svd(rows, full_matrices=False)
    kept = sizes > _RANK_TOLERANCE
    return np.tensordot((left[:, kept] / sizes[None, kept]).conj().T, matrices, 1)


def as_ansatz(ansatz: Any, hermitian: bool = False) -> Ansatz:
    """Check what the user gave as an ansatz."""
    if _is_text(ansatz):
        if ansatz not in NAMED:
            raise ValueError(f"No ansatz is named {ansatz!r}. The names are {', '.join(NAMED)}.")
        ansatz = NAMED[ansatz]()
    if isinstance(ansatz, list | tuple) and all(map(_is_text, ansatz)):
        ansatz = {string: string for string in ansatz}
    if isinstance(ansatz, Mapping):
        ansatz = Ansatz.from_operators(ansatz)
    elif not isinstance(ansatz, Ansatz):
        ansatz = Ansatz.from_mask(ansatz)
    if hermitian and not ansatz.hermitian:
        ansatz = dataclasses.replace(ansatz, hermitian=True)
    if not len(ansatz.basis) or np.abs(traceless(ansatz.basis)).max() < _RANK_TOLERANCE:
        kind = "Hermitian H" if ansatz.hermitian else "H"
        raise ValueError(f"The ansatz holds no {kind} but multiples of the identity: widen it.")
    return ansatz


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _as_mask(mask: Any) -> np.ndarray:
    try:
        pattern = np.asarray(mask)
    except ValueError as error:
        raise ValueError("The rows of the mask must all have the same length.") from error
    side = pattern.shape[0] if pattern.ndim else 0
    if pattern.shape != (side, side) or side < 4 or math.isqrt(side) ** 2 != side:
        raise ValueError(
            f"A mask has shape (d*d, d*d), such as 4×4 or 9×9, but this one has {pattern.shape}. "
            "To give operators, name them in a dict."
        )
    if pattern.dtype.kind not in "biufc" or not np.isin(pattern, (0, 1)).all():
        raise ValueError("A mask holds only True and False, or 1 and 0. For H's own, give H != 0.")
    if not pattern.any():
        raise ValueError("The mask is empty: allow at least one entry of H to be non-zero.")
    return pattern != 0


def _entry_names(entries: Any, side: int) -> tuple[str, ...]:
    return tuple(f"h_{entry // side}_{entry % side}" for entry in entries)


def _scaled(matrices: np.ndarray) -> np.ndarray:
    return matrices / np.linalg.norm(matrices, axis=(1, 2), keepdims=True).clip(1e-300)


def _unit_rows(matrices: np.ndarray) -> np.ndarray:
    return _scaled(matrices).reshape(len(matrices), -1)


def _real_rows(matrices: np.ndarray) -> np.ndarray:
    rows = matrices.reshape(len(matrices), -1)
    return np.concatenate([rows.real, rows.imag], axis=1)


def _conserving(charges: Sequence[int], modulus: int = 0) -> np.ndarray:
    """The entries that keep the sum of the two sites' charges."""
    total = np.add.outer(charges, charges).ravel()
    change = np.subtract.outer(total, total)
    return (change % modulus if modulus else change) == 0


def _bilinear_biquadratic() -> dict[str, np.ndarray]:
    exchange = np.sum([np.kron(spin, spin) for spin in spin_operators(1)], axis=0).real
    return {"a": exchange, "b": exchange @ exchange}


def _two_doublets() -> dict[str, np.ndarray]:
    """The ten invariants of su(2)×su(2) on (2,1)⊕(1,2), with φ the states 0, 1 and ψ 2, 3."""
    phi, psi = np.eye(4)[:2], np.eye(4)[2:]
    epsilon = np.array([[0, 1], [-1, 0]])

    def keep(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ai,bj,ak,bl->ijkl", left, right, left, right)

    def swap(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return keep(left, right).swapaxes(0, 1)

    def convert(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.multiply.outer(target.T @ epsilon @ target, source.T @ epsilon @ source)

    tensors = [
        *(keep(phi, phi), swap(phi, phi), convert(phi, psi)),
        *(keep(psi, psi), swap(psi, psi), convert(psi, phi)),
        *(keep(phi, psi), swap(phi, psi), keep(psi, phi), swap(psi, phi)),
    ]
    return {name: each.reshape(16, 16) for name, each in zip("ABCDEFGHKL", tensors, strict=True)}


NAMED: dict[str, Callable[[], Any]] = {
    "6-vertex": lambda: _conserving([0, 1]),
    "7-vertex": lambda: _conserving([0, 1]) | np.eye(4, k=3, dtype=bool),
    "8-vertex": lambda: _conserving([0, 1], 2),
    "non-xyz": lambda: np.triu(np.ones((4, 4), bool)) | _conserving([0, 1]),
    "15-vertex": lambda: _conserving([0, 1, 3]),
    "19-vertex": lambda: _conserving([0, 1, 2]),
    "spin-1": _bilinear_biquadratic,
    "su2xsu2": _two_doublets,
}
