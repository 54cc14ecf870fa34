"""Reading a model's couplings as SymPy formulas, however its function was written."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import Any

import jax
import numpy as np
import sympy

from rmatrix_jax._common.exact_numbers import recognise_rational
from rmatrix_jax._common.polynomial import build_monomial, monomial_values
from spinfs.surfaces.space import Space

Formulas = dict[str, sympy.Expr]

_FITTED_DEGREE = 5
_FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")
# By the names of NumPy's ufuncs and of JAX's primitives.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    name: function
    for names, function in {
        "add": operator.add,
        "subtract sub": operator.sub,
        "multiply mul": operator.mul,
        "divide div": operator.truediv,
        "power float_power pow": operator.pow,
        "negative neg": operator.neg,
        "positive convert_element_type broadcast_in_dim copy": operator.pos,
        "square": lambda x: x**2,
        "reciprocal": lambda x: 1 / x,
        "exp2": lambda x: 2**x,
        "hypot": lambda x, y: sympy.sqrt(x**2 + y**2),
        "deg2rad radians": lambda x: x * sympy.pi / 180,
        **{name: getattr(sympy, name) for name in _FUNCTIONS},
    }.items()
    for name in names.split()
}


def candidate_formulas(space: Space) -> Iterator[Formulas]:
    """The couplings by each method that gets through the model. The caller checks them."""
    fractions = {
        name: sympy.Rational(str(value))
        for name, value in space.fixed.items()
        if isinstance(value, float | Fraction) and value == round(value, 4)
    }
    symbols = {name: sympy.Symbol(name) for name in space.names}
    for trace, exact in product((_through_numpy, _through_jax), (fractions, {})):
        formulas = None
        # Any failure only means that the model does something which this method cannot follow.
        with suppress(Exception):
            formulas = _merged(trace(space, symbols | exact))
        if formulas:
            yield formulas
    if formulas := _by_fitting(space):
        yield formulas


class _Symbolic(np.lib.mixins.NDArrayOperatorsMixin):
    """A SymPy expression that NumPy's functions accept too."""

    def __init__(self, expression: sympy.Expr):
        self.expression = expression

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> _Symbolic:
        return _Symbolic(_OPERATIONS[ufunc.__name__](*map(_expression, inputs)))


def _expression(value: Any) -> sympy.Expr:
    if isinstance(value, _Symbolic):
        return value.expression
    return sympy.sympify(np.asarray(value).item(), strict=True)  # strict refuses text


def _through_numpy(space: Space, values: Formulas) -> Formulas:
    terms = space.model(**space.fixed | {name: _Symbolic(v) for name, v in values.items()})
    return {string: _expression(coupling) for string, coupling in terms.items()}


def _through_jax(space: Space, values: Formulas) -> Formulas:
    def model(numbers: list[Any]) -> dict[str, Any]:
        return dict(space.model(**space.fixed | dict(zip(values, numbers, strict=True))))

    with jax.enable_x64(True):
        program, terms = jax.make_jaxpr(model, return_shape=True)([1.0] * len(values))
    return dict(zip(sorted(terms), _interpret(program, list(values.values())), strict=True))


def _interpret(program: Any, inputs: list[sympy.Expr]) -> list[sympy.Expr]:
    body = program.jaxpr
    known = dict(zip(body.invars, inputs, strict=True))
    known |= dict(zip(body.constvars, map(_expression, program.consts), strict=True))

    def read(variable: Any) -> sympy.Expr:
        return _expression(variable.val) if hasattr(variable, "val") else known[variable]

    for step in body.eqns:
        arguments = [read(variable) for variable in step.invars]
        if "jaxpr" in step.params:
            results = _interpret(step.params["jaxpr"], arguments)
        elif step.primitive.name == "integer_pow":
            results = [arguments[0] ** step.params["y"]]
        else:
            results = [_OPERATIONS[step.primitive.name](*arguments)]
        known |= dict(zip(step.outvars, results, strict=True))
    return [read(variable) for variable in body.outvars]


def _merged(terms: Mapping[str, sympy.Expr]) -> Formulas:
    merged: Formulas = defaultdict(lambda: sympy.S.Zero)
    for string, coupling in terms.items():
        merged[string.strip("I")] += coupling
    return {string: coupling for string, coupling in merged.items() if string}


def _by_fitting(space: Space) -> Formulas | None:
    """Polynomials from the couplings' values, for a model that takes nothing but numbers."""
    symbols, rng = [sympy.Symbol(name) for name in space.names], np.random.default_rng(0)
    for degree in range(1, _FITTED_DEGREE + 1):
        powers = [p for p in product(range(degree + 1), repeat=len(symbols)) if sum(p) <= degree]
        rows = space.draw(3 * len(powers) + 8, rng)
        chain, values = space.chain(rows), monomial_values(np.array(powers), rows)
        couplings, sizes = np.stack(chain.columns, axis=-1), abs(values).max(axis=0)
        fitted = np.linalg.lstsq(values / sizes[None], couplings)[0]
        largest = abs(couplings).max()
        if abs(values / sizes[None] @ fitted - couplings).max() > 1e-13 * largest:
            continue
        formulas = dict.fromkeys(chain.strings, sympy.S.Zero)
        for row, term in np.argwhere(abs(fitted) > 1e-10 * largest):
            value = fitted[row, term] / sizes[row]
            fraction = recognise_rational(value, 1e-12 * largest / sizes[row])
            monomial = build_monomial(symbols, powers[row])
            formulas[chain.strings[term]] += (fraction or sympy.Float(value)) * monomial
        return formulas
    return None
