"""Recognise rationals and simple surds in floating-point numbers.

How complicated a number may be follows from the tolerance: the candidates are limited so that a
random number passes for one of them only with probability about `risk`.
"""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
lazy import sympy

# The table of (a + b√n)/c holds those with |b| c n up to this.
_SURD_COMPLEXITY = 3000
_MAX_RADICAND = 10_000


@dataclass(frozen=True)
class Surd:
    """The real number rational + multiple · √radicand."""

    rational: Fraction
    multiple: Fraction = Fraction(0)
    radicand: int = 1

    def __float__(self) -> float:
        return self.rational + self.multiple * math.sqrt(self.radicand)

    def to_sympy(self) -> Any:
        return sympy.S(self.rational) + sympy.S(self.multiple) * sympy.sqrt(self.radicand)


@dataclass(frozen=True)
class ExactNumber:
    """A complex number whose two parts are surds."""

    real: Surd
    imag: Surd

    def __complex__(self) -> complex:
        return complex(float(self.real), float(self.imag))

    def to_sympy(self) -> Any:
        return (self.real.to_sympy() + sympy.I * self.imag.to_sympy()).expand()


def recognise(value: complex, tolerance: float, risk: float = 1e-3) -> ExactNumber | None:
    """The simple number whose parts lie within the absolute `tolerance` of `value`'s, or None.

    >>> recognise(np.exp(2j * np.pi / 3), 1e-10).to_sympy()
    -1/2 + sqrt(3)*I/2
    >>> recognise(np.pi, 1e-10) is None
    True
    """
    real = _recognise_real(float(value.real), tolerance, risk)
    imag = real and _recognise_real(float(value.imag), tolerance, risk)
    return ExactNumber(real, imag) if real and imag else None


def recognise_rational(value: float, tolerance: float, risk: float = 1e-3) -> Fraction | None:
    """The fraction within `tolerance` of `value` with a convincingly small denominator, or None.

    >>> recognise_rational(0.428571429, 1e-8)
    Fraction(3, 7)
    """
    if not math.isfinite(value):
        return None
    if abs(value) <= tolerance:
        return Fraction(0)
    tolerance = max(tolerance, math.ulp(value))
    largest = math.sqrt(risk) / math.sqrt(tolerance)
    if largest < 1:
        return None
    fraction = Fraction(value).limit_denominator(int(largest))
    return fraction if abs(fraction - Fraction(value)) <= tolerance else None


def _recognise_real(value: float, tolerance: float, risk: float) -> Surd | None:
    if (fraction := recognise_rational(value, tolerance, risk)) is not None:
        return Surd(fraction)
    if not 1e-100 < abs(value) < 1e100:
        return None
    tolerance = max(tolerance, math.ulp(value))
    return _square_root(value, tolerance, risk) or _mixed_surd(value, tolerance, risk)


def _square_root(value: float, tolerance: float, risk: float) -> Surd | None:
    square = recognise_rational(value**2, 2 * abs(value) * tolerance, risk)
    if not square:
        return None
    product = square.numerator * square.denominator
    for radicand in _radicands().tolist():
        if product % radicand == 0:
            root = math.isqrt(product // radicand)
            if root**2 * radicand == product:
                multiple = Fraction(root if value > 0 else -root, square.denominator)
                return Surd(Fraction(0), multiple, radicand)
    return None


def _mixed_surd(value: float, tolerance: float, risk: float) -> Surd | None:
    table, irrational, chances = _surd_table()
    count = np.searchsorted(chances, risk / tolerance)
    denominators = table[:count, 1]
    numerators = denominators * value - irrational[:count]
    hits = np.flatnonzero(np.abs(numerators - numerators.round()) <= denominators * tolerance)
    if not len(hits):
        return None
    b, c, n = table[hits[0]].tolist()
    return Surd(Fraction(round(numerators[hits[0]]), c), Fraction(b, c), n)


@functools.cache
def _radicands() -> np.ndarray:
    """The square-free integers from 2."""
    numbers = np.arange(2, _MAX_RADICAND)
    squares = np.arange(2, math.isqrt(_MAX_RADICAND) + 1) ** 2
    return numbers[(numbers[:, None] % squares).all(axis=1)]


@functools.cache
def _surd_table() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows (b, c, n), simplest first; b√n; and the running chance of a hit per unit tolerance."""
    positive = np.array(
        [
            (b, c, n)
            for n in _radicands()[_radicands() <= _SURD_COMPLEXITY].tolist()
            for c in range(1, _SURD_COMPLEXITY // n + 1)
            for b in range(1, _SURD_COMPLEXITY // (n * c) + 1)
        ]
    )
    table = np.concatenate([positive, positive * [-1, 1, 1]])
    table = table[np.argsort(np.abs(table).prod(axis=1), kind="stable")]
    return table, table[:, 0] * np.sqrt(table[:, 2]), np.cumsum(2.0 * table[:, 1])
