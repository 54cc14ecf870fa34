"""The functions that catalogue formulas are written in, evaluated with NumPy.

Each stays finite where a coupling vanishes. `functions_sympy` has the same names for SymPy, and a
formula takes either module as its argument ``f``.
"""

from typing import Any

import numpy as np
from numpy import cosh, exp, sqrt

from .elliptic import jacobi

__all__ = ["cosh", "coshc", "exp", "expc", "jacobi", "roots", "sinhc", "sqrt"]


def roots(mean: Any, product: Any) -> tuple[Any, Any]:
    """The two numbers with this mean and product, the smaller one without cancellation."""
    spread = sqrt(mean**2 - product + 0j)
    larger = mean + np.where((mean * spread.conjugate()).real < 0, -spread, spread)
    return larger, product / np.where(larger == 0, 1, larger)


def sinhc(w: Any, u: Any) -> Any:
    """sinh(wu) / w."""
    return u * np.sinc(1j * w * u / np.pi)


def coshc(w: Any, u: Any) -> Any:
    """(cosh(wu) - 1) / w²."""
    return 2 * sinhc(w, u / 2) ** 2


def expc(w: Any, u: Any) -> Any:
    """(exp(wu) - 1) / w."""
    return 2 * exp(w * u / 2) * sinhc(w, u / 2)
