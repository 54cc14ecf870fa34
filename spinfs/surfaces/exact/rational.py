"""From a polynomial fitted in double precision to one with rational coefficients, or to none.

Sixteen digits cannot tell a fraction with a large denominator from an irrational number, so no
coefficient is accepted until the polynomial vanishes on points with many more digits.
"""

from collections.abc import Sequence
from fractions import Fraction

import mpmath
import numpy as np
import sympy

from rmatrix_jax._common.exact_numbers import recognise_rational
from rmatrix_jax._common.polynomial import Polynomial, monomial_values
from spinfs.surfaces.exact.variety import Variety

_CHECK_DIGITS = 50
_SEARCH_DIGITS = 240
_MOST_TERMS = 80
_FIELD_DEGREES = (1, 2, 4, 3, 6, 8)


def rational_polynomial(
    fitted: Polynomial, variety: Variety, points: np.ndarray, variables: Sequence[sympy.Symbol]
) -> sympy.Expr | None:
    """The polynomial over the rationals, in the unscaled atoms, that vanishes where `fitted` does.

    If `fitted` has irrational algebraic coefficients, this is the product of its conjugates.
    """
    exponents = fitted.exponents
    monomials = [
        sympy.Mul(*(x**k for x, k in zip(variables, row, strict=True)))
        for row in exponents.tolist()
    ]
    units = monomial_values(exponents, variety.scales[None])[0]
    values = fitted.coefficients / units
    pivot = int(abs(fitted.coefficients).argmax())
    values = (values / values[pivot]).real

    if not variety.simple:
        errors = 1e-6 * units[pivot] / units
        guesses = [recognise_rational(v, e, risk=1e-2) for v, e in zip(values, errors, strict=True)]
        return None if None in guesses else _combined(guesses, monomials)

    def precise_monomials(count: int) -> np.ndarray | None:
        atoms = variety.precise_atoms(points[np.linspace(0, len(points) - 1, count).astype(int)])
        return None if atoms is None else monomial_values(exponents, atoms * variety.scales[None])

    fractions = [Fraction(value).limit_denominator(10_000) for value in values]
    with mpmath.workdps(_CHECK_DIGITS):
        table = precise_monomials(2)
        if table is not None and _vanishes(table, [_precise(f) for f in fractions], units):
            return _combined(fractions, monomials)
    if table is None or len(monomials) > _MOST_TERMS:
        return None

    with mpmath.workdps(_SEARCH_DIGITS):
        if (table := precise_monomials(len(monomials) + 1)) is None:
            return None
        others = mpmath.matrix(np.delete(table[2:], pivot, axis=1).tolist())
        try:
            solved = mpmath.lu_solve(others, mpmath.matrix((-table[2:, pivot]).tolist()))
        except ZeroDivisionError:
            return None
        coefficients = [value.real for value in solved]
        coefficients.insert(pivot, mpmath.mpf(1))
        return _norm(coefficients, monomials) if _vanishes(table, coefficients, units) else None


def _vanishes(table: np.ndarray, coefficients: list[mpmath.mpf], units: np.ndarray) -> bool:
    weights = np.array(coefficients, object)
    return max(abs(table @ weights)) <= mpmath.eps**0.75 * max(abs(weights) * units)


def _precise(fraction: Fraction) -> mpmath.mpf:
    return mpmath.mpf(fraction.numerator) / fraction.denominator


def _combined(coefficients: Sequence, monomials: Sequence[sympy.Expr]) -> sympy.Expr:
    return sympy.Add(*(m * c for c, m in zip(coefficients, monomials, strict=True)))


def _norm(coefficients: list[mpmath.mpf], monomials: list[sympy.Expr]) -> sympy.Expr | None:
    """Write the coefficients as polynomials in one algebraic number, and eliminate that."""
    t = sympy.Dummy()
    generator, minimal = mpmath.mpf(0), t
    for value in coefficients:
        if _in_powers(value, generator, sympy.degree(minimal, t), t) is not None:
            continue
        generator = value if minimal == t else generator + value
        for degree in _FIELD_DEGREES:
            if (lower := _in_powers(generator**degree, generator, degree, t)) is not None:
                minimal = t**degree - lower
                break
        else:
            return None
    written = [_in_powers(c, generator, sympy.degree(minimal, t), t) for c in coefficients]
    if any(each is None for each in written):
        return None
    return sympy.resultant(minimal, _combined(written, monomials), t)


def _in_powers(
    value: mpmath.mpf, generator: mpmath.mpf, degree: int, symbol: sympy.Symbol
) -> sympy.Expr | None:
    """`value` as a rational combination of the generator's powers below `degree`."""
    tolerance, degree = mpmath.eps**0.8, int(degree)
    if abs(value) < tolerance:
        return sympy.S.Zero
    # The integers together use at most three quarters of the digits that the relation holds to.
    largest = 10 ** int(0.6 * mpmath.mp.dps / (degree + 1))
    numbers = [value, *(generator**power for power in range(degree))]
    integers = mpmath.pslq(numbers, tolerance, maxcoeff=largest, maxsteps=20_000)
    if not integers or not integers[0]:
        return None
    return sum(sympy.Rational(-n, integers[0]) * symbol**k for k, n in enumerate(integers[1:]))
