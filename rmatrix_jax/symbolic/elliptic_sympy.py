"""sn, cn and dn as SymPy functions of the argument and the parameter m = k²."""

from typing import Any, ClassVar

import mpmath
import sympy

from . import elliptic


class _Jacobi(sympy.Function):
    nargs = 2
    _odd: ClassVar[bool] = False

    @classmethod
    def eval(cls, u: sympy.Expr, m: sympy.Expr) -> sympy.Expr | None:
        if u.is_zero or m.is_zero:
            return {"sn": sympy.sin(u), "cn": sympy.cos(u), "dn": sympy.S.One}[cls.__name__]
        if (m - 1).is_zero:
            return sympy.tanh(u) if cls._odd else 1 / sympy.cosh(u)
        if u.could_extract_minus_sign():
            return -cls(-u, m) if cls._odd else cls(-u, m)
        return None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        if argindex != 1:
            return super().fdiff(argindex)
        s, c, d = (function(*self.args) for function in (sn, cn, dn))
        return {"sn": c * d, "cn": -s * d, "dn": -self.args[1] * s * c}[type(self).__name__]

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if not all(argument.is_number for argument in self.args):
            return None
        u, m = (argument._to_mpmath(prec + 10) for argument in self.args)
        with mpmath.workprec(prec + 10):
            value = mpmath.ellipfun(type(self).__name__, u, m=m)
        if all(argument.is_real for argument in self.args):
            value = value.real
        return sympy.Expr._from_mpmath(value, prec)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        u, m = map(printer._print, self.args)
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\operatorname{{{type(self).__name__}}}{power}\left({u} \,\middle|\, {m}\right)"

    # `lambdify` imports what these name. It would overlook `_imp_` inside a mutable matrix.
    def _pythoncode(self, printer: Any) -> str:
        u, m = map(printer._print, self.args)
        return f"{printer._module_format(f'{elliptic.__name__}.{type(self).__name__}')}({u}, {m})"

    _numpycode = _pythoncode

    def _mpmathcode(self, printer: Any) -> str:
        u, m = map(printer._print, self.args)
        return f"{printer._module_format('mpmath.ellipfun')}('{type(self).__name__}', {u}, m={m})"

    def _mcode(self, printer: Any) -> str:
        u, m = map(printer._print, self.args)
        return f"Jacobi{type(self).__name__.upper()}[{u}, {m}]"


class sn(_Jacobi):
    """Jacobi's ``sn(u, m)`` for SymPy, with m = k².

    >>> u, m = sympy.symbols("u m")
    >>> sn(u, m).diff(u)
    cn(u, m)*dn(u, m)
    """

    _odd = True


class cn(_Jacobi):
    """Jacobi's ``cn(u, m)`` for SymPy, with m = k²."""


class dn(_Jacobi):
    """Jacobi's ``dn(u, m)`` for SymPy, with m = k²."""
