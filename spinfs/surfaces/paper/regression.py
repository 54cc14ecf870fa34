"""Symbolic regression of one parameter on the others, with PySR."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy

from spinfs.surfaces.expressions import BINARY, UNARY, evaluate, parse
from spinfs.surfaces.paper.pysr_process import PySRProcess, borrowed
from spinfs.surfaces.pareto import Fit, ParetoFront
from spinfs.surfaces.points import as_points, check_name, point_weights

Inputs = Sequence[str | sympy.Expr] | None

_NESTING = {
    "sqrt": {"sqrt": 1},
    "square": {"square": 1, "cube": 1, "sqrt": 1},
    "cube": {"square": 1, "cube": 1, "sqrt": 1},
    "max": {"max": 2, "min": 1},
    "min": {"min": 2, "max": 1},
}


@dataclass(frozen=True)
class Settings:
    """PySR's search. The operators, sizes and batch size default to the paper's.

    Attributes:
        unary, binary: the operator pool.
        division: add ``/`` to the pool, which the long-range surface needs.
        nesting: how often an operator may occur inside another. Operators outside the pool are
            ignored.
        maxsize: the largest complexity; by default 15 for one input and 25 for more.
        batch_size: points that judge each mutation; None for all of them.
        iterations, populations, population_size: the length and breadth of the search.
        time_limit: seconds of search. A fit that it cuts short does not repeat with its seed.
        stop_loss: stop as soon as an equation's loss is below this.
        extra: further arguments for ``PySRRegressor``, passed as they are.

    >>> Settings(division=True).arguments(inputs=2, seed=0)["binary_operators"]
    ['+', '-', '*', 'max', 'min', '/']
    """

    unary: Sequence[str] = ("square", "cube", "sqrt")
    binary: Sequence[str] = ("+", "-", "*", "max", "min")
    division: bool = False
    nesting: Mapping[str, Mapping[str, int]] = field(default_factory=lambda: _NESTING)
    maxsize: int | None = None
    batch_size: int | None = 64
    iterations: int = 40
    populations: int = 15
    population_size: int = 33
    time_limit: float | None = 600.0
    stop_loss: float | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for kind, known in (("unary", UNARY), ("binary", BINARY)):
            if unknown := [name for name in getattr(self, kind) if name not in known]:
                raise ValueError(f"Unknown {kind} operators {unknown}. Choose from {list(known)}.")
        least = {"maxsize": 7, "batch_size": 1, "iterations": 1, "populations": 1}
        for name, bound in (least | {"population_size": 20}).items():
            value = getattr(self, name)
            if value is not None and not (value >= bound and value % 1 == 0):
                raise ValueError(f"{name} must be a whole number, at least {bound}, not {value!r}.")
        if self.time_limit is not None and not 0 < self.time_limit < np.inf:
            raise ValueError(f"time_limit must be positive seconds or None, not {self.time_limit}.")

    def arguments(self, inputs: int, seed: int) -> dict[str, Any]:
        """The arguments of ``PySRRegressor`` whose names all versions share."""
        binary = list(dict.fromkeys([*self.binary, *["/"] * self.division]))
        pool = {*binary, *self.unary}
        nesting = {
            outer: {inner: int(count) for inner, count in limits.items() if inner in pool}
            for outer, limits in self.nesting.items()
            if outer in pool
        }
        return {
            "unary_operators": list(self.unary),
            "binary_operators": binary,
            "nested_constraints": {outer: rule for outer, rule in nesting.items() if rule} or None,
            "maxsize": int(self.maxsize or (15 if inputs == 1 else 25)),
            "batching": self.batch_size is not None,
            "batch_size": int(self.batch_size or 64),
            "niterations": int(self.iterations),
            "populations": int(self.populations),
            "population_size": int(self.population_size),
            "timeout_in_seconds": self.time_limit and float(self.time_limit),
            "early_stop_condition": self.stop_loss and float(self.stop_loss),
            "random_state": int(seed),
            **self.extra,
        }


def regress(
    points: Mapping[str, Any],
    target: str,
    *,
    inputs: Inputs = None,
    weights: Any = None,
    settings: Settings | None = None,
    seed: int = 0,
    process: PySRProcess | None = None,
) -> ParetoFront:
    """Search for formulas that give `target` from the other columns of `points`.

    Args:
        points: a dict of equally long arrays, such as a catalogue's or a branch's points.
        target: the column to predict.
        inputs: the formulas' variables, by default every other column. They may be derived, as
            in ``["h", "2^-alpha"]``; the results are written in the parameters themselves.
        weights: one for each point, or ``"density"`` to even out crowded regions.
        settings: the operator pool and the limits of the search.
        seed: the same seed gives the same table.
        process: a `PySRProcess` to reuse, which saves starting Julia again.
    """
    with borrowed(process) as child:
        return fit_front(child.fit, points, target, inputs, weights, settings or Settings(), seed)


def fit_front(
    run: Callable[[dict[str, Any]], dict[str, Any]],
    points: Mapping[str, Any],
    target: str,
    inputs: Inputs,
    weights: Any,
    settings: Settings,
    seed: int,
) -> ParetoFront:
    """`regress`, with `run` to turn a job into PySR's table."""
    points = as_points(points)
    variables = input_formulas(points, target, inputs)
    columns = np.stack([evaluate(variable, points) for variable in variables], axis=-1)
    for variable, column in zip(variables, columns.T, strict=True):
        if not np.isfinite(column).all():
            raise ValueError(f"The input {variable} is not finite at every point.")
    table = run(
        {
            "inputs": columns.tolist(),
            "target": points[target].tolist(),
            "weights": None if weights is None else point_weights(points, weights).tolist(),
            "settings": settings.arguments(len(variables), seed),
        }
    )
    names = {f"x{index}": variable for index, variable in enumerate(variables)}
    rows = zip(table["equation"], table["loss"], table["complexity"], table["score"], strict=True)
    fits = (Fit(target, parse(text, names), *numbers) for text, *numbers in rows)
    return ParetoFront(tuple(fits), table["version"])


def input_formulas(
    names: Sequence[str] | Mapping[str, Any], target: str, inputs: Inputs
) -> list[sympy.Expr]:
    """The regression's variables, checked against the parameters' `names`."""
    check_name(target, names, "target")
    if inputs is None:
        inputs = [name for name in names if name != target]
    formulas = [
        sympy.Symbol(given) if given in names else parse(given)
        for given in ([inputs] if isinstance(inputs, str) else inputs)
    ]
    if not formulas:
        raise ValueError(f"There is nothing to predict {target} from. Vary a second parameter.")
    for symbol in set().union(*(formula.free_symbols for formula in formulas)):
        check_name(str(symbol), [name for name in names if name != target], "A name in inputs")
    return formulas
