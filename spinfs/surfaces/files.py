"""Saving results. A file holds arrays and plain data, and loading it runs none of its text."""

import dataclasses
from typing import Any

import numpy as np
import sympy

from rmatrix_jax._common import store
from spinfs.surfaces.band import Band
from spinfs.surfaces.paper.sampling import Catalogue
from spinfs.surfaces.pareto import Fit, ParetoFront, Study
from spinfs.surfaces.results import Branch, Discovery

KIND = "spinfs result"

_RESULTS = {c.__name__: c for c in (Band, Branch, Catalogue, Discovery, Fit, ParetoFront, Study)}
_OPERATORS = {
    name: getattr(sympy, name)
    for name in (
        *("Add", "Mul", "Pow", "Max", "Min", "Abs", "LessThan", "GreaterThan"),
        *("exp", "log", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh"),
    )
}
_CONSTANTS = {str(constant): constant for constant in (sympy.pi, sympy.E, sympy.I)}


def save(path: store.PathLike, result: Any) -> None:
    """Write a discovery, branch, band, catalogue, fit, Pareto front or study to one file.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(f"{folder}/fit.npz", Fit("y", sympy.Symbol("h") ** 2, loss=0.1))
    ...     load(f"{folder}/fit.npz")
    y = h**2   (loss 0.1)
    """
    if type(result) not in _RESULTS.values():
        raise TypeError(f"Cannot save a {type(result).__name__}, only one of {list(_RESULTS)}.")
    arrays: dict[str, np.ndarray] = {}
    tree = _encode(result, arrays)
    store.write(path, KIND, arrays, {"tree": tree})


def load(path: store.PathLike) -> Any:
    """Read what `save` wrote."""
    saved = store.read(path, KIND)
    try:
        return _decode(saved.metadata["tree"], saved.arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: it does not hold a result of spinfs.") from error


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """A plain value, or a list of a tag and its parts."""
    name = type(value).__name__
    match value:
        case np.ndarray():
            arrays[key := f"array_{len(arrays)}"] = value
            return ["array", key]
        case sympy.Symbol():
            return ["Symbol", value.name]
        case sympy.Rational():
            return ["Rational", int(value.p), int(value.q)]
        case sympy.Float():
            return ["Float", float(value)]
        case sympy.Basic() if value in _CONSTANTS.values():
            return ["constant", str(value)]
        case sympy.Basic() if name in _OPERATORS:
            parts = value.args
        case dict():
            parts = tuple(value.items())
        case tuple():
            parts = value
        case _ if name in _RESULTS:
            parts = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
        case np.generic():
            return value.item()
        case str() | int() | float() | None:
            return value
        case _:
            raise TypeError(f"Cannot save {value!r}: files have no place for a {name}.")
    return [name, *(_encode(part, arrays) for part in parts)]


def _decode(tree: Any, arrays: dict[str, np.ndarray]) -> Any:
    match tree:
        case ["array", str(key)]:
            return arrays[key]
        case ["Symbol", str(name)]:
            return sympy.Symbol(name)
        case ["Rational", int(numerator), int(denominator)]:
            return sympy.Rational(numerator, denominator)
        case ["Float", float(value)]:
            return sympy.Float(value)
        case ["constant", str(name)]:
            return _CONSTANTS[name]
        case [str(tag), *encoded]:
            parts = [_decode(part, arrays) for part in encoded]
        case _:
            return tree
    if tag in _RESULTS:
        return _RESULTS[tag](*parts)
    if tag in _OPERATORS and all(isinstance(part, sympy.Expr) for part in parts):
        return _OPERATORS[tag](*parts, evaluate=tag in ("Add", "Mul", "Pow"))
    return {"dict": dict, "tuple": tuple}[tag](parts)
