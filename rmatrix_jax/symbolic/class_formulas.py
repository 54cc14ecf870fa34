"""The formula of a two-state H: its class's, with its couplings put in, in its own basis."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy
from sympy import Expr

from ..algebra.gauge import Gauge, swap_sites
from . import functions_sympy
from .catalogue import FORMULAS
from .constants import from_float, tidy, tidy_all
from .exact_bases import change_basis_exactly, exact_inverse, triangular_bases, vertex_bases
from .expansion import Expansion
from .functions_sympy import U
from .matching import Match, find_matches
from .standard_forms import family_b_ratio, read_parameters, standard_form
from .tilted_xyz import tilted_xyz

_UNITS = np.eye(16, dtype=int).reshape(16, 4, 4)


def exact_formulas(H: np.ndarray, tolerance: float, noise: float) -> Iterator[Expansion]:
    """Formulas for an H of SymPy numbers. Floats pick the class and one of the exact bases."""
    for vertex in (True, False):
        bases = vertex_bases(H) if vertex else triangular_bases(H)
        bases = [ordered for basis in bases for ordered in (basis, basis[:, ::-1])]
        frames = _unit_columns(np.array(bases, dtype=complex).reshape(-1, 2, 2))
        tried = (frames[::2], frames[:0]) if vertex else (frames[:0], frames[::2])
        for match in find_matches(H.astype(complex), tolerance, noise, tried):
            overlaps = (frames.conj() * _unit_columns(match.gauge.basis)).sum(axis=1)
            if formula := _exact_formula(H, match, bases[np.abs(overlaps).sum(axis=1).argmax()]):
                yield formula
        if vertex:
            yield from tilted_xyz(H)


def _unit_columns(bases: np.ndarray) -> np.ndarray:
    return bases / np.linalg.norm(bases, axis=-2, keepdims=True)


def _exact_formula(H: np.ndarray, match: Match, basis: np.ndarray) -> Expansion | None:
    def rearrange(matrix: np.ndarray) -> np.ndarray:
        matrix = matrix.T if match.gauge.transpose else matrix
        return swap_sites(matrix) if match.gauge.swap else matrix

    standard = rearrange(change_basis_exactly(H, exact_inverse(basis)))
    if match.name == "classB":
        ratio = tidy(family_b_ratio(standard[None])[0]) or 1
        basis = tidy_all(basis * ([1, ratio] if match.gauge.transpose else [ratio, 1]))
        standard = rearrange(change_basis_exactly(H, exact_inverse(basis)))
    parameters, shift = read_parameters(match.name, standard[None])
    parameters = {key: tidy(value[0]) for key, value in parameters.items()}
    fitted = np.array(FORMULAS[match.name].hamiltonian(**parameters)) + shift * np.eye(4, dtype=int)
    if any(tidy_all(fitted - standard).flat):
        return None
    formula = _standard(match.name, parameters, shift[0], functions_sympy, object)
    return formula.transformed(lambda matrix: change_basis_exactly(rearrange(matrix), basis))


def _standard(
    name: str, parameters: Mapping[str, Expr], shift: Expr, functions: Any, dtype: type
) -> Expansion:
    if name == "4v" and _mostly_shift([complex(value) for value in parameters.values()]):
        shift = shift + parameters["a1"]
        parameters = {key: tidy(value - parameters["a1"]) for key, value in parameters.items()}
    rate, rows = FORMULAS[name].braid(functions, U, **parameters)
    entries = (entry for row in rows for entry in row)
    return Expansion.of(rate + shift, zip(entries, _UNITS.astype(dtype), strict=True))


def _mostly_shift(energies: list[complex]) -> bool:
    """Whether exp(energy u) would overflow before the energies' differences showed."""
    return bool(abs(energies[0]) > 10 * np.abs(np.subtract(energies, energies[0])).max())


@dataclass(frozen=True)
class _FloatFunctions:
    """`functions_sympy` for couplings known to about `noise` times `size`, the norm of H.

    A rate that is zero within that accuracy gives the limit, and a small one a form that does
    not cancel.
    """

    size: float
    noise: float

    cosh = staticmethod(sympy.cosh)

    def exp(self, exponent: Expr) -> Expr:
        return sympy.exp(self._chop(exponent.subs(U, 1), 1) * U)

    def sqrt(self, square: Expr) -> Expr:
        return functions_sympy.sqrt(self._chop(square, 2))

    def roots(self, mean: Expr, product: Expr) -> tuple[Expr, Expr]:
        if self._chop(mean**2 - product, 4) == 0:
            return mean, mean
        return functions_sympy.roots(mean, product)

    def sinhc(self, w: Expr, u: Expr) -> Expr:
        return functions_sympy.sinhc(self._chop(w, 1), u)

    def coshc(self, w: Expr, u: Expr) -> Expr:
        return 2 * self.sinhc(w, u / 2) ** 2

    def expc(self, w: Expr, u: Expr) -> Expr:
        if abs(complex(w)) > 1e-2 * self.size:
            return functions_sympy.expc(tidy(w), u)
        return 2 * self.exp(w * u / 2) * self.sinhc(w, u / 2)

    def jacobi(self, u: Expr, p: Expr, q: Expr) -> tuple[Expr, Expr, Expr]:
        q = p if self._chop(p - q, 2) == 0 else q
        return functions_sympy.jacobi(u, self._chop(p, 2), self._chop(q, 2))

    def _chop(self, value: Expr, degree: int) -> Expr:
        return from_float(complex(value), self.noise * self.size**degree)


def float_formula(match: Match, noise: float) -> Expansion:
    """The formula in floats, taking what is below `noise`, relative to H, to be zero."""
    standard = standard_form(match.name, dict(match.parameters))
    size = np.abs(standard - standard[0, 0] * np.eye(4)).max() or 1.0
    parameters = {
        key: from_float(value, None if match.name == "class3" else noise * size)
        for key, value in match.parameters.items()
    }
    shift = from_float(match.gauge.shift)
    formula = _standard(match.name, parameters, shift, _FloatFunctions(size, noise), complex)
    gauge: Gauge = replace(match.gauge, shift=0.0)
    rate = from_float(complex(formula.rate), noise * size)
    return replace(formula, rate=rate).transformed(gauge.hamiltonian)
