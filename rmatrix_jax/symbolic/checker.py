"""Check an R-matrix that the user has written."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..algebra import yang_baxter
from ..algebra.display import matrix_text
from ..algebra.gauge import swap_sites
from ..algebra.tensors import kron, permute, site_dimension, split_sites
from .user_matrix import UserMatrix

_POINTS = 12
_LARGEST_EXPONENT = 300


@dataclass(frozen=True, eq=False)
class Report:
    """What `check_r_matrix` found. It is true if the equation holds and `braided` is not set.

    Errors are relative and blind to a scalar function in front of R. If `braided` is set, all
    fields describe P times the given matrix.

    Attributes:
        yang_baxter_error: the worst error for |u|, |v|, |u − v| ≤ `u_max`, as in `Solution.error`.
        regularity_error: how far R(0) is from a multiple of P.
        unitarity_error: how far R₁₂(u) R₂₁(−u) is from a multiple of 1.
        crossing_error: None unless a crossing matrix was given.
        hamiltonian: P R′(0) once R is scaled to R(0) = P, or None if R is not regular.
        braided: whether the given matrix is Ř = PR in place of R.
        solves_as_given: whether the equation holds for the given matrix, regular or not.
    """

    yang_baxter_error: float
    regularity_error: float
    unitarity_error: float
    crossing_error: float | None
    hamiltonian: np.ndarray | None
    braided: bool
    solves_as_given: bool
    u_max: float
    tolerance: float

    @property
    def solves(self) -> bool:
        """Whether the Yang-Baxter equation holds, in either convention."""
        return self.yang_baxter_error <= self.tolerance

    @property
    def regular(self) -> bool:
        return self.regularity_error <= self.tolerance

    @property
    def unitary(self) -> bool:
        return self.unitarity_error <= self.tolerance

    @property
    def crossing_symmetric(self) -> bool | None:
        return None if self.crossing_error is None else self.crossing_error <= self.tolerance

    def __bool__(self) -> bool:
        return self.solves and not self.braided

    def __repr__(self) -> str:
        errors = {
            f"Yang-Baxter equation for |u| <= {self.u_max:.3g}": self.yang_baxter_error,
            "regularity": self.regularity_error,
            "braided unitarity": self.unitarity_error,
            "crossing": self.crossing_error,
        }
        lines = [
            f"{name}: {'holds' if error <= self.tolerance else 'FAILS'}, error {error:.1e}"
            for name, error in errors.items()
            if error is not None
        ]
        if self.braided:
            claim = "works only" if self.solves and not self.solves_as_given else "is regular only"
            lines.insert(
                0,
                f"This matrix {claim} in the other convention, as Ř = PR. Multiply it by P from "
                "the left to get R, for which:",
            )
        if self.hamiltonian is not None:
            lines.append(f"H =\n{matrix_text(self.hamiltonian)}")
        return "\n".join(lines)


def check_r_matrix(
    R: Any,
    *,
    crossing: tuple[Any, complex] | None = None,
    u_max: float | None = None,
    tolerance: float | None = None,
    **couplings: complex,
) -> Report:
    """Test R₁₂(u−v) R₁₃(u) R₂₃(v) = R₂₃(v) R₁₃(u) R₁₂(u−v) and R's other properties.

    Args:
        R: a function of one real number, a SymPy matrix in one symbol, or anything with a method
            `R(u)`. A function of two numbers, or a matrix in u and v, is taken as R(u, v).
        crossing: a one-site matrix C and a shift ρ, to test that R(u), transposed on its second
            site, is a multiple of (C⊗1) R(−u−ρ) (C⊗1)⁻¹.
        u_max: the range to test. The default is 1/‖H‖, since any H passes on a short one.
        tolerance: the largest error that counts as zero: 1e-9, or 1e-4 for 32-bit values.
        couplings: values for a SymPy matrix's other symbols, or a function's keywords.

    >>> P = np.eye(4)[[0, 2, 1, 3]]
    >>> report = check_r_matrix(lambda u: P + u * np.eye(4), crossing=([[0, 1], [-1, 0]], 1))
    >>> bool(report), report.regular, report.unitary, report.crossing_symmetric
    (True, True, True, True)
    >>> print(check_r_matrix(lambda u: np.eye(4) + u * P))
    This matrix works only in the other convention, as Ř = PR...
    """
    for name, value in {"u_max": u_max, "tolerance": tolerance}.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be positive and finite, not {value}.")
    if crossing is not None and not (isinstance(crossing, tuple | list) and len(crossing) == 2):
        raise ValueError("crossing must be a matrix and a shift: crossing=(C, shift).")
    given = UserMatrix(R, couplings)
    if crossing is not None and not given.difference_form:
        raise ValueError("Crossing is defined here for R(u), and this R takes u and v.")
    with np.errstate(all="ignore"):
        reach = u_max or float(np.min(given.u_max or 0)) or _natural_range(given)
        origin, slope = given.at_zero(reach)
        limit = tolerance or (1e-9 if given.rounding < 1e-10 else 1e-4)

        def report(braided: bool) -> Report:
            convert = permute if braided else np.asarray

            def matrix(u: np.ndarray, v: np.ndarray) -> np.ndarray:
                values = convert(given(u, v))
                return values / np.abs(values).max(axis=(-2, -1), keepdims=True)

            at_zero = permute(convert(origin))
            scale = at_zero.diagonal().mean()
            regularity = _mismatch(at_zero, np.eye(len(at_zero)))
            H = _clean(permute(convert(slope)) / scale) if regularity <= limit else None
            u, v, w = _points(reach, given.difference_form)
            product = matrix(u, w) @ swap_sites(matrix(w, u))
            error = _worst(yang_baxter.error(matrix, u, v, w))
            return Report(
                error,
                regularity,
                _mismatch(product, np.eye(len(at_zero))),
                None if crossing is None else _crossing_error(matrix, u, *crossing),
                H,
                braided,
                error <= limit,
                reach,
                limit,
            )

        direct = report(braided=False)
        if direct.solves and direct.regular:
            return direct
        other = replace(report(braided=True), solves_as_given=direct.solves)
    # A diagonal Ř solves both equations, and then regularity tells which is meant.
    return other if (other.solves, other.regular) > (direct.solves, direct.regular) else direct


def _natural_range(given: UserMatrix) -> float:
    """The u at which R, apart from a scalar, has changed by its own size; 1 if it never does."""
    origin, slope = given.at_zero(1.0)
    rate = np.vdot(origin, slope) / np.vdot(origin, origin)
    speed = float(np.linalg.norm(slope - rate * origin, 2) / np.linalg.norm(origin, 2))
    speed = speed if speed > 1e3 * given.rounding * (1 + abs(rate)) else 1.0
    exponent = _LARGEST_EXPONENT if given.rounding < 1e-10 else _LARGEST_EXPONENT / 8
    return float(1 / max(speed, abs(rate) / exponent))


def _points(reach: float, difference_form: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Real u, v and w whose differences reach nearly to `reach`, in every order."""
    rng = np.random.default_rng(0)
    spread = reach * rng.uniform(0.5, 1, _POINTS)
    u, v, w = rng.permuted(np.outer([-0.5, 0.5, 0], spread), axis=0)
    u, v, w = (np.where(x == 0, spread * rng.uniform(-0.4, 0.4, _POINTS), x) for x in (u, v, w))
    return (u - w, v - w, 0 * w) if difference_form else (u, v, w)


