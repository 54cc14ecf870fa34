"""Formulas as text for a terminal, a paper or Mathematica."""

import textwrap
from collections.abc import Iterable
from typing import Any

import sympy
from sympy.printing.mathematica import MCodePrinter

from .elliptic_sympy import cn, dn, sn
from .evaluation import as_formula
from .functions_sympy import U

Definitions = dict[sympy.Expr, sympy.Expr]

# amsmath's pmatrix takes no more.
_PMATRIX_COLUMNS = 10
_LONGEST_INLINE_ENTRY = 12
_WAVES = sympy.sin, sympy.cos, sympy.sinh, sympy.cosh


def to_text(R: Any, digits: int = 12) -> str:
    """R as a table of short entries, with the long ones named and listed below it.

    >>> from rmatrix_jax import closed_form
    >>> print(to_text(closed_form({"XX": 1, "YY": 1})))
    R(u) =
      [cos(2*u)         0         0         0]
      [       0  sin(2*u)         1         0]
      [       0         1  sin(2*u)         0]
      [       0         0         0  cos(2*u)]
    """
    factor, table, weights = _parts(R, digits)
    printer = sympy.StrPrinter({"full_prec": False})
    show = printer.doprint
    lines = ["R(u) =" + ("" if factor == 1 else f" {show(factor)} *")]
    lines.append(textwrap.indent(table.table(printer, colsep="  "), "  "))
    lines += [f"{name} = {show(weight)}" for name, weight in weights.items()]
    return "\n".join(
        [*lines, *_convention(R, "sn(x, m), cn and dn take the parameter m, the modulus squared.")]
    )


def to_latex(R: Any, digits: int = 6) -> str:
    r"""R for a display environment with amsmath. Long entries are named and listed below it.

    >>> print(to_latex(sympy.Matrix([[sn(*sympy.symbols("u m"))]])))
    \begin{aligned}
    R(u) &= \begin{pmatrix}\operatorname{sn}\left(u \,\middle|\, m\right)\end{pmatrix} \\
    &\text{Jacobi functions } \operatorname{sn}(x \mid m) \text{ with } m = \text{modulus}^2
    \end{aligned}
    """
    factor, table, weights = _parts(R, digits)
    narrow = table.cols <= _PMATRIX_COLUMNS
    matrix = sympy.latex(
        table, mat_str="pmatrix" if narrow else "array", mat_delim="(" * (not narrow)
    )
    lines = ["R(u) &= " + ("" if factor == 1 else sympy.latex(factor) + " ") + matrix]
    lines += [f"{sympy.latex(name)} &= {sympy.latex(weight)}" for name, weight in weights.items()]
    lines += _convention(
        R,
        r"&\text{Jacobi functions } \operatorname{sn}(x \mid m) \text{ with } m = \text{modulus}^2",
    )
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def to_mathematica(R: Any) -> str:
    """A definition of R[u_] in the Wolfram Language, with all digits of any floats.

    >>> u = sympy.Symbol("u")
    >>> print(to_mathematica(sympy.Matrix([[sn(u, 0.5), 1e-20], [0, sympy.exp(u)]])))
    (* JacobiSN[x, m], JacobiCN and JacobiDN take the parameter m, the modulus squared. *)
    R[u_] := {
      {JacobiSN[u, 0.5], 1*^-20},
      {0, Exp[u]}}
    """
    show = _MathematicaPrinter().doprint
    rows = ",\n".join("  {" + ", ".join(map(show, row)) + "}" for row in as_formula(R).tolist())
    note = "(* JacobiSN[x, m], JacobiCN and JacobiDN take the parameter m, the modulus squared. *)"
    return "\n".join([*_convention(R, note), "R[u_] := {", rows + "}"])


