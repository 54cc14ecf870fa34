"""The polynomial relations that a cloud of real or complex points satisfies.

A relation is a null vector of the matrix of the monomials' values. Degree by degree, the
multiples of earlier relations are left out, so what remains is a minimal set of generators.
Reduced row echelon form makes each one sparse, with coefficients that can be recognised.
"""

import collections
import dataclasses
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .exact_numbers import ExactNumber, Surd
from .linear_algebra import svd
from .polynomial import Polynomial, monomial_values

# One point in this many takes no part in the fit and only checks it.
_HOLD_OUT = 5
# The weakest direction that is not a relation must stand this far above the tolerance.
_GAP = 100.0

Terms = tuple[NDArray, NDArray]  # exponents and coefficients


def points_needed(monomials: int) -> int:
    """How many points a fit over this many monomials takes, the held-out ones included."""
    return (3 * monomials) // 2 + 12


def find_relations(
    points: ArrayLike,
    *,
    max_degree: int = 6,
    codimension: int = 1,
    homogeneous: bool = False,
    tolerance: float = 1e-9,
) -> list[Polynomial]:
    """Find the relations of lowest degree that hold on `points`, of shape (count, variables).

    The degree rises until the relations cut out a set of the given `codimension`, or until
    `max_degree` or the number of points ends the search; the list is empty if there are none.
    `tolerance` bounds the points' relative error. Every relation holds on points that were held
    out of the fit. Check `.exact` before quoting one: it says that all the coefficients were
    recognised and that the exact polynomial holds on those points too.

    >>> angle = np.linspace(0.1, 3.0, 40)
    >>> (ellipse,) = find_relations(np.stack([np.cos(angle), np.sin(angle) / 2], axis=1))
    >>> ellipse.expression(["x", "y"])
    x**2 + 4*y**2 - 1
    """
    cloud = np.asarray(points)
    if cloud.ndim != 2 or not cloud.size or not np.isfinite(cloud).all():
        raise ValueError(
            f"points must be finite, with shape (count, variables); got shape {cloud.shape}."
        )
    cloud = cloud.astype(np.result_type(cloud, np.float64))
    lifted = cloud if homogeneous else np.column_stack([cloud, np.ones(len(cloud))])
    found: list[Polynomial] = []
    for new in relations_by_degree(lifted, max_degree=max_degree, tolerance=tolerance):
        found += [
            dataclasses.replace(each, exponents=each.exponents[:, : cloud.shape[1]]) for each in new
        ]
        if codimension_cut(found, cloud) >= codimension:
            break
    return found