def _crossing_error(R: yang_baxter.RMatrix, u: np.ndarray, C: Any, shift: complex) -> float:
    values = R(u, 0 * u)
    d, C, shift = site_dimension(values), np.array(C, dtype=complex), complex(shift)
    if C.shape != (d, d) or np.linalg.matrix_rank(C) < d:
        raise ValueError(f"The crossing matrix must be an invertible {d}×{d} matrix.")
    C = kron(C, np.eye(d))
    crossed = C @ R(-u - (shift if shift.imag else shift.real), 0 * u) @ np.linalg.inv(C)
    return _mismatch(split_sites(values).swapaxes(-3, -1).reshape(values.shape), crossed)


def _mismatch(first: np.ndarray, second: np.ndarray) -> float:
    """The worst sine of the angle between matrices that should be proportional."""
    first, second = (
        x / np.linalg.norm(x, axis=(-2, -1), keepdims=True)
        for x in np.broadcast_arrays(first, second)
    )
    overlap = (second.conj() * first).sum(axis=(-2, -1), keepdims=True)
    return _worst(np.linalg.norm(first - overlap * second, axis=(-2, -1)))


def _worst(errors: np.ndarray) -> float:
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())


def _clean(H: np.ndarray) -> np.ndarray:
    return H if np.abs(H.imag).max() > 1e-12 * np.abs(H).max() else H.real