class _MathematicaPrinter(MCodePrinter):
    def _print_Float(self, number: sympy.Float) -> str:
        # Mathematica would read 1e-20 as e - 20.
        mantissa, _, exponent = repr(float(number)).partition("e")
        return f"{mantissa}*^{int(exponent)}" if exponent else mantissa

    def _print_ComplexRootOf(self, root: Any) -> str:
        # Only real roots are numbered alike in both systems, so the root is named by its value.
        polynomial = self._print(root.poly.as_expr(sympy.Symbol("#")))
        return f"Root[{{{polynomial} &, {self._print(root.evalf(17))}}}]"


def _convention(R: sympy.MatrixBase, note: str) -> list[str]:
    return [note] if R.has(sn, cn, dn) else []


def _parts(R: Any, digits: int) -> tuple[sympy.Expr, sympy.Matrix, Definitions]:
    """An exponential common to all entries, a table of the rest, and the entries that it names."""
    R = as_formula(R)
    R = R.xreplace({number: sympy.Float(number, digits) for number in R.atoms(sympy.Float)})
    entries = [entry for entry in dict.fromkeys(R.flat()) if entry != 0]
    factors = [x for entry in entries for x in sympy.Mul.make_args(entry) if x.func is sympy.exp]
    factor = max(factors, key=factors.count, default=sympy.S.One)
    # A single exponential may have merged with the common one, so a majority is enough.
    factor = factor if 2 * factors.count(factor) > len(entries) else sympy.S.One
    rest = [entry / factor for entry in entries]
    constants = _named_constants(sympy.Tuple(factor, *rest), R.free_symbols)
    table = {sympy.S.Zero: sympy.S.Zero} | {
        entry: _with_names(value, constants) for entry, value in zip(entries, rest, strict=True)
    }
    weights = _names(table.values(), "w", R.free_symbols)
    definitions = {name: value for value, name in weights.items()}
    roots = {value: name for value, name in constants.items() if isinstance(value, sympy.CRootOf)}
    definitions |= {name: x if x in roots else x.xreplace(roots) for x, name in constants.items()}
    shown = R.applyfunc(lambda entry: weights.get(table[entry], table[entry]))
    return factor.xreplace(roots), shown, definitions


def _named_constants(formulas: sympy.Basic, taken: set[sympy.Symbol]) -> Definitions:
    """Names for long frequencies, parameters and roots, so that each is written once."""
    waves, elliptic = _atoms(formulas, *_WAVES), _atoms(formulas, sn, cn, dn)
    return (
        _names(map(_frequency, waves), "omega", taken)
        | _names(map(_frequency, elliptic), "k", taken)
        | _names((function.args[1] for function in elliptic), "m", taken)
        | _names(_atoms(formulas, sympy.CRootOf), "j", taken)
    )


def _names(values: Iterable[sympy.Expr], letter: str, taken: set[sympy.Symbol]) -> Definitions:
    """A new symbol for each value that is too long to stay where it is."""
    long = [value for value in dict.fromkeys(values) if len(str(value)) > _LONGEST_INLINE_ENTRY]
    if len(long) == 1 and sympy.Symbol(letter) not in taken:
        return {long[0]: sympy.Symbol(letter)}
    return dict(zip(long, sympy.numbered_symbols(letter, start=1, exclude=taken), strict=False))


def _with_names(formula: sympy.Expr, names: Definitions) -> sympy.Expr:
    shortened = {
        function: function.func(names[k] * U, *(names.get(m, m) for m in function.args[1:]))
        for function in formula.atoms(*_WAVES, sn, cn, dn)
        if (k := _frequency(function)) in names and function.args[0] == k * U
    }
    roots = [(value, name) for value, name in names.items() if value.is_Pow]
    reciprocals = {value**-n: name**-n for value, name in roots for n in (1, 2)}
    return formula.xreplace(shortened | reciprocals | names)


def _frequency(function: sympy.Expr) -> sympy.Expr:
    return function.args[0].as_independent(U, as_Add=False)[0]


def _atoms(expression: sympy.Basic, *kinds: type) -> list[sympy.Expr]:
    return sorted(expression.atoms(*kinds), key=sympy.default_sort_key)
