"""Refitting the constants of an equation whose form is given, and taking its limits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy
from scipy.optimize import least_squares

from spinfs.surfaces.expressions import compile_formulas, parse
from spinfs.surfaces.pareto import Fit
from spinfs.surfaces.points import as_points, check_name, point_weights


def fit_template(
    template: Fit | sympy.Expr | str,
    points: Mapping[str, Any],
    target: str | None = None,
    *,
    start: Mapping[str, float] | None = None,
    weights: Any = None,
) -> Fit:
    """Fit a formula's constants to `points` by weighted least squares.

    Every decimal number in `template` is a constant to fit, and starts from its value. So is every
    name that is not a column of `points`, which starts from its value in `start`, or from 1.
    Whole numbers stay as they are. `target` may be left out if `template` is a `Fit`.

    >>> h = np.linspace(0, 1, 50)
    >>> fit_template("a * h^1.5", {"h": h, "y": 3 * h**2}, "y")
    y = 3.0*h**2.0   (loss ...)
    """
    if isinstance(template, Fit):
        template, target = template.expression, target or template.target
    columns, start = as_points(points), start or {}
    check_name(str(target), columns, "target")
    formula = parse(template)
    if str(target) in map(str, formula.free_symbols):
        raise ValueError(f"The template gives {target}, so it cannot contain {target} itself.")

    named = sorted((s for s in formula.free_symbols if str(s) not in columns), key=str)
    for name in start:
        check_name(name, list(map(str, named)), "A name in start")
    initial = {symbol: float(start.get(str(symbol), 1.0)) for symbol in named}
    formula = _with_symbols_for_floats(formula, initial)
    if not initial:
        raise ValueError(f"{formula} has no constant to fit. Write 1.0 for 1, or give it a name.")

    variables = sorted(formula.free_symbols - set(initial), key=str)
    function = compile_formulas([formula], [*variables, *initial])
    truth, weight = columns[str(target)], point_weights(columns, weights)
    rows = np.column_stack(
        [*(columns[str(v)] for v in variables), np.zeros((len(truth), len(initial)))]
    )

    def errors(constants: np.ndarray) -> np.ndarray:
        rows[:, len(variables) :] = constants
        return (function(rows)[:, 0] - truth) * np.sqrt(weight / weight.sum())

    def finite_errors(constants: np.ndarray) -> np.ndarray:
        # A point outside a root's domain costs more than any prediction in the data's range would.
        penalty = 2 * abs(truth).max() * np.sqrt(weight / weight.sum())
        values = errors(constants)
        return np.where(np.isfinite(values), values, penalty)

    fitted = least_squares(finite_errors, list(initial.values()), x_scale="jac", gtol=1e-14).x
    remaining = errors(fitted)
    if undefined := np.count_nonzero(~np.isfinite(remaining)):
        raise ValueError(
            f"The fitted template is undefined at {undefined} of {len(truth)} points. Guard its "
            "roots, as in sqrt(max(0, ...)), or start from other constants."
        )
    values = dict(zip(initial, map(sympy.Float, fitted), strict=True))
    return Fit(str(target), formula.xreplace(values), float(remaining @ remaining))


def limit(equation: Fit | sympy.Expr | str, **values: float) -> sympy.Expr:
    """The formula as some parameters tend to the given values, which may be infinite.

    >>> limit("sqrt(max(0, 1 - h^2 - k^2))", k=0)
    sqrt(Max(0, 1 - h**2))
    >>> limit("h / (1 + 2^-alpha)", alpha=np.inf)
    h
    """
    formula = equation.expression if isinstance(equation, Fit) else parse(equation)
    symbols = {str(symbol): symbol for symbol in formula.free_symbols}
    for name, value in values.items():
        check_name(name, sorted(symbols), "The parameter of a limit")
        point = sympy.Integer(int(value)) if float(value).is_integer() else sympy.Float(value)
        direct = formula.subs(symbols[name], point)
        undefined = direct.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo)
        formula = sympy.limit(formula, symbols[name], point) if undefined else direct
    return formula


def _with_symbols_for_floats(formula: sympy.Expr, values: dict[sympy.Symbol, float]) -> sympy.Expr:
    """Give each occurrence of a decimal number a symbol of its own, recorded in `values`."""
    if isinstance(formula, sympy.Float):
        symbol = sympy.Dummy()
        values[symbol] = float(formula)
        return symbol
    if not formula.has(sympy.Float):
        return formula
    return formula.func(*(_with_symbols_for_floats(part, values) for part in formula.args))
