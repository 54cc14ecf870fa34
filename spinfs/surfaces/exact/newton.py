"""Newton's method for batches of equations whose solutions form curves and surfaces.

This is NumPy on purpose: the systems are tiny, and all of them are solved in less time than JAX
would take to compile one. The same code then also runs on complex and on mpmath numbers.
"""

from collections.abc import Callable
from typing import NamedTuple

import mpmath
import numpy as np

Residual = Callable[[np.ndarray], np.ndarray]
Bounds = tuple[np.ndarray, np.ndarray]

_DIFFERENCE = 4e-6
_LONGEST_STEP = 0.5


class Roots(NamedTuple):
    x: np.ndarray
    converged: np.ndarray
    steps: np.ndarray


def linearise(
    residual: Residual, x: np.ndarray, lengths: np.ndarray, bounds: Bounds | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals at the rows of `x`, and their slopes when `lengths` are the units of x."""
    count, size = x.shape
    shifts = _DIFFERENCE * lengths[:, None, :] * np.eye(size)[None]
    probes = np.concatenate([x[:, None] + shifts, x[:, None] - shifts, x[:, None]], axis=1)
    if bounds is not None:
        probes = np.clip(probes, bounds[0][None, None], bounds[1][None, None])
    with np.errstate(all="ignore"):
        values = residual(probes.reshape(-1, size)).reshape(count, 2 * size + 1, -1)
        gaps = np.einsum("bii->bi", probes[:, :size] - probes[:, size:-1]) / lengths
        slopes = (values[:, :size] - values[:, size:-1]) / gaps[:, :, None]
    return values[:, -1], slopes.swapaxes(1, 2)


def find_roots(
    residual: Residual,
    starts: np.ndarray,
    *,
    lengths: Callable[[np.ndarray], np.ndarray] = np.ones_like,
    bounds: Bounds | None = None,
    tolerance: float = 1e-14,
    max_steps: int = 60,
) -> Roots:
    """Move each start to a nearby zero, by the shortest steps in units of `lengths(x)`.

    A step that leaves `bounds` is reflected back, so the residual is never asked outside them.
    """
    x, active = starts.copy(), np.arange(len(starts))
    converged, steps = np.zeros(len(x), bool), np.zeros(len(x), int)
    least, stalled = np.full(len(x), np.inf), np.zeros(len(x), int)
    for _ in range(max_steps):
        if not len(active):
            break
        units = lengths(x[active])
        values, slopes = linearise(residual, x[active], units, bounds)
        finite = np.isfinite(slopes).all(axis=(1, 2)) & np.isfinite(values).all(axis=1)
        active, units, values, slopes = (a[finite] for a in (active, units, values, slopes))
        sizes = np.linalg.norm(values, axis=1)
        # Damping by the residual keeps quadratic convergence although the slopes lack full rank.
        step = -np.einsum("bij,bj->bi", _inverse(slopes, np.maximum(sizes, 1e-8)), values)
        step /= np.maximum(1, np.linalg.norm(step, axis=1, keepdims=True) / _LONGEST_STEP)
        x[active] = _reflected(x[active] + step * units, bounds)

        steps[active] += 1
        converged[active] = sizes <= tolerance
        better = sizes < 0.8 * least[active]
        stalled[active] = np.where(better, 0, stalled[active] + 1)
        least[active[better]] = sizes[better]
        active = active[~converged[active] & (stalled[active] < 6)]
    return Roots(x, converged, steps)


def refine(residual: Residual, x: np.ndarray) -> np.ndarray | None:
    """Simple roots to mpmath's working precision, or None if one of them is not simple."""
    _, slopes = linearise(residual, x, np.ones(x.shape))
    inverse = _inverse(slopes, np.full(len(x), 1e-7))
    to_mpmath = np.frompyfunc(mpmath.mpmathify, 1, 1)
    precise, previous = to_mpmath(x), 1.0
    while True:
        values = residual(precise).astype(x.dtype)
        if (size := float(abs(values).max())) < 1e6 * mpmath.eps:
            return precise
        if not size < 1e-3 * previous:
            return None
        precise, previous = precise - to_mpmath(np.einsum("bij,bj->bi", inverse, values)), size


def _inverse(matrices: np.ndarray, damping: np.ndarray) -> np.ndarray:
    left, sizes, right = np.linalg.svd(matrices, full_matrices=False)
    gains = sizes / (sizes**2 + damping[:, None] ** 2)
    return ((left * gains[:, None, :]) @ right).conj().swapaxes(1, 2)


def _reflected(x: np.ndarray, bounds: Bounds | None) -> np.ndarray:
    if bounds is None:
        return x
    low, high = bounds[0][None], bounds[1][None]
    return np.clip(2 * np.clip(x, low, high) - x, low, high)
