"""Formulas as text, as SymPy expressions and as NumPy functions. Text is never evaluated."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import sympy

BINARY: dict[str, Callable[..., sympy.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    # SymPy would try to order the arguments, and refuses those that it cannot prove real.
    "max": lambda a, b: sympy.Max(a, b, evaluate=False),
    "min": lambda a, b: sympy.Min(a, b, evaluate=False),
}
UNARY: dict[str, Callable[..., sympy.Expr]] = {
    "square": lambda x: x**2,
    "cube": lambda x: x**3,
    "neg": operator.neg,
    "abs": sympy.Abs,
    **{name: getattr(sympy, name) for name in ["sqrt", "exp", "log", "sin", "cos", "tan", "tanh"]},
}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}


def parse(formula: str | sympy.Expr, names: Mapping[str, sympy.Expr] | None = None) -> sympy.Expr:
    """Read a formula. Every name is a symbol, `gamma` and `E` too, unless `names` replaces it.

    >>> parse("sqrt(max(0, 1 - gamma^2))")
    sqrt(Max(0, 1 - gamma**2))
    """
    if isinstance(formula, sympy.Expr):
        return formula
    if not isinstance(formula, str):
        raise TypeError(f"A formula is text or a SymPy expression, not {formula!r}.")
    functions = UNARY | BINARY

    def build(node: ast.expr) -> sympy.Expr:
        match node:
            case ast.Constant(value=int() | float() as value):
                return sympy.Integer(value) if isinstance(value, int) else sympy.Float(value)
            case ast.Name(id=name):
                return (names or {}).get(name, sympy.Symbol(name))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return -build(operand) if isinstance(sign, ast.USub) else build(operand)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
                return BINARY[_SIGNS[type(sign)]](build(left), build(right))
            case ast.Call(func=ast.Name(id=name), args=given, keywords=[]) if (
                name.lower() in functions and len(given) == 1 + (name.lower() in BINARY)
            ):
                return functions[name.lower()](*map(build, given))
        raise ValueError(
            f"Cannot read {ast.unparse(node)!r} in {formula!r}. A formula has numbers, names "
            f"and {', '.join(functions)}."
        )

    try:
        return build(ast.parse(formula.strip().replace("^", "**"), mode="eval").body)
    except SyntaxError as error:
        raise ValueError(f"Cannot read the formula {formula!r}: {error.msg}.") from None


def compile_formula(formula: Any, names: Sequence[str | sympy.Symbol]) -> Callable[..., Any]:
    """A NumPy function of one argument for each name. `formula` may be a tuple of formulas."""
    # Placeholders keep a parameter called `sqrt` or `lambda` out of the generated code.
    symbols = (sympy.Symbol(name) if isinstance(name, str) else name for name in names)
    placeholders = {symbol: sympy.Symbol(f"_{index}") for index, symbol in enumerate(symbols)}
    with sympy.evaluate(False):
        renamed = formula.xreplace(placeholders)
    modules = [{"reduce": reduce}, np]
    return sympy.lambdify(list(placeholders.values()), renamed, modules, docstring_limit=0)


def compile_formulas(
    formulas: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from rows (..., symbols) to values (..., formulas), NaN outside their domain."""
    function = compile_formula(sympy.Tuple(*formulas), symbols)

    def values(rows: np.ndarray) -> np.ndarray:
        result = np.empty((*rows.shape[:-1], len(formulas)), rows.dtype)
        with np.errstate(all="ignore"):
            for index, column in enumerate(function(*np.moveaxis(rows, -1, 0))):
                if rows.dtype.kind != "c":
                    column = np.where(np.imag(column) == 0, np.real(column), np.nan)
                result[..., index] = column
        return result

    return values


def evaluate(formula: str | sympy.Expr, points: Mapping[str, Any]) -> np.ndarray:
    """The formula's values at `points`, a dict of arrays; NaN outside its domain.

    >>> evaluate("sqrt(1 - h^2)", {"h": [0.6, 2.0]})
    array([0.8, nan])
    """
    expression = parse(formula)
    symbols = sorted(expression.free_symbols, key=str)
    if missing := [str(symbol) for symbol in symbols if str(symbol) not in points]:
        raise ValueError(f"{expression} needs {missing}, but the points have {list(points)}.")
    shape = np.broadcast_shapes(*map(np.shape, points.values()))
    rows = np.empty((*shape, len(symbols)))
    for index, symbol in enumerate(symbols):
        rows[..., index] = points[str(symbol)]
    return _compiled(expression, tuple(symbols))(rows)[..., 0]


@lru_cache(maxsize=64)
def _compiled(formula: sympy.Expr, symbols: tuple[sympy.Symbol, ...]) -> Callable[..., np.ndarray]:
    return compile_formulas([formula], symbols)


def holds(inequalities: str, points: Mapping[str, Any]) -> np.ndarray:
    """Which of `points` satisfy every inequality.

    >>> holds("0 < h <= 1 and h^2 > 0.1", {"h": [0.2, 1.0, 2.0]})
    array([False,  True, False])
    """
    verdicts = []
    for text in re.split(r"\band\b", inequalities):
        parts = re.split(r"([<>]=?)", text)
        if len(parts) < 3:
            raise ValueError(f"{text.strip()!r} is no inequality. Write one such as 'd > gamma'.")
        sides = [evaluate(side, points) for side in parts[::2]]
        verdicts += [
            _ORDERS[s](*pair) for s, pair in zip(parts[1::2], pairwise(sides), strict=True)
        ]
    return np.all(verdicts, axis=0)


def rounded(formula: sympy.Expr, digits: int = 5) -> str:
    """The formula as text, with its constants shortened."""
    with sympy.evaluate(False):
        short = formula.xreplace({c: sympy.Float(c, digits) for c in formula.atoms(sympy.Float)})
    return sympy.sstr(short, full_prec=False)
