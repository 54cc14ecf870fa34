"""Numerical values of a SymPy matrix R(u)."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from .elliptic import jacobi
from .elliptic_sympy import cn, dn, sn


def evaluate(R: Any, u: ArrayLike, **couplings: ArrayLike) -> np.ndarray:
    """A formula's values at any complex u, with shape shape(u) + R.shape.

    Args:
        R: a SymPy matrix in the symbol u, as `closed_form` returns.
        couplings: values for its other symbols, by name. They broadcast with u.

    >>> from rmatrix_jax import closed_form, permutation
    >>> evaluate(closed_form(permutation(2)), [0.5, 2j])[:, 0, 0].tolist()
    [(1.5+0j), (1+2j)]
    """
    return values_at(as_formula(R), couplings | {"u": u})


def as_formula(R: Any) -> sympy.MatrixBase:
    if R is None:
        raise ValueError("R is None: `closed_form` found no formula for this H.")
    if not isinstance(R, sympy.MatrixBase):
        raise TypeError(f"R must be a SymPy matrix, not {type(R).__name__}.")
    return R


def values_at(R: sympy.MatrixBase, values: Mapping[str, ArrayLike]) -> np.ndarray:
    """R with each symbol given by name.

    Unlike `lambdify`, this takes integers of any size and evaluates sn, cn and dn together.
    """
    arrays = {name: np.asarray(value, dtype=complex) for name, value in values.items()}

    @functools.cache
    def elliptic(u: Any, m: Any) -> dict[Any, Any]:
        return dict(zip((sn, cn, dn), jacobi(value(u), 1, value(m)), strict=True))

    @functools.cache
    def value(node: Any) -> Any:
        if node.is_Symbol:
            if node.name not in arrays:
                raise ValueError(f"R has the symbol {node.name}, which needs a value.")
            return arrays[node.name]
        if node.is_Number:
            return complex(float(node))
        if node.is_number and not (node.is_Add and node.has(sympy.Float)):
            return np.complex128(node)
        if node.is_Add or node.is_Mul:
            return functools.reduce(np.add if node.is_Add else np.multiply, map(value, node.args))
        if node.is_Pow:
            return np.power(value(node.base), value(node.exp))
        if isinstance(node, sn | cn | dn):
            return elliptic(*node.args)[node.func]
        if node.is_Function and all(isinstance(x, sympy.Expr) for x in node.args):
            return _numerical(node.func, len(node.args))(*map(value, node.args))
        symbols = list(node.free_symbols)
        return sympy.lambdify(symbols, node.doit())(*map(value, symbols))

    shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    result = np.zeros((*shape, *R.shape), dtype=complex)
    for (row, column), entry in R.todok().items():
        result[..., row, column] = value(entry)
    return result


@functools.cache
def _numerical(function: Any, arity: int) -> Any:
    arguments = sympy.symbols(f"x:{arity}")
    # NumPy alone has the usual functions, and SciPy's special functions are slow to import.
    usual = hasattr(np, function.__name__)
    return sympy.lambdify(arguments, function(*arguments), [np] if usual else None)
