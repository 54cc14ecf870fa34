"""The functions of `functions` for SymPy, in real form where the couplings are real."""

import sympy
from sympy import Expr, cosh, exp

from . import functions
from .constants import from_float, tidy
from .elliptic_sympy import cn, dn, sn

__all__ = ["U", "cosh", "coshc", "exp", "expc", "jacobi", "roots", "sinhc", "sqrt"]

U = sympy.Symbol("u")


def sqrt(square: Expr) -> Expr:
    """A square root, denested where that is possible."""
    square = tidy(square)
    if square.is_number and square.is_negative:
        return sympy.I * sqrt(-square)
    if not square.is_number:
        return sympy.sqrt(square)
    root = sympy.sqrt(square)
    return tidy(root if root.has(sympy.Float, sympy.I) else sympy.sqrtdenest(root))


def roots(mean: Expr, product: Expr) -> tuple[Expr, Expr]:
    """The two numbers with this mean and product."""
    if (both := sympy.Tuple(mean, product)).has(sympy.Float) and not both.free_symbols:
        larger, smaller = functions.roots(complex(mean), complex(product))
        return from_float(complex(larger)), from_float(complex(smaller))
    spread = sqrt(mean**2 - product)
    return mean + spread, mean - spread


def sinhc(w: Expr, u: Expr) -> Expr:
    """sinh(wu) / w."""
    w = tidy(w)
    return u if w.is_zero else sympy.sinh(w * u) / w


def coshc(w: Expr, u: Expr) -> Expr:
    """(cosh(wu) - 1) / w²."""
    return u**2 / 2 if w.is_zero else (cosh(w * u) - 1) / w**2


def expc(w: Expr, u: Expr) -> Expr:
    """(exp(wu) - 1) / w."""
    return u if w.is_zero else (exp(w * u) - 1) / w


def jacobi(u: Expr, p: Expr, q: Expr) -> tuple[Expr, Expr, Expr]:
    """sn(ku)/k, cn(ku) and dn(ku) for k² = p and m = q/p."""
    p, q = tidy(p), tidy(q)
    if q.is_zero:
        return sinhc(sqrt(-p), u), cosh(sqrt(-p) * u), sympy.S.One
    if p.is_zero or (p.is_number and q.is_number and _leads(complex(q), complex(p))):
        s, d, c = jacobi(u, q, p)
        return s, c, d
    m = tidy(q / p)
    if p.is_negative:
        # Jacobi's imaginary transformation keeps the argument real.
        k = sqrt(-p)
        s, c, d = (function(k * u, 1 - m) for function in (sn, cn, dn))
        return s / (k * c), 1 / c, d / c
    k = sqrt(p)
    return sn(k * u, m) / k, cn(k * u, m), dn(k * u, m)


def _leads(first: complex, second: complex) -> bool:
    """Whether `first` is the better k²: positive if only one is, else the one with |m| <= 1."""
    positive = [z.imag == 0 and z.real > 0 for z in (first, second)]
    return (positive[0], abs(first)) > (positive[1], abs(second))
