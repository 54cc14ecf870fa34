"""A formula while it is being built: constant matrices that multiply functions of u."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import sympy
from sympy import Expr

from ..algebra.tensors import permute
from .constants import from_float, tidy, tidy_all
from .functions_sympy import U

_ROUNDING = 2e-15


@dataclass(frozen=True)
class Expansion:
    """Ř(u) = exp(rate u) Σ function(u) · matrix. Matrices hold SymPy numbers or complex floats."""

    rate: Expr
    terms: dict[Expr, np.ndarray]

    @classmethod
    def of(cls, rate: Expr, products: Iterable[tuple[Expr, np.ndarray]]) -> Expansion:
        """Collect a sum of expressions in u, each times a matrix."""
        terms: dict[Expr, np.ndarray] = {}
        for expression, matrix in products:
            expression = sympy.S(expression)
            if expression.is_polynomial(U):
                expression = expression.expand()
            for summand in sympy.Add.make_args(expression) if expression != 0 else ():
                constant, function = summand.as_independent(U, as_Add=False)
                factor = tidy(constant) if matrix.dtype == object else complex(constant)
                function = function.replace(_has_loose_constant, _with_tidy_constant)
                terms[function] = terms.get(function, 0) + matrix * factor
        terms = {key: tidy_all(x) if x.dtype == object else x for key, x in terms.items()}
        return cls(tidy(rate), terms)

    def transformed(self, change: Callable[[np.ndarray], np.ndarray]) -> Expansion:
        """With a linear map applied to each matrix."""
        return Expansion(self.rate, {key: change(matrix) for key, matrix in self.terms.items()})

    def matrix(self, negligible: float = _ROUNDING) -> sympy.Matrix:
        """R(u) without the factor exp(rate u). Floats below `negligible` of their matrix go."""
        size = len(next(iter(self.terms.values())))
        entries: list[dict[Expr, Expr]] = [{} for _ in range(size**2)]
        for function, matrix in self.terms.items():
            for entry, constant in zip(entries, _constants(matrix, negligible).flat, strict=True):
                if constant is not sympy.S.Zero:
                    entry[function] = constant
        return sympy.Matrix(size, size, [_sum(entry) for entry in entries])


def _has_loose_constant(expression: Expr) -> bool:
    numbers = [factor for factor in expression.args if factor.is_number]
    return expression.is_Mul and not expression.is_number and not all(x.is_Atom for x in numbers)


def _with_tidy_constant(product: Expr) -> Expr:
    constant, function = product.as_independent(U, as_Add=False)
    return tidy(constant) * function


def _constants(matrix: np.ndarray, negligible: float) -> np.ndarray:
    if matrix.dtype == object:
        return permute(matrix)
    floor = negligible * np.abs(matrix).max()
    return np.frompyfunc(lambda value: from_float(value, floor), 1, 1)(permute(matrix))


def _sum(entry: dict[Expr, Expr]) -> Expr:
    """The sum of constant · function, with cosh x ± sinh x written as exp(±x)."""
    for even in [function for function in entry if isinstance(function, sympy.cosh)]:
        odd = sympy.sinh(even.args[0])
        for sign in (1, -1):
            if odd in entry and entry[odd] == sign * entry[even]:
                del entry[odd]
                exponential = sympy.exp(sign * even.args[0])
                entry[exponential] = entry.get(exponential, 0) + entry.pop(even)
    return sympy.Add(*(constant * function for function, constant in entry.items()))
