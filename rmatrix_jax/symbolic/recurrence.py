"""Find the linear differential equation with constant coefficients that Ř obeys.

A rational or trigonometric solution is, in the right normalisation, a sum of terms uᵏ exp(λu), so
χ(d/du) Ř = 0 for a polynomial χ whose degree is the dimension of the span of the Ř(u). That
normalisation is the one with a constant Wronskian. Where the entries do not span all solutions
of the equation, each is given its own, in a normalisation that a few entries reveal.

Taylor series are arrays with the order
first, and hold floats or the elements of an exact field.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..algebra.tensors import permutation, site_dimension, split_sites, trace_last

MOST_FUNCTIONS = 16
MOST_FUNCTIONS_PER_ENTRY = 5
_MOST_STEPS = 12
_NUDGE = 1e-5


def taylor_terms(H: np.ndarray) -> Iterator[np.ndarray]:
    """The terms of `sutherland.taylor_coefficients` one by one, in any field.

    The third site is traced out before the products are taken, which exact arithmetic needs to
    be quick.
    """
    d, one = site_dimension(H), np.eye(len(H), dtype=int)
    terms = [H * 0 + one, H]
    yield from terms
    traces, actions = [], []
    for n in itertools.count():
        traces.append(trace_last(terms[n], d))
        actions.append(np.tensordot(split_sites(terms[n]), split_sites(H), ((1, 3), (3, 1))))
        if n == 0:
            continue
        sites = [split_sites(term) for term in terms]
        product: Any = sum(sites[n - i] @ traces[i] for i in range(n + 1))
        slopes = sum(sites[n + 1 - i] @ (traces[i] * (2 * i - n - 1)) for i in range(1, n + 1))
        left: Any = sum(
            np.tensordot(sites[n - i], actions[i], ((1, 3), (3, 0))) for i in range(n + 1)
        )
        known = (slopes - left.transpose(0, 3, 1, 2)).reshape(H.shape)
        known = known + product.reshape(H.shape) @ H
        term = known + np.kron(one[:d, :d], trace_last(known, d) / d)
        terms.append((term - one * (np.trace(term) / len(H))) / (d * (n + 1)))
        yield terms[-1]


class Series:
    """The Taylor terms of Ř as flat rows, computed as far as they are asked for.

    Attributes:
        diagonal: where the diagonal of Ř lies in a row.
        untwisted: 1 where that of R lies. A change of basis exp(uA) with a diagonal A, which adds
            rates to other entries, leaves these alone.
    """

    def __init__(self, H: np.ndarray) -> None:
        self.shape = H.shape
        self.diagonal = range(0, H.size, len(H) + 1)
        self.untwisted = permutation(site_dimension(H)).astype(int).ravel()
        self._source = taylor_terms(H)
        self._terms: list[np.ndarray] = []

    def first(self, count: int) -> np.ndarray:
        self._terms += itertools.islice(self._source, max(count - len(self._terms), 0))
        return np.array(self._terms[:count]).reshape(count, -1)


def over_entry(series: np.ndarray, entry: int) -> np.ndarray:
    """The series divided by one of its entries, which is 1 at u = 0."""
    quotient = series.copy()
    for n in range(1, len(series)):
        quotient[n] -= series[n:0:-1, entry] @ quotient[:n]
    return quotient


def multiply(scalar: np.ndarray, series: np.ndarray) -> np.ndarray:
    """A scalar series times another series, to the length of the first."""
    return np.array([np.tensordot(scalar[n::-1], series[: n + 1], 1) for n in range(len(scalar))])


def derivatives(series: np.ndarray) -> np.ndarray:
    """The derivatives at zero."""
    return np.array([term * math.factorial(n) for n, term in enumerate(series)])


def normalisation(curve: np.ndarray, invert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The first r + 1 terms of the scalar that makes the Wronskian of r series constant.

    `curve` has r columns and at least 2r terms. The equation y⁽ʳ⁾ = Σ aⱼ y⁽ʲ⁾ is solved for the
    series aⱼ, and the last of them is the Wronskian's logarithmic derivative.
    """
    r = curve.shape[1]
    jets = [np.array([curve[n + j] * math.perm(n + j, j) for j in range(r + 1)]) for n in range(r)]
    inverse = invert(jets[0][:r])
    equation: list[np.ndarray] = []
    scalar = [curve[0, 0] * 0 + 1]
    for n in range(r):
        known = sum((equation[k] @ jets[n - k][:r] for k in range(n)), curve[0] * 0)
        equation.append((jets[n][r] - known) @ inverse)
        slope = sum(equation[k][-1] * scalar[n - k] for k in range(n + 1))
        scalar.append(-slope / (r * (n + 1)))
    return np.array(scalar)


def characteristic(
    curve: np.ndarray, scalar: np.ndarray, invert: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The r lower coefficients of the monic χ, lowest first."""
    jet = derivatives(multiply(scalar, curve))
    return -(jet[-1] @ invert(jet[:-1]))


def stencils(length: int, r: int) -> np.ndarray:
    """For j up to r, the matrix that differentiates a series j times.

    Rows are scaled so that those for j = r hold a single 1, which weights rounding errors evenly.
    """
    rows = np.arange(length - r)
    matrices = np.zeros((r + 1, length - r, length))
    for j in range(r + 1):
        matrices[j, rows, rows + j] = [1 / math.perm(n + r, r - j) for n in rows]
    return matrices


def fit_equation(
    series: np.ndarray,
    scalar: np.ndarray,
    chi: Callable[[np.ndarray], np.ndarray],
    parameters: ArrayLike = (),
) -> tuple[np.ndarray, np.ndarray, float]:
    """Least squares for the scalar and χ's parameters, on all terms of a float series.

    The Wronskian alone loses digits wherever the terms are nearly dependent. Also returns the
    residual, in units of the terms.
    """
    parameters = np.asarray(parameters, dtype=complex)
    length, r = len(series), len(chi(parameters))
    scalar = np.pad(scalar + 0j, (0, length - len(scalar)))
    lags = np.subtract.outer(np.arange(length), np.arange(length))
    delayed = series[lags] * (lags >= 0)[..., None]
    differentiate = stencils(length, r)
    best = scalar, parameters, np.inf
    for _ in range(_MOST_STEPS):
        by_scalar = np.tensordot(
            np.tensordot(np.append(chi(parameters), 1), differentiate, 1), delayed, 1
        )
        by_scalar = by_scalar.swapaxes(1, 2).reshape(-1, length)
        if not (residual := float(np.linalg.norm(by_scalar @ scalar))) < 0.8 * best[2]:
            break
        best = scalar, parameters, residual
        by_chi = (differentiate[:r] @ (scalar @ delayed)).reshape(r, -1).T
        nudges = _NUDGE * np.eye(len(parameters))
        slopes = [
            by_chi @ (chi(parameters + x) - chi(parameters - x)) / (2 * _NUDGE) for x in nudges
        ]
        jacobian = np.column_stack([by_scalar[:, 1:], *slopes])
        norms = np.linalg.norm(jacobian, axis=0) + 1e-300
        step = np.linalg.lstsq(jacobian / norms, -by_scalar @ scalar, rcond=1e-15)[0] / norms
        scalar = scalar + np.append(0, step[: length - 1])
        parameters = parameters + step[length - 1 :]
    return best
