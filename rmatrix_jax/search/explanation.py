"""Why a Hamiltonian fails Reshetikhin's test, and what would pass instead."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

from .._common import least_squares
from .._common.batch import CpuSizes, Kernel, run_batch
from .._common.precision import by_precision
from ..algebra import reshetikhin
from ..algebra.display import matrix_text, number_text
from ..algebra.tensors import Array, kron, site_dimension
from .ansatz import orthonormal
from .nearest import MAX_JACOBIAN_ENTRIES, Nearest, nearest_integrable

_ATTEMPTS = 4
_MAX_DIMENSION = 6


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What is known about one tested H. Its text form says the same in words.

    Where `density` is not None it passes the test, and
    H = density + (field⊗1 + 1⊗field)/2 + (imbalance⊗1 − 1⊗imbalance).

    Attributes:
        nearest: the closest passing Hamiltonian, or None if H passes or d is above 5.
        density: a passing density of the same chain, or of the chain without a conserved field.
        field: that one-site field, or None if `density` gives the very same chain.
        imbalance: the one-site operator whose terms cancel on a ring, or None if none is needed.
    """

    residual: float
    tolerance: float
    nearest: Nearest | None = None
    density: np.ndarray | None = None
    field: np.ndarray | None = None
    imbalance: np.ndarray | None = None

    @property
    def distance(self) -> float | None:
        """The Frobenius distance to the nearest passing Hamiltonian."""
        if self.residual <= self.tolerance:
            return 0.0
        return None if self.nearest is None else float(self.nearest.distance)

    def __repr__(self) -> str:
        numbers = f"residual {self.residual:.2g}, tolerance {self.tolerance:.2g}"
        if self.residual <= self.tolerance:
            return f"H passes Reshetikhin's test ({numbers})."
        lines = [
            f"H fails Reshetikhin's test ({numbers}), so this density has no regular "
            "difference-form R-matrix."
        ]
        if self.field is not None:
            lines.append(
                "The chain is a passing one plus a conserved field B on every site, with "
                f"B = {_inline(self.field)}. Without the field it has the density"
            )
        elif self.imbalance is not None:
            lines.append(
                "The same chain passes with another density, H − (A⊗1 − 1⊗A) for "
                f"A = {_inline(self.imbalance)}:"
            )
        if self.density is not None:
            lines.append(matrix_text(self.density))
        if self.nearest is not None:
            relative = float(self.nearest.relative_distance)
            lines.append(
                f"The nearest passing H found is at distance {self.distance:.3g}, "
                f"which is {relative:.2g} of the size of H's traceless part."
            )
            if relative < 1e-3:
                lines.append("If H was rounded, nearest_integrable(H).hamiltonian restores it.")
        return "\n".join(lines)


@dataclass(frozen=True)
class _Remove(Kernel):
    """Subtract the combination of some operators that leaves the smallest obstruction."""

    def init(self, member: tuple[Array, Array], shared: Any, key: jax.Array) -> tuple[Array, Array]:
        (start, allowed), (H, operators) = member, shared

        def residual(x: Array) -> Array:
            return reshetikhin.obstruction(H - jnp.tensordot(allowed * x, operators, 1)).ravel()

        fit = least_squares.minimise(residual, start, tolerance=by_precision(1e-15, 1e-7))
        return allowed * fit.x, fit.norm


def explain(H: np.ndarray, residual: float, tolerance: float) -> Explanation:
    if residual <= tolerance:
        return Explanation(residual, tolerance)
    d = site_dimension(H)
    nearest = None
    if d**10 <= MAX_JACOBIAN_ENTRIES:
        # As a batch, so that finding none is no error.
        outcome = jax.tree.map(lambda leaf: leaf[0], nearest_integrable(H[None]))
        nearest = outcome if outcome.found else None
    other = _other_density(H, tolerance) if d <= _MAX_DIMENSION else ()
    return Explanation(residual, tolerance, nearest, *other)


def _other_density(H: np.ndarray, tolerance: float) -> tuple[np.ndarray | None, ...]:
    """The density, the field and the imbalance; nothing if no such split makes H pass."""
    unit, scale = reshetikhin.unit_traceless(H.astype(complex))
    one_site = _traceless_hermitian_basis(site_dimension(H))
    fields = _conserved_fields(unit, one_site, tolerance)
    count = len(one_site)
    operators = np.concatenate([_difference(one_site), _average(fields)])
    # The simplest account first: another density, then a field, then both.
    kinds = np.repeat([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]], count, axis=1)
    allowed = np.repeat(kinds[: 3 if fields.any() else 1], _ATTEMPTS, axis=0)
    starts = np.random.default_rng(0).normal(size=allowed.shape) / np.sqrt(count) + 0j
    starts[::_ATTEMPTS] = 0
    starts[1::_ATTEMPTS] = np.linalg.lstsq(operators.reshape(2 * count, -1).T, unit.ravel())[0]
    starts[_ATTEMPTS - 1 :: _ATTEMPTS] *= np.exp(1j * np.arange(2 * count))[None]
    solutions, norms = run_batch(
        _Remove(),
        (starts, allowed),
        allowed.shape[:1],
        shared=(unit, operators),
        cpu_sizes=CpuSizes(256, 1),
    )
    for x in solutions[norms <= tolerance]:
        imbalance = scale * np.tensordot(x[:count], one_site, 1)
        field = scale * np.tensordot(x[count:], fields, 1)
        density = H - _difference(imbalance) - _average(field)
        if reshetikhin.residual(density) <= tolerance:
            negligible = by_precision(1e-13, 1e-6) * scale
            parts = [_tidy(part, negligible) for part in (density, field, imbalance)]
            return tuple(part if part.any() else None for part in parts)
    return ()


def _traceless_hermitian_basis(d: int) -> np.ndarray:
    units = np.eye(d * d).reshape(-1, d, d)
    hermitian = (1 + 1j) * units + (1 - 1j) * units.swapaxes(1, 2)
    means = np.trace(hermitian, axis1=1, axis2=2)[:, None, None] / d
    return orthonormal(hermitian - means * np.eye(d)[None], real=True)


def _conserved_fields(H: np.ndarray, one_site: np.ndarray, tolerance: float) -> np.ndarray:
    """Each basis operator's projection on the B whose sum over a ring commutes with the chain."""
    commutators = (_average(one_site) @ H - H @ _average(one_site)).reshape(len(one_site), -1).T
    cancelling = scipy.linalg.orth(_difference(one_site).reshape(len(one_site), -1).T)
    left = commutators - cancelling @ (cancelling.conj().T @ commutators)
    _, sizes, directions = np.linalg.svd(left, full_matrices=False)
    conserved = directions[sizes <= tolerance]
    return np.tensordot(conserved.T @ conserved.conj(), one_site, 1)


def _difference(A: np.ndarray) -> np.ndarray:
    identity = np.eye(A.shape[-1])
    return kron(A, identity) - kron(identity, A)


def _average(B: np.ndarray) -> np.ndarray:
    identity = np.eye(B.shape[-1])
    return (kron(B, identity) + kron(identity, B)) / 2


def _tidy(matrix: np.ndarray, negligible: float) -> np.ndarray:
    real, imag = (np.where(np.abs(x) > negligible, x, 0) for x in (matrix.real, matrix.imag))
    return real + 1j * imag if imag.any() else real


def _inline(matrix: np.ndarray) -> str:
    rows = (", ".join(number_text(entry, 8) for entry in row) for row in matrix)
    return "[" + ", ".join(f"[{row}]" for row in rows) + "]"
