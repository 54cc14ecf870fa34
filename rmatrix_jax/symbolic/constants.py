"""The constants in formulas: exact ones in a canonical form, and floats without their noise."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sympy
from sympy import Expr

from .._common.exact_numbers import recognise
from .._common.precision import epsilon
from .frames import SIGMA, pauli_couplings

PAULIS = np.frompyfunc(lambda z: int(z.real) + sympy.I * int(z.imag), 1, 1)(SIGMA)
PAULI_PAIRS = np.array([[np.kron(a, b) for b in PAULIS] for a in PAULIS])
_MOST_RADICALS = 6


def exact_readings(given: Any, H: np.ndarray) -> Iterator[np.ndarray]:
    """Arrays of exact SymPy numbers that the user may mean by H, which `given` was converted to."""
    if isinstance(given, sympy.MatrixBase) and not given.has(sympy.Float):
        yield tidy_all(np.array(given.tolist(), dtype=object))
        return
    own = float(np.finfo(H.dtype).eps)
    # Entries that were typed are right to the last bit, and computed ones to a few more.
    tolerances = {4 * own, max(200 * np.finfo(float).eps, 4 * epsilon(H))}
    seen = []
    for tolerance in sorted(tolerances):
        # Seven digits allow little caution, and a false reading is still right to rounding.
        options = tolerance * float(np.abs(H).max()), 0.05 if tolerance > 1e-10 else 1e-3
        reading = _recognise_all(H, *options)
        if reading is None and len(H) == 4:
            # Simple couplings can add up to entries such as √2 + √3.
            couplings = _recognise_all(pauli_couplings(H.astype(complex)), *options)
            reading = (
                None if couplings is None else tidy_all(np.tensordot(couplings, PAULI_PAIRS, 2))
            )
        if reading is not None and reading.tolist() not in seen:
            seen.append(reading.tolist())
            yield reading


def _recognise_all(array: np.ndarray, tolerance: float, risk: float) -> np.ndarray | None:
    values, places = np.unique(array, return_inverse=True)
    numbers = []
    for value in values.tolist():
        if (number := recognise(value, tolerance, risk)) is None:
            return None
        numbers.append(number.to_sympy())
    return np.array(numbers, dtype=object)[places].reshape(array.shape)


def tidy(constant: Any) -> Expr:
    """Write a number as a sum of simple terms, with no sum of surds in a denominator."""
    constant = sympy.S(constant)
    if constant.is_Atom or not constant.is_number:
        return constant
    if constant.has(sympy.Float):
        return from_float(complex(constant))
    constant = _expand(constant.replace(_is_denominator, _rationalised))
    if constant.is_Add and not all(map(_is_plain_surd, constant.args)):
        # Nested radicals and other functions can cancel unseen.
        size = max(abs(complex(term)) for term in constant.args)
        return sympy.S.Zero if abs(complex(constant)) < 1e-50 * size else constant
    return constant


tidy_all = np.frompyfunc(tidy, 1, 1)


def _expand(constant: Expr) -> Expr:
    return constant.expand(power_base=False, power_exp=False, log=False, basic=False)


def _is_plain_surd(term: Expr) -> bool:
    return all(
        factor.is_Rational or factor is sympy.I or (_is_root(factor) and factor.base.is_Integer)
        for factor in sympy.Mul.make_args(term)
    )


def _is_root(factor: Expr) -> bool:
    return factor.is_Pow and factor.exp is sympy.S.Half


def _is_denominator(factor: Expr) -> bool:
    """A frequency such as √(3 − √2) reads better where it is, and does not count."""
    return bool(factor.is_Pow and factor.exp.is_negative and factor.exp.is_Integer)


def _rationalised(power: Expr) -> Expr:
    """Multiply above and below by conjugates until the denominator has no root left."""
    above, below = sympy.S.One, _expand(1 / power)
    for _ in range(_MOST_RADICALS):
        conjugate = below.xreplace({root: -root for root in _outermost_roots(below)})
        if conjugate == below or (norm := _expand(below * conjugate)) == 0:
            break
        above, below = _expand(above * conjugate), norm
    return above / below


def _outermost_roots(number: Expr) -> list[Expr]:
    """Square roots whose signs can be changed together."""
    roots = sorted(filter(_is_root, number.atoms(sympy.Pow)), key=sympy.default_sort_key)
    if nested := [root for root in roots if not root.base.is_Integer]:
        return [max(nested, key=sympy.count_ops)]
    if not roots:
        return [sympy.I]
    common = int(roots[0].base)
    for root in roots:
        common = shared if (shared := math.gcd(common, int(root.base))) > 1 else common
    return [root for root in roots if root.base % common == 0]


def from_float(value: complex, negligible: float | None = None) -> Expr:
    """The number for SymPy. A part within `negligible` of an integer becomes that integer."""
    negligible = 4e-16 * abs(value) if negligible is None else negligible

    def part(x: float) -> Expr:
        if abs(x) <= negligible:
            return sympy.S.Zero
        whole = abs(x - round(x)) <= negligible < 1e-6
        return sympy.Integer(round(x)) if whole else sympy.Float(x)

    return part(value.real) + sympy.I * part(value.imag)


def roots_in_field(coefficients: Iterable[Expr]) -> list[Expr]:
    """The roots that need no radical beyond those in the coefficients, highest power first."""
    polynomial = sympy.Poly(list(coefficients), sympy.Dummy(), extension=True)
    linear = (factor for factor, _ in polynomial.factor_list()[1] if factor.degree() == 1)
    return [tidy(-factor.TC() / factor.LC()) for factor in linear]
