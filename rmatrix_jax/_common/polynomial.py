"""Sparse polynomials that evaluate in NumPy and, on request, become SymPy expressions."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from fractions import Fraction
from typing import Any

import numpy as np
lazy import sympy

from .exact_numbers import ExactNumber, Surd, recognise


def monomial_values(exponents: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each monomial at each point, with shape (points, monomials)."""
    values = np.ones((len(points), len(exponents)), points.dtype)
    for variable in np.flatnonzero(exponents.any(axis=0)):
        powers = exponents[:, variable]
        values *= np.vander(points[:, variable], powers.max() + 1, increasing=True)[:, powers]
    return values


def build_monomial(bases: Sequence[Any], exponents: Sequence[int]) -> Any:
    """The SymPy product of `bases`, each raised to its entry of `exponents`."""
    return sympy.Mul(*(base**exponent for base, exponent in zip(bases, exponents, strict=True)))


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Σₜ coefficients[t] Πᵥ xᵥ^exponents[t, v]. Its methods take points as (count, variables).

    `numbers` holds the coefficients exactly, where they have been recognised.
    """

    exponents: np.ndarray
    coefficients: np.ndarray
    numbers: tuple[ExactNumber, ...] | None = None

    @property
    def exact(self) -> bool:
        return self.numbers is not None

    @property
    def degree(self) -> int:
        return int(self.exponents.sum(axis=1).max())

    @property
    def denominator(self) -> int:
        """The common denominator of the exact coefficients' rational parts."""
        parts = [part for number in self.numbers or () for part in (number.real, number.imag)]
        return math.lcm(*(part.rational.denominator for part in parts))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return monomial_values(self.exponents, points) @ self.coefficients

    def gradient(self, points: np.ndarray) -> np.ndarray:
        slopes = np.zeros(points.shape, np.result_type(points, self.coefficients))
        for variable in np.flatnonzero(self.exponents.any(axis=0)):
            lowered = self.exponents.copy()
            lowered[:, variable] = (lowered[:, variable] - 1).clip(0)
            factors = self.coefficients * self.exponents[:, variable]
            slopes[:, variable] = monomial_values(lowered, points) @ factors
        return slopes

    def holds(self, points: np.ndarray, tolerance: float) -> bool:
        """Whether it vanishes at every point, relative to the usual size of its terms."""
        terms = monomial_values(self.exponents, points) * self.coefficients[None]
        sizes = np.abs(terms).sum(axis=1)
        return bool((np.abs(terms.sum(axis=1)) <= tolerance * (sizes + sizes.mean())).all())

    def recognised(self, errors: Any) -> Polynomial | None:
        """The exact polynomial whose coefficients are within `errors` of these, if it is simple."""
        numbers = []
        for value, error in np.broadcast(self.coefficients, errors):
            if (number := recognise(complex(value), float(error))) is None:
                return None
            numbers.append(number)
        values = np.array([complex(number) for number in numbers])
        return Polynomial(
            self.exponents, values if values.imag.any() else values.real, tuple(numbers)
        )

    def expression(self, variables: Sequence[Any]) -> Any:
        """As SymPy, with denominators cleared. Each variable is a name or a SymPy expression."""
        symbols = [sympy.Symbol(each) if isinstance(each, str) else each for each in variables]
        if self.numbers is None:
            values = np.real_if_close(self.coefficients, 1e-12)
            coefficients = [sympy.N(value, 12, chop=True) for value in values.tolist()]
        else:
            coefficients = [self.denominator * number.to_sympy() for number in self.numbers]
        return sympy.Add(
            *(
                sympy.Mul(coefficient, *(x**k for x, k in zip(symbols, powers, strict=True) if k))
                for coefficient, powers in zip(coefficients, self.exponents.tolist(), strict=True)
            )
        )

    def to_json(self) -> dict[str, Any]:
        numbers = self.numbers and [
            [[str(entry) for entry in part] for part in astuple(number)] for number in self.numbers
        ]
        values = [self.coefficients.real.tolist(), self.coefficients.imag.tolist()]
        return {"exponents": self.exponents.tolist(), "coefficients": values, "numbers": numbers}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Polynomial:
        numbers = data["numbers"] and tuple(
            ExactNumber(*(Surd(Fraction(a), Fraction(b), int(n)) for a, b, n in number))
            for number in data["numbers"]
        )
        real, imag = np.array(data["coefficients"])
        return cls(np.array(data["exponents"]), real + 1j * imag if imag.any() else real, numbers)
