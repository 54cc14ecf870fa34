"""Bases in which a two-state H might take a standard form of the catalogue.

A vertex class commutes with n·σ ⊗ n·σ for some axis n, and the other classes are triangular.
Either property fixes the basis up to roots of small polynomials, so no search is needed. The
bases are scaled to have entries equal to 1, which keeps them simple where H is simple.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from .._common.paulis import pauli_matrix
from ..algebra.gauge import change_basis
from ..algebra.tensors import kron

SIGMA = np.array([pauli_matrix(letter) for letter in "IXYZ"])
_FLIP = np.eye(2)[::-1]
BELOW_THE_FLAG = ([3, 1, 2, 3, 3], [0, 0, 0, 1, 2])
_NEGLIGIBLE = 1e-14
# Candidates nearer than this are one root, found with different accuracy.
_SAME_ROOT = 1e-3
_MOST_DIRECTIONS = 6


def in_frames(h: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """h in each of the bases, whose vectors are the columns."""
    return change_basis(h, np.linalg.inv(frames))


def skewness(frames: np.ndarray) -> np.ndarray:
    """The condition number once the basis vectors have equal lengths."""
    return np.linalg.cond(frames / np.linalg.norm(frames, axis=-2, keepdims=True))


def vertex_frames(h: np.ndarray, slack: float) -> np.ndarray:
    """Bases in which h, of norm 1, has the eight-vertex pattern to within `slack`."""
    axes = _unit_axes(h)
    squares = (axes**2).sum(axis=1)
    usable = np.abs(squares) > _NEGLIGIBLE
    axes, squares = axes[usable], squares[usable]
    spins = np.tensordot(axes, SIGMA[1:], 1)
    pairs = kron(spins, spins)
    defects = np.linalg.norm(pairs @ h - h @ pairs, axis=(1, 2)) / np.abs(squares)
    chosen = _distinct(axes, defects, slack)
    frames = np.linalg.eig(spins[chosen]).eigenvectors
    lower_is_larger = np.abs(frames[:, 1:]) > 1.001 * np.abs(frames[:, :1])
    frames = frames / np.where(lower_is_larger, frames[:, 1:], frames[:, :1])
    misordered = np.abs(frames[:, 0, 1]) > 1.001 * np.abs(frames[:, 0, 0])
    return np.where(misordered[:, None, None], frames @ _FLIP, frames)


def pauli_couplings(H: np.ndarray, paulis: np.ndarray = SIGMA) -> np.ndarray:
    """The coefficients of σa ⊗ σb, with σ0 = 1. For an exact H, give exact Pauli matrices."""
    return (
        np.einsum(
            "aij,bkl,jlik->ab", paulis, paulis, H.reshape(2, 2, 2, 2), optimize=H.dtype == object
        )
        / 4
    )


def _unit_axes(h: np.ndarray) -> np.ndarray:
    axes = candidate_axes(
        pauli_couplings(h), lambda matrix: _roots(np.poly(matrix)[::-1], negligible=0)
    )
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    return (axes / np.where(lengths > 0, lengths, 1))[lengths[:, 0] > 0]


def candidate_axes(couplings: np.ndarray, eigenvalues: Callable[[np.ndarray], Any]) -> np.ndarray:
    """z, x, y, the fields, the Dzyaloshinskii-Moriya vector and the exchange's principal axes.

    The couplings of σa ⊗ σb may be floats or SymPy numbers.
    """
    one, exchange = np.eye(3, dtype=int), couplings[1:, 1:]
    moriya = (exchange - exchange.T)[[1, 2, 0], [2, 0, 1]]
    axes: list[Any] = [one[[2, 0, 1]], [couplings[0, 1:], couplings[1:, 0], moriya]]
    symmetric = (exchange + exchange.T) / 2 - one * np.trace(exchange) / 3
    for eigenvalue in eigenvalues(symmetric):
        rows = symmetric - one * eigenvalue
        # The kernel is a line, or else the plane normal to the largest row.
        axes.append(np.cross(rows, np.roll(rows, 1, axis=0)))
        axes.append(np.cross(rows[np.abs(rows.astype(complex)).sum(axis=1).argmax()], one))
    return np.concatenate(axes)


def triangular_frames(h: np.ndarray, slack: float) -> np.ndarray:
    """Bases in which h, of norm 1, is triangular to within `slack` and some entry vanishes."""
    frames = []
    for frame in _flags(h, slack):
        conditions = shear_conditions(_shear_series(in_frames(h, frame)))
        shears = np.concatenate([[0], *map(_roots, conditions)])
        frames.append(frame @ _shear(shears[np.abs(shears) < _NEGLIGIBLE**-0.5]))
    return np.concatenate([np.empty((0, 2, 2)), *frames])


def shear_conditions(series: np.ndarray) -> tuple[np.ndarray, ...]:
    """The polynomials, lowest power first, of which one vanishes in each triangular class."""
    first, second, third, fourth, corner = series[:, [0, 0, 1, 2, 0], [1, 2, 3, 3, 3]].T
    class1_constraint = np.convolve(first, third) - np.convolve(second, fourth)
    return first, second, third, fourth, corner, class1_constraint


def _flags(h: np.ndarray, slack: float) -> np.ndarray:
    """Bases whose first vector ψ makes h triangular; ψ is (1, z) or (z, 1) with |z| <= 1."""
    charts = []
    for chart in (np.eye(2), _FLIP):
        # A shear of the second vector, seen in the flipped basis, is one of the first.
        series = _shear_series(in_frames(h, chart @ _FLIP))[:, ::-1, ::-1]
        slopes = np.concatenate([[0], *map(_roots, series[:, *BELOW_THE_FLAG].T)])
        charts.append(chart @ _shear(slopes[np.abs(slopes) < 1.001]).swapaxes(1, 2))
    frames = np.concatenate(charts)
    defects = np.linalg.norm(in_frames(h, frames)[:, *BELOW_THE_FLAG], axis=1)
    directions = frames[:, :, 0] / np.linalg.norm(frames[:, :, 0], axis=1, keepdims=True)
    return frames[_distinct(directions, defects, slack)]


def _shear(x: np.ndarray) -> np.ndarray:
    return np.eye(2) + np.multiply.outer(x, [[0, 1], [0, 0]])


def _shear_series(h: np.ndarray) -> np.ndarray:
    """The coefficients of h in the basis [[1, x], [0, 1]], a quartic in x."""
    return np.fft.fft(in_frames(h, _shear(np.exp(2j * np.pi * np.arange(5) / 5))), axis=0) / 5


def _roots(coefficients: np.ndarray, negligible: float = _NEGLIGIBLE) -> np.ndarray:
    """The roots of a polynomial and its derivatives, which give multiple roots accurately."""
    coefficients = polynomial.polytrim(coefficients, negligible)
    roots = [np.empty(0)]
    while len(coefficients) > 1:
        roots.append(polynomial.polyroots(coefficients))
        coefficients = coefficients[1:] * np.arange(1, len(coefficients))
    return np.concatenate(roots)


def _distinct(directions: np.ndarray, defects: np.ndarray, slack: float) -> list[int]:
    """The best of each cluster of unit vectors, keeping their order among equally good ones."""
    chosen: list[int] = []
    for index in np.argsort(np.maximum(defects, _NEGLIGIBLE), kind="stable"):
        if defects[index] > slack or len(chosen) == _MOST_DIRECTIONS:
            break
        if (np.abs(directions[chosen].conj() @ directions[index]) ** 2 < 1 - _SAME_ROOT**2).all():
            chosen.append(index)
    return chosen