def codimension_cut(relations: list[Polynomial], points: NDArray) -> int:
    """The number of independent conditions that the relations impose near the points."""
    if not relations:
        return 0
    sample = points[:: max(1, len(points) // 16)]
    gradients = np.stack([relation.gradient(sample) for relation in relations], axis=1)
    gradients = gradients * np.abs(sample).max(axis=0)[None, None, :].clip(1e-3)
    lengths = np.linalg.norm(gradients, axis=2, keepdims=True)
    return int(np.median(np.linalg.matrix_rank(gradients / lengths.clip(1e-300), tol=1e-6)))


def relations_by_degree(
    points: NDArray, *, max_degree: int, tolerance: float, weights: NDArray | None = None
) -> Iterator[list[Polynomial]]:
    """Yield the new homogeneous relations of degree 1, 2, ... on the cone over `points`.

    It stops early at a degree that the points are too few or too close together to decide.
    `weights` gives each variable its charge under a scaling that maps the cone to itself.
    Monomials of different charge never mix, which splits the fit into small ones.
    """
    count = points.shape[1]
    weights = np.zeros(count) if weights is None else weights
    points = points / np.linalg.norm(points, axis=1, keepdims=True)
    vanishing = np.abs(points).max(axis=0) < tolerance
    one = (ExactNumber(Surd(Fraction(1)), Surd(Fraction(0))),)
    zeros = [Polynomial(row[None], np.ones(1), one) for row in np.eye(count, dtype=int)[vanishing]]
    variables = np.flatnonzero(~vanishing)
    nonlinear: list[Polynomial] = []
    for degree in range(1, max_degree + 1):
        blocks = monomial_blocks(variables, degree, weights)
        if points_needed(max(map(len, blocks))) > len(points):
            return
        multiples = [
            (relation.exponents + factor[None], relation.coefficients)
            for relation in nonlinear
            for factor in _monomials(variables, degree - relation.degree, count)
        ]
        by_leader: dict[bytes, list[Terms]] = collections.defaultdict(list)
        for multiple in multiples:
            by_leader[multiple[0][0].tobytes()].append(multiple)
        new: list[Polynomial] = []
        for block in blocks:
            fitted = _fit(_without_multiples(block, by_leader), points, tolerance)
            if fitted is None:
                return
            new += fitted
        if degree == 1:
            solved_for = [relation.exponents[0].argmax() for relation in new]
            variables = np.setdiff1d(variables, solved_for)
            yield zeros + new
        else:
            nonlinear += new
            yield new


def monomial_blocks(variables: NDArray, degree: int, weights: NDArray) -> list[NDArray]:
    """The exponents of all monomials of one degree, in groups of equal charge."""
    exponents = _monomials(variables, degree, len(weights))
    charges = exponents @ weights
    order = np.argsort(charges)
    groups = np.split(order, 1 + np.flatnonzero(np.diff(charges[order]) > 1e-7))
    return [exponents[np.sort(group)] for group in groups]


def row_echelon(rows: NDArray, tolerance: float = 1e-6) -> tuple[NDArray, list[int]]:
    """The reduced row echelon form of a matrix with orthonormal rows, and its pivot columns."""
    remainder = rows.copy()
    pivots: list[int] = []
    for column in range(rows.shape[1]):
        if len(pivots) == len(rows):
            break
        length = np.linalg.norm(remainder[:, column])
        if length > tolerance:
            pivots.append(column)
            unit = remainder[:, column] / length
            remainder -= np.outer(unit, unit.conj() @ remainder)
    reduced = np.linalg.solve(rows[:, pivots], rows)
    reduced[np.abs(reduced) < 1e-12] = 0
    return reduced, pivots


def _monomials(variables: NDArray, degree: int, count: int) -> NDArray:
    factors = np.array(list(combinations_with_replacement(variables, degree)))
    return np.eye(count, dtype=int)[factors].sum(axis=1)


def _without_multiples(block: NDArray, by_leader: dict[bytes, list[Terms]]) -> NDArray:
    """Drop the monomials that multiples of earlier relations express through the others."""
    position = {monomial.tobytes(): index for index, monomial in enumerate(block)}
    rows = []
    for leader in position:
        for exponents, values in by_leader[leader]:
            row = np.zeros(len(block), values.dtype)
            row[[position[monomial.tobytes()] for monomial in exponents]] = values
            rows.append(row / np.linalg.norm(row))
    if not rows:
        return block
    _, sizes, span = svd(np.array(rows), full_matrices=False)
    return np.delete(block, row_echelon(span[sizes > 1e-7])[1], axis=0)


def _fit(exponents: NDArray, points: NDArray, tolerance: float) -> list[Polynomial] | None:
    """The relations among these monomials, or None if the points do not decide."""
    if len(exponents) < 2:
        return []
    # Spread over the cloud, which may be ordered along a curve.
    used = min(len(points), 2 * points_needed(len(exponents)) + 40)
    points = points[np.linspace(0, len(points) - 1, used).astype(int)]
    held_out = np.arange(used) % _HOLD_OUT == _HOLD_OUT // 2
    values = monomial_values(exponents, points[~held_out])
    scales = np.linalg.norm(values, axis=0)
    triangle: Any = np.linalg.qr(values / scales[None], mode="r")
    sizes = np.linalg.svd(triangle, compute_uv=False)
    null = sizes < tolerance
    weakest = sizes[~null][-1]
    if weakest < _GAP * tolerance:
        return None
    if not null.any():
        return []
    error = max(sizes[null][0], 1e-15) / weakest
    vectors = svd(triangle)[2][null].conj()
    relations = []
    for row in row_echelon(vectors, max(1e-6, 100 * error))[0]:
        terms = np.flatnonzero(np.abs(row) > max(1e-10, 30 * error) * np.abs(row).max())
        # A second fit on the few terms that are left is far better conditioned than the first.
        _, refit_sizes, refit = svd(triangle[:, terms], full_matrices=False)
        if len(terms) < 2 or refit_sizes[-1] > tolerance:
            return None
        coefficients = refit[-1].conj() / scales[terms]
        relation = Polynomial(exponents[terms], coefficients / coefficients[0])
        if not relation.holds(points[held_out], 10 * tolerance):
            return None
        relative = 10 * max(refit_sizes[-1], 1e-14) / refit_sizes[-2]
        exact = relation.recognised(relative / (scales[terms] * np.abs(coefficients[0])))
        relations.append(exact if exact and exact.holds(points, 10 * tolerance) else relation)
    return relations
