"""Rational and trigonometric formulas in floats, for any site dimension."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..algebra.gauge import change_basis
from ..algebra.tensors import mean_eigenvalue, traceless
from .constants import from_float, tidy
from .expansion import Expansion
from .recurrence import Series
from .refinement import Fit, refine
from .series_fits import entrywise_fits, whole_fits
from .site_bases import charge_basis

_CLOSE = 0.05
_MOST_REFINED = 3
# Refining a dense fit with more modes takes seconds, so it comes last.
_FEW_MODES = 5


def float_formulas(H: np.ndarray, basis: np.ndarray, noise: float) -> Iterator[Expansion]:
    """Candidates for an H with that relative noise, the simplest first, worked out in `basis`."""
    h = change_basis(traceless(H), np.linalg.inv(basis))
    size = float(np.linalg.norm(h, 2)) or 1.0
    for fit in _solutions(h / size, noise * np.linalg.cond(basis) ** 2):
        yield _in_user_units(fit, basis, size, mean_eigenvalue(H))


def _solutions(h: np.ndarray, noise: float) -> Iterator[Fit]:
    """The fits that solve the equation as they are, and then those that can be made to."""
    series, rough = Series(h), []
    for fit, residual in whole_fits(series, noise):
        if fit.solves(1e-11):
            yield fit
        rough.append((fit, residual))
    good = 30 * max(noise, min((residual for _, residual in rough), default=0))
    plausible = [fit for fit, residual in rough if residual < good]
    yield from _refined((fit for fit in plausible if len(fit.modes) <= _FEW_MODES), h, noise)
    yield from _refined(entrywise_fits(series, noise), h, noise)
    if (basis := charge_basis(h, noise)) is not None:
        sparse = change_basis(h, np.linalg.inv(basis))
        for fit in _refined(entrywise_fits(Series(sparse), 10 * noise), sparse, noise):
            yield replace(fit, matrices=change_basis(fit.matrices, basis))
    yield from _refined((fit for fit in plausible if len(fit.modes) > _FEW_MODES), h, noise)


def _refined(fits: Iterator[Fit], h: np.ndarray, noise: float) -> Iterator[Fit]:
    close = sorted((fit for fit in fits if fit.error() < _CLOSE), key=lambda fit: len(fit.modes))
    refined = (refine(fit, h, noise) for fit in close[:_MOST_REFINED])
    return (fit for fit in refined if fit.solves(1e-10))


def _in_user_units(fit: Fit, basis: np.ndarray, size: float, shift: complex) -> Expansion:
    def number(value: complex, degree: int) -> Any:
        return from_float(complex(value) * size**degree, 1e-14 * size**degree)

    products = []
    for mode, matrix in zip(fit.modes, change_basis(fit.matrices, basis), strict=True):
        mode = replace(mode, centre=number(mode.centre, 1), square=number(mode.square, 2))
        products.append((mode.expression(tidy), matrix * size ** (mode.power + mode.sines)))
    return Expansion.of(number(fit.rate + shift / size, 1), products)
