"""The bases of `frames`, in exact arithmetic."""

import numpy as np
import sympy

from .constants import PAULIS, roots_in_field, tidy, tidy_all
from .frames import BELOW_THE_FLAG, candidate_axes, pauli_couplings, shear_conditions
from .functions_sympy import sqrt

_ONE, _FLIP = PAULIS[0], PAULIS[1]


def change_basis_exactly(operator: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(Ω⊗Ω) X (Ω⊗Ω)⁻¹ for arrays of SymPy numbers."""
    pair, inverse = (tidy_all(np.kron(x, x)) for x in (basis, exact_inverse(basis)))
    return tidy_all(tidy_all(pair @ operator) @ inverse)


def exact_inverse(basis: np.ndarray) -> np.ndarray:
    (a, b), (c, d) = basis
    return tidy_all(np.array([[d, -b], [-c, a]]) * tidy(1 / tidy(a * d - b * c)))


def vertex_bases(H: np.ndarray) -> list[np.ndarray]:
    """The eigenvectors of n·σ for each candidate axis n in the field of H's entries."""
    bases = [_ONE]
    for x, y, z in dict.fromkeys(
        map(tuple, tidy_all(candidate_axes(tidy_all(pauli_couplings(H, PAULIS)), _eigenvalues)))
    ):
        up, down = tidy(x + sympy.I * y), tidy(x - sympy.I * y)
        if (length := sqrt(x**2 + y**2 + z**2)) == 0:
            continue
        if up != 0:
            bases.append(np.array([[z + length, z - length], [up, up]]))
        elif down != 0:
            bases.append(np.array([[down, down], [length - z, -length - z]]))
    return bases


def triangular_bases(H: np.ndarray) -> list[np.ndarray]:
    """Bases in which H is triangular and one of the `shear_conditions` holds."""
    # A shear of the second vector, seen in the flipped basis, is one of the first.
    below = _shear_series(H, _FLIP)[:, ::-1, ::-1][:, *BELOW_THE_FLAG].T
    slopes = next((roots_in_field(row[::-1]) for row in below if any(row != 0)), [0])
    bases = []
    for flag in [*(_shear(slope).T for slope in slopes), _FLIP]:
        series = _shear_series(H, flag)
        if all(series[0][BELOW_THE_FLAG] == 0):
            conditions = map(tidy_all, shear_conditions(series))
            shears = [0, *(x for row in conditions for x in roots_in_field(row[::-1]))]
            bases += [tidy_all(flag @ _shear(x)) for x in dict.fromkeys(shears)]
    return bases


def _eigenvalues(matrix: np.ndarray) -> list[sympy.Expr]:
    return roots_in_field(characteristic_cubic(matrix))


def characteristic_cubic(matrix: np.ndarray) -> np.ndarray:
    """The characteristic polynomial of a traceless 3×3 matrix, highest power first."""
    square = tidy_all(matrix @ matrix)
    return tidy_all([1, 0, -np.trace(square) / 2, -np.trace(square @ matrix) / 3])


def _shear(x: sympy.Expr | int) -> np.ndarray:
    return tidy_all([[1, x], [0, 1]])


def _shear_series(H: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The coefficients of H in the basis `basis @ _shear(x)`, a quartic in x."""
    raising = _shear(1) - _ONE
    generator = np.kron(raising, _ONE) + np.kron(_ONE, raising)
    series = [change_basis_exactly(H, exact_inverse(basis))]
    for order in range(1, 5):
        series.append(tidy_all((series[-1] @ generator - generator @ series[-1]) / order))
    return np.array(series)
