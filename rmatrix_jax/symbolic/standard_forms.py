"""Read a class's parameters from a matrix in its standard form, as floats or exactly."""

import functools
from typing import Any

import numpy as np

from .catalogue import FORMULAS, stack_rows

# The parameters that do not scale with H.
_DIMENSIONLESS = {("class3", "a3")}


def read_parameters(name: str, matrices: np.ndarray) -> tuple[dict[str, Any], Any]:
    """The parameters and the shift of each matrix, read from as few entries as determine them.

    Entries may be SymPy numbers. Nothing checks here that a matrix belongs to the class.
    """
    entries, inverse = _reading_rule(name)
    doubled = matrices.reshape(*matrices.shape[:-2], 16)[..., entries] @ inverse.T
    *values, shift = np.moveaxis(doubled / 4, -1, 0)
    parameters = dict(zip(FORMULAS[name].defaults, values, strict=True))
    if name == "class3":
        a1, a2 = parameters["a1"], parameters["a2"]
        factors = np.array([2 * a1 - a2, 2 * a1 + a2])
        parameters["a3"] = _best_ratio(np.moveaxis(matrices[..., 0, 1:3], -1, 0), factors)
    return parameters, shift


def family_b_ratio(matrices: np.ndarray) -> np.ndarray:
    """The ratio of the basis vectors' lengths, which in family B alone no parameter absorbs."""
    b, c = (matrices[:, 1, 1] - matrices[:, 2, 2]) / 2, matrices[:, 1, 2]
    return _best_ratio(matrices[:, [0, 0, 1], [1, 2, 3]].T, np.array([2 * c, b - 2 * c, b]))


def _best_ratio(numerators: np.ndarray, denominators: np.ndarray) -> Any:
    """The ratio with the largest denominator along the first axis, or 0 if they all vanish."""
    sizes = np.abs(denominators.astype(complex))
    top, bottom = (
        np.take_along_axis(x, sizes.argmax(axis=0)[None], 0) for x in (numerators, denominators)
    )
    usable = sizes.max(axis=0, keepdims=True) > (0 if denominators.dtype == object else 1e-14)
    return (np.where(usable, top, 0 * top) / np.where(usable, bottom, 1))[0]


def standard_form(name: str, parameters: dict[str, Any], shift: Any = 0) -> np.ndarray:
    """The class's H plus the shift, with no check of class 1's constraint."""
    H = stack_rows(FORMULAS[name].hamiltonian(**parameters))
    return H + np.multiply.outer(shift, np.eye(4))


def impose_constraint(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Make a1 a3 = a2 a4 hold in class 1, by changing the partner of the largest of the four."""
    if name != "class1":
        return parameters
    keys = ["a1", "a2", "a3", "a4"]
    values = np.array([parameters[key] for key in keys])
    partners = np.roll(values, 2, axis=0)
    others = np.roll(values, 1, axis=0) * np.roll(values, -1, axis=0)
    changed = np.equal.outer(np.arange(4), np.abs(partners).argmax(axis=0))
    values = np.where(changed, _best_ratio(others, partners), values)
    return parameters | dict(zip(keys, values, strict=True))


def rescale(name: str, parameters: dict[str, Any], factor: float) -> dict[str, Any]:
    """The parameters of `factor` times H."""
    return {
        key: value if (name, key) in _DIMENSIONLESS else value * factor
        for key, value in parameters.items()
    }


@functools.cache
def _reading_rule(name: str) -> tuple[list[int], np.ndarray]:
    """Entries of H, and the integer matrix that takes them to 4 × (parameters, shift)."""
    keys = list(FORMULAS[name].defaults)
    units = standard_form(name, dict(zip(keys, np.eye(len(keys)), strict=True)))
    design = np.array([*units, np.eye(4)]).reshape(-1, 16).T
    # Class 3's a3 has no linear part, and a vertex class has the shift among its parameters.
    free, entries = _independent(design.T), _independent(design)
    inverse = np.zeros((len(keys) + 1, len(entries)), dtype=int)
    inverse[free] = np.rint(4 * np.linalg.inv(design[np.ix_(entries, free)]))
    return entries, inverse


def _independent(rows: np.ndarray) -> list[int]:
    """The first linearly independent rows."""
    ranks = [np.linalg.matrix_rank(rows[: end + 1]) for end in range(len(rows))]
    return np.flatnonzero(np.diff(ranks, prepend=0)).tolist()
