"""Functions that span the solutions of χ(d/du) f = 0, for exact and for floating χ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from . import functions, functions_sympy
from .functions_sympy import U
from .recurrence import derivatives, multiply

# Rounding splits a root of multiplicity m by about its m-th root.
_CLUSTER_WIDTHS = (0.3, 0.1, 3e-2, 1e-2, 1e-3, 1e-4, 1e-6)


@dataclass(frozen=True)
class Mode:
    """u^power · exp(centre u) · cosh(wu)^cosines · (sinh(wu)/w)^sines, where w² = square.

    Its Taylor series involves only w², so it stays in the field of H's entries.
    """

    power: int
    centre: Any
    square: Any = 0
    cosines: int = 0
    sines: int = 0

    def series(self, count: int) -> np.ndarray:
        one, orders = self.centre * 0 + 1, range(count)
        exponential = [one]
        hyperbolic = [one]
        for n in orders[1:]:
            exponential.append(exponential[-1] * self.centre / n)
            hyperbolic.append(hyperbolic[-1] * (1 if n % 2 else self.square) / n)
        odd = np.arange(count) % 2
        series = np.array([one * 0] * self.power + exponential)[:count]
        for parity in [1 - odd] * self.cosines + [odd] * self.sines:
            series = multiply(np.array(hyperbolic) * parity, series)
        return series

    def values(self, u: np.ndarray) -> np.ndarray:
        w = complex(self.square) ** 0.5
        waves = np.cosh(w * u) ** self.cosines * functions.sinhc(w, u) ** self.sines
        return u**self.power * np.exp(self.centre * u) * waves

    def expression(self, to_sympy: Callable[[Any], sympy.Expr]) -> sympy.Expr:
        w = functions_sympy.sqrt(to_sympy(self.centre * 0 + self.square))
        waves = sympy.cosh(w * U) ** self.cosines * functions_sympy.sinhc(w, U) ** self.sines
        return U**self.power * sympy.exp(to_sympy(self.centre) * U) * waves


def exact_modes(chi: np.ndarray, field: Any) -> list[Mode] | None:
    """From χ's lower coefficients in a SymPy field; None if it has a factor above degree two."""
    ring = field.poly_ring("x").ring
    roots, pairs = {}, []
    for factor, multiplicity in ring.from_list([field.one, *chi[::-1]]).factor_list()[1]:
        _, *rest = factor.monic().to_dense()
        if len(rest) > 2:
            return None
        if len(rest) == 1:
            roots[-rest[0]] = multiplicity
        else:
            pairs += _pair(-rest[0] / 2, rest[0] * rest[0] / 4 - rest[1], multiplicity)
    return pairs + _pair_up(roots, lambda root, other: not root + other)


def float_modes(chi: np.ndarray, accuracy: float) -> Iterator[tuple[list[Mode], np.ndarray]]:
    """Readings of a floating χ, from the one with the most multiple roots on, each with its χ.

    Roots within `accuracy` of zero, or of being opposite, are taken to be so.
    """
    roots = np.roots([1, *chi[::-1]]).astype(complex)
    distances = np.abs(np.subtract.outer(roots, roots))
    seen = set()
    for width in _CLUSTER_WIDTHS:
        linked = np.linalg.matrix_power(distances < width, len(roots))
        firsts, labels = np.unique(linked.argmax(axis=1), return_inverse=True)
        if (count := len(firsts)) not in seen:
            seen.add(count)
            # The mean of a split root is as accurate as the coefficients.
            clusters = [roots[labels == label] for label in range(count)]
            means = {complex(cluster.mean()): len(cluster) for cluster in clusters}
            means = {mean * (abs(mean) > accuracy): size for mean, size in means.items()}
            rounded = np.poly(np.repeat(list(means), list(means.values())))[:0:-1]
            yield _pair_up(means, lambda a, b: abs(a + b) < accuracy), rounded + 0j


def ladder_modes(chi: np.ndarray) -> list[Mode]:
    """For evenly spaced roots. Unlike exponentials, these do not cancel as the spacing vanishes."""
    n = len(chi) - 1
    square = -chi[n - 1] * 6 / (n * (n + 1) * (n + 2))
    return [Mode(0, square * 0, square, n - sines, sines) for sines in range(n + 1)]


def ladder(square: complex, degree: int) -> np.ndarray:
    """The lower coefficients of the χ whose roots are w times −n, 2 − n, ..., n."""
    return np.poly(np.arange(1 - degree, degree, 2) * square**0.5)[:0:-1] + 0j


def _pair(centre: Any, square: Any, multiplicity: int) -> list[Mode]:
    return [Mode(k, centre, square, 1 - odd, odd) for k in range(multiplicity) for odd in (0, 1)]


def _pair_up(roots: dict[Any, int], opposite: Callable[[Any, Any], bool]) -> list[Mode]:
    """Opposite roots give cosh and sinh, and the others exponentials."""
    modes, roots = [], dict(roots)
    while roots:
        root, multiplicity = roots.popitem()
        partners = [x for x in roots if opposite(root, x) and roots[x] == multiplicity]
        if partners:
            del roots[partners[0]]
            half = (root - partners[0]) / 2
            modes += _pair(root * 0, half * half, multiplicity)
        else:
            modes += [Mode(power, root) for power in range(multiplicity)]
    return modes


def mode_coefficients(
    modes: list[Mode], jet: np.ndarray, invert: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The matrices that multiply the modes, given the sum's derivatives at zero."""
    return invert(np.array([derivatives(mode.series(len(modes))) for mode in modes]).T) @ jet
