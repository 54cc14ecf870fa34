"""The R-matrix of a Hamiltonian as a formula."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from ..algebra import yang_baxter
from ..algebra.gauge import change_basis
from ..algebra.tensors import identity_like, permute, site_dimension, traceless
from . import class_formulas, reconstruct_exactly, reconstruct_floats
from .constants import exact_readings
from .evaluation import values_at
from .functions_sympy import U
from .given import Accuracy, concrete_hamiltonian, for_each
from .matching import find_matches
from .site_bases import balancing_basis

MAX_DIMENSION = 8
YANG_BAXTER_TOLERANCE = 1e-10

# In units of 1/‖H‖. Near u = 0 any H seems solved, and so does a series that was cut short.
_CHECKED_RADII = np.geomspace(0.3, 10, 8)
_CIRCLE = 0.1 * np.exp(2j * np.pi * np.arange(16) / 16)


def closed_form(H: Any, *, tolerance: float | None = None, progress: bool | None = None) -> Any:
    """R(u) as a SymPy matrix in H's own basis, with R(0) = P and P R′(0) = H, or None.

    For d = 2 it is the formula of H's class. For d ≥ 3 it is reconstructed from the Taylor
    series of the solution, if that is rational or trigonometric. Constants are exact where the
    entries of H are rationals or simple surds. Every formula has met the Yang-Baxter equation
    to 1e-10 at complex points that played no part in finding it.

    Args:
        H: one density with d ≤ 8, or a batch, which gives nested lists of results.
        tolerance: how far P R′(0) may lie from H, as in `classify`.
        progress: whether a batch shows a progress bar; by default on a terminal, after a second.

    >>> closed_form(np.eye(4)[[0, 2, 1, 3]])
    Matrix([
    [u + 1, 0, 0,     0],
    [    0, u, 1,     0],
    [    0, 1, u,     0],
    [    0, 0, 0, u + 1]])
    >>> closed_form({"XX": 1, "YY": 1, "ZZ": 0.5})[1, 1]
    2*sqrt(3)*exp(-u/2)*sin(sqrt(3)*u)/3
    """
    given, H = H, concrete_hamiltonian(H, "closed_form", MAX_DIMENSION)
    if H.ndim > 2:
        return for_each(lambda h: closed_form(h, tolerance=tolerance), H, "closed_form", progress)
    if (largest := float(np.abs(H).max())) and not 1e-50 < largest < 1e50:
        raise ValueError(
            f"H's entries are of size {largest:.0e}, and their powers in a formula would leave "
            "the range of floats. Use units in which they lie between 1e-50 and 1e50."
        )
    accuracy = Accuracy.of(H, tolerance)
    if not accuracy.integrable:
        return None
    double = H.astype(complex)
    basis = balancing_basis(double)
    # Wrong candidates may overflow, and then they fail the check.
    with np.errstate(all="ignore"):
        for rate, R in _candidates(given, H, accuracy, basis):
            if _holds(complex(rate), R, double, basis, accuracy.tolerance):
                return R * sympy.exp(rate * U)
    return None


def _candidates(
    given: Any, H: np.ndarray, accuracy: Accuracy, basis: np.ndarray
) -> Iterator[tuple[sympy.Expr, sympy.Matrix]]:
    """Rates and matrices: exact before floating, and those cleared of noise before the others."""
    for exact in exact_readings(given, H):
        double = exact.astype(complex)
        sharp = Accuracy.of(double, rounding=np.finfo(float).eps)
        if not sharp.integrable:
            continue
        if site_dimension(H) == 2:
            formulas = class_formulas.exact_formulas(exact, sharp.tolerance, sharp.noise)
        else:
            formulas = reconstruct_exactly.exact_formulas(exact)
        yield from ((formula.rate, formula.matrix()) for formula in formulas)
    H = H.astype(complex)
    if site_dimension(H) == 2:
        for match in find_matches(H, accuracy.tolerance, accuracy.noise):
            for noise in (100 * max(accuracy.noise, match.residual), 0.0):
                formula = class_formulas.float_formula(match, noise)
                yield formula.rate, formula.matrix(min(noise, 1e-13))
    for formula in reconstruct_floats.float_formulas(H, basis, accuracy.noise):
        yield from ((formula.rate, formula.matrix(negligible)) for negligible in (1e-13, 0.0))


def _holds(
    rate: complex, R: sympy.Matrix, H: np.ndarray, basis: np.ndarray, tolerance: float
) -> bool:
    """Whether exp(rate u) R solves the equation, is regular, and has the Hamiltonian H."""
    size = np.linalg.norm(traceless(H), 2) or np.abs(H).max() or 1.0
    natural = np.linalg.norm(change_basis(traceless(H), np.linalg.inv(basis)), 2) or size
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random((2, len(_CHECKED_RADII))))
    u, v = _CHECKED_RADII / natural * phases
    points = np.concatenate([u - v, u, v, _CIRCLE / size, [0]])
    *factors, circle = np.split(permute(values_at(R, {"u": points})), len(u) * np.arange(1, 4))
    errors = [yang_baxter.braided_error(*three) for three in zip(*factors, strict=True)]
    slope = np.tensordot(size / _CIRCLE, circle[:-1], 1) / len(_CIRCLE)
    one = identity_like(H)
    return bool(
        np.max(errors) <= YANG_BAXTER_TOLERANCE
        and np.abs(circle[-1] - one).max() <= YANG_BAXTER_TOLERANCE
        and np.abs(slope + rate * one - H).max() <= 3 * tolerance * size
    )
