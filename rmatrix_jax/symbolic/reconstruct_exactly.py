"""Rational and trigonometric formulas with exact constants, for any site dimension."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sympy
from numpy.lib.stride_tricks import sliding_window_view
from sympy.polys.matrices import DomainMatrix

from .expansion import Expansion
from .modes import Mode, exact_modes, ladder_modes, mode_coefficients
from .recurrence import (
    MOST_FUNCTIONS,
    MOST_FUNCTIONS_PER_ENTRY,
    Series,
    characteristic,
    derivatives,
    multiply,
    normalisation,
    over_entry,
)

# Terms that a formula must match beyond those that determine it.
_SPARE_TERMS = 3


def exact_formulas(H: np.ndarray) -> Iterator[Expansion]:
    """Candidates for an H of SymPy numbers, computed in the field that they generate."""
    domain, entries = sympy.construct_domain(list(H.flat), field=True, extension=True)
    # With two transcendental numbers, relations such as sin² + cos² = 1 would go unseen.
    if domain.is_EX or (domain.is_FractionField and len(domain.symbols) > 1):
        return
    field, series = _Field(domain), Series(np.array(entries).reshape(H.shape))
    for rate, terms in itertools.chain(_whole(series, field), _entrywise(series, field)):
        products = [
            (mode.expression(field.to_sympy), field.to_sympy(matrix).reshape(H.shape))
            for mode, matrix in terms
        ]
        yield Expansion.of(field.to_sympy(rate), products)


class _Field:
    """Linear algebra on NumPy arrays of a SymPy domain's elements."""

    def __init__(self, domain: Any) -> None:
        self.domain = domain
        self.to_sympy = np.frompyfunc(functools.cache(domain.to_sympy), 1, 1)

    def matrix(self, rows: np.ndarray) -> DomainMatrix:
        return DomainMatrix(rows.tolist(), rows.shape, self.domain)

    def invert(self, matrix: np.ndarray) -> np.ndarray:
        return np.array(self.matrix(matrix).inv().to_list())


Terms = Iterable[tuple[Mode, np.ndarray]]


def _whole(series: Series, field: _Field, mask: Any = 1) -> Iterator[tuple[Any, Terms]]:
    """The rate and terms from one equation for all entries in the mask."""
    for r in range(1, MOST_FUNCTIONS + 1):
        if len(pivots := field.matrix(series.first(r + 1) * mask).to_sparse().rref()[1]) == r:
            break
    else:
        return
    curve = series.first(2 * r + _SPARE_TERMS)[:, pivots]
    scalar = normalisation(curve, field.invert)
    chi = characteristic(curve, scalar, field.invert)
    jet = derivatives(multiply(scalar[:r], series.first(r)))
    for modes in filter(
        None, [exact_modes(chi, field.domain), ladder_modes(chi) if r > 2 else None]
    ):
        matrices = mode_coefficients(modes, jet, field.invert)
        fitted = np.array([mode.series(len(curve)) for mode in modes]).T @ matrices[:, pivots]
        if (over_entry(fitted, 0) == over_entry(curve, 0)).all():
            # A constant Wronskian fixes the scalar's slope too, and the rate makes up for it.
            yield -scalar[1], zip(modes, matrices, strict=True)


def _entrywise(series: Series, field: _Field) -> Iterator[tuple[Any, Terms]]:
    """The same from one equation for each entry."""
    solve = functools.cache(lambda jet: _solve_entry(np.array(jet), field))
    for rate, normalised in _normalisations(series, field):
        matrices: dict[Mode, np.ndarray] = {}
        for entry, jet in enumerate(derivatives(normalised).T):
            if (solution := solve(tuple(jet))) is None:
                break
            for mode, coefficient in solution:
                matrices.setdefault(mode, normalised[0] * 0)[entry] = coefficient
        else:
            yield rate, matrices.items()


def _normalisations(series: Series, field: _Field) -> Iterator[tuple[Any, np.ndarray]]:
    """Rates and series in which a diagonal entry is 1, or the untwisted entries are entire."""
    terms = series.first(2 * MOST_FUNCTIONS_PER_ENTRY + _SPARE_TERMS)
    for pivot in {tuple(terms[:, k]): k for k in series.diagonal}.values():
        yield terms[1, pivot], over_entry(terms, pivot)
    for rate, untwisted in _whole(series, field, series.untwisted):
        corner: Any = sum(mode.series(len(terms)) * matrix[0] for mode, matrix in untwisted)
        yield rate, multiply(corner, over_entry(terms, 0))


def _solve_entry(jet: np.ndarray, field: _Field) -> list[tuple[Mode, Any]] | None:
    """The fewest modes, with coefficients, whose sum has these derivatives at zero."""
    if not any(jet):
        return []
    for r in range(1, MOST_FUNCTIONS_PER_ENTRY + 1):
        for *lower, leading in field.matrix(sliding_window_view(jet, r + 1)).nullspace().to_list():
            if leading and (
                modes := exact_modes(np.array([x / leading for x in lower]), field.domain)
            ):
                coefficients = mode_coefficients(modes, jet[:r], field.invert)
                return list(zip(modes, coefficients, strict=True))
    return None
