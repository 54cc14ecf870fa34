"""Jacobi's elliptic functions for complex argument and complex parameter m = k²."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike, NDArray

Complex = NDArray[np.complex128]

# The series is summed within |ku| <= 1/2; its radius is at least π/2, so 18 terms reach rounding.
_SERIES_REACH = 0.5
_SERIES_TERMS = 18


def jacobi(u: ArrayLike, p: ArrayLike, q: ArrayLike) -> tuple[Complex, Complex, Complex]:
    """Return sn(ku)/k, cn(ku) and dn(ku) for k² = p and m = q/p.

    These are the S, C, D with S(0) = 0, S' = CD, C² = 1 - pS² and D² = 1 - qS². They depend
    analytically on p and q, so p = 0 and |m| > 1 need no special treatment.
    """
    u, p, q = (np.asarray(x, dtype=complex) for x in (u, p, q))
    rate = np.sqrt(np.maximum(np.abs(p), np.abs(q)))
    halvings = np.maximum(np.frexp(np.abs(u) * rate / _SERIES_REACH)[1], 0)
    start = u / 2.0**halvings
    unit = np.where(rate > 0, rate, 1) ** 2
    series = _series(*np.broadcast_arrays(p / unit, q / unit))
    s = start * polyval(unit * start**2, series, tensor=False)
    c, d = np.sqrt(1 - p * s**2), np.sqrt(1 - q * s**2)
    for step in range(halvings.max(initial=0)):
        # Written with p - q, the doubling formulas do not cancel as m approaches 1.
        ss, cc, dd = s * s, c * c, d * d
        gap = (p - q) * ss * ss
        doubled = np.array([2 * s * c * d, cc * cc - p * gap, dd * dd + q * gap])
        active = step < halvings
        s, c, d = np.where(active, doubled / np.where(active, cc + p * ss * dd, 1), [s, c, d])
        c, d = _restore(c, 1 - p * s**2), _restore(d, 1 - q * s**2)
    return s[()], c[()], d[()]


def _restore(root: Complex, square: Complex) -> Complex:
    """A Newton step towards root² = square, whose error would otherwise grow with each doubling."""
    sound = np.abs(square) > 0.1
    return np.where(sound, (root + square / np.where(sound, root, 1)) / 2, root)


def _series(p: Complex, q: Complex) -> Complex:
    """The coefficients of u, u³, ... in S, from S'' = -(p + q) S + 2pq S³."""
    odd = np.zeros((_SERIES_TERMS, *p.shape), dtype=complex)
    square = np.zeros_like(odd)
    odd[0] = 1
    for n in range(1, _SERIES_TERMS):
        square[n - 1] = (odd[:n] * odd[:n][::-1]).sum(axis=0)
        cube = (square[: n - 1] * odd[: n - 1][::-1]).sum(axis=0)
        odd[n] = (2 * p * q * cube - (p + q) * odd[n - 1]) / (2 * n * (2 * n + 1))
    return odd


def sn(u: ArrayLike, m: ArrayLike) -> Complex:
    """Jacobi's sn(u | m), with m = k² as in SciPy, mpmath and Mathematica.

    >>> print(sn(0.5, 0.3).real.round(10))
    0.4742156227
    """
    return jacobi(u, 1, m)[0]


def cn(u: ArrayLike, m: ArrayLike) -> Complex:
    """Jacobi's cn(u | m), with m = k²."""
    return jacobi(u, 1, m)[1]


def dn(u: ArrayLike, m: ArrayLike) -> Complex:
    """Jacobi's dn(u | m), with m = k²."""
    return jacobi(u, 1, m)[2]
