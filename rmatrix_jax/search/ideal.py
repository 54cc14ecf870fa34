"""The polynomial relations among a family's couplings.

The linear ones come first. The others are sought only in the linear forms that the family really
depends on, and only among monomials of equal charge under its scaling symmetries. Both are read
off its tangent spaces, and both keep the fits small and the results short.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from .._common.linear_algebra import svd
from .._common.polynomial import Polynomial, monomial_values
from .._common.relations import (
    codimension_cut,
    monomial_blocks,
    points_needed,
    relations_by_degree,
    row_echelon,
)

_TOLERANCE = 1e-10
# The largest fit at each degree. Reshetikhin's equations are cubic, so those up to 3 matter most.
_MAX_MONOMIALS = {2: 1200, 3: 1200, 4: 300, 5: 100, 6: 60}
_MAX_VARIABLES = {2: 48, 3: 48, 4: 20, 5: 12, 6: 9}


@dataclass(frozen=True, eq=False)
class Ideal:
    """Relations: `linear` ones in the couplings, and `nonlinear` ones in the linear `forms`.

    `cuts_out` says whether they impose as many conditions as the family's dimension demands.
    """

    linear: tuple[Polynomial, ...]
    forms: tuple[Polynomial, ...] = ()
    nonlinear: tuple[Polynomial, ...] = ()
    cuts_out: bool = True

    @property
    def exact(self) -> bool:
        return all(each.exact for each in (*self.linear, *self.forms, *self.nonlinear))

    @property
    def tightness(self) -> tuple[int, ...]:
        """Larger for the ideal with more relations of low degree, whose zeros are fewer."""
        degrees = [relation.degree for relation in self.nonlinear]
        return len(self.linear), *map(degrees.count, _MAX_MONOMIALS), self.exact

    def misfit(self, couplings: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The worst relation at each point, relative to its terms at couplings of these sizes."""
        values, bounds = couplings, sizes[None]
        worst = np.zeros(len(couplings))
        for group, (exponents, matrix) in self._tables.items():
            result = monomial_values(exponents, values) @ matrix
            bound = monomial_values(exponents, bounds) @ np.abs(matrix)
            if group == "forms":
                values, bounds = result, bound
            else:
                worst = np.maximum(worst, (np.abs(result) / bound).max(axis=1))
        return worst

    def impose(self, couplings: np.ndarray) -> np.ndarray:
        """Solve each linear relation for its first coupling, so that zeros are exact."""
        couplings = couplings.astype(complex)
        for relation in self.linear:
            first, *others = relation.exponents.argmax(axis=1)
            couplings[:, first] = 0 - couplings[:, others] @ relation.coefficients[1:]
        return couplings

    @property
    def groups(self) -> dict[str, tuple[Polynomial, ...]]:
        return {"linear": self.linear, "forms": self.forms, "nonlinear": self.nonlinear}

    @functools.cached_property
    def _tables(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {name: _table(group) for name, group in self.groups.items() if group}

    @property
    def sort_key(self) -> list[Any]:
        """Orders ideals by their relations, whichever members they were fitted to."""
        return [
            [
                ((-each.exponents).tolist(), (each.coefficients + 0j).round(6).view(float).tolist())
                for each in group
            ]
            for group in self.groups.values()
        ]

    def expressions(self, names: Sequence[str]) -> list[Any]:
        forms = [form.expression(names) / form.denominator for form in self.forms]
        linear = [relation.expression(names) for relation in self.linear]
        return linear + [relation.expression(forms) for relation in self.nonlinear]

    def to_json(self) -> dict[str, Any]:
        data = {name: [each.to_json() for each in group] for name, group in self.groups.items()}
        return {**data, "cuts_out": self.cuts_out}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Ideal:
        linear, forms, nonlinear = (
            tuple(map(Polynomial.from_json, data[name]))
            for name in ("linear", "forms", "nonlinear")
        )
        return cls(linear, forms, nonlinear, data["cuts_out"])


def find_ideal(
    members: np.ndarray, tangents: np.ndarray, draw: Callable[[int], np.ndarray]
) -> Ideal:
    """The relations of the family that has these members and, at the first of them, `tangents`.

    `tangents` has shape (points, dimension, couplings), and `draw(count)` gives fresh members.
    """
    found = next(relations_by_degree(members, max_degree=1, tolerance=_TOLERANCE), None)
    if found is None:
        return Ideal((), cuts_out=False)
    linear = tuple(found)
    solved_for = [relation.exponents[0].argmax() for relation in linear]
    free = np.setdiff1d(np.arange(members.shape[1]), solved_for)
    codimension = len(free) - tangents.shape[1]
    if codimension <= 0:
        return Ideal(linear, cuts_out=codimension == 0)
    normals = svd(tangents[:, :, free])[2][:, -codimension:].conj()
    forms, pivots = _forms(normals.reshape(-1, len(free)), free, members.shape[1])
    values = _values(forms, members[: len(tangents)])
    weights = _weights(normals[:, :, pivots] * values[:, None, :])
    degree, monomials = 1, 0
    while len(forms) <= _MAX_VARIABLES.get(degree + 1, 0):
        largest = max(map(len, monomial_blocks(np.arange(len(forms)), degree + 1, weights)))
        if largest > _MAX_MONOMIALS[degree + 1]:
            break
        degree, monomials = degree + 1, largest
    cloud = _values(forms, draw(points_needed(monomials) + 60))
    nonlinear: list[Polynomial] = []
    for new in relations_by_degree(cloud, max_degree=degree, tolerance=_TOLERANCE, weights=weights):
        nonlinear += new
        if nonlinear and codimension == 1:  # A hypersurface has one equation.
            break
    nonlinear.sort(key=lambda relation: (relation.degree, (-relation.exponents).tolist()))
    return Ideal(linear, forms, tuple(nonlinear), codimension_cut(nonlinear, cloud) == codimension)


def _forms(
    normals: np.ndarray, free: np.ndarray, count: int
) -> tuple[tuple[Polynomial, ...], list[int]]:
    """Sparse linear forms that span all the normals, and the free coupling that leads each."""
    _, sizes, span = svd(normals, full_matrices=False)
    rows, pivots = row_echelon(span[sizes > 1e-8 * sizes[0]])
    variables = np.eye(count, dtype=int)[free]
    forms = []
    for row in rows:
        terms = np.abs(row) > 1e-9
        form = Polynomial(variables[terms], row[terms]).recognised(1e-9)
        if form is None:  # The couplings themselves always serve.
            return _forms(np.eye(len(free)), free, count)
        forms.append(form)
    return tuple(forms), pivots


def _weights(conditions: np.ndarray) -> np.ndarray:
    """The charges under a generic scaling xᵢ → exp(t wᵢ) xᵢ that is tangent to the family."""
    rows = conditions.reshape(-1, conditions.shape[-1])
    _, sizes, directions = svd(np.linalg.qr(np.concatenate([rows.real, rows.imag]), mode="r"))
    scalings = directions[(sizes > 1e-10).sum() :]
    return np.random.default_rng(0).normal(size=len(scalings)) @ scalings


def _values(forms: Sequence[Polynomial], couplings: np.ndarray) -> np.ndarray:
    return np.stack([form(couplings) for form in forms], axis=1)


def _table(polynomials: Sequence[Polynomial]) -> tuple[np.ndarray, np.ndarray]:
    """All the monomials' exponents, and a column of coefficients for each polynomial."""
    exponents = np.concatenate([each.exponents for each in polynomials])
    return exponents, scipy.linalg.block_diag(*(each.coefficients for each in polynomials)).T
