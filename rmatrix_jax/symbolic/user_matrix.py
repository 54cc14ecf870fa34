"""A user's R-matrix, in whatever form it comes, as a function of arrays u and v."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from .._common.precision import epsilon
from ..algebra.yang_baxter import takes_u_alone
lazy from .evaluation import as_formula, values_at

_NODES = chebyshev.chebpts1(20)
_MOST_SHRINKS = 20


class UserMatrix:
    """R(u, v), which is R(u − v) for a matrix of one argument.

    Attributes:
        u_max: the range on which the matrix says that it holds, if it does.
        rounding: the rounding unit of the values seen so far.
    """

    def __init__(self, R: Any, couplings: Mapping[str, Any]) -> None:
        self.rounding = float(np.finfo(float).eps)
        if R is None or hasattr(R, "free_symbols"):
            self._values, self.difference_form = _from_sympy(R, couplings)
            self.u_max = None
            return
        R = getattr(R, "R", R)
        if not callable(R):
            raise TypeError(f"R must be a function of u or a SymPy matrix, not {type(R).__name__}.")
        self.u_max = getattr(getattr(R, "__self__", None), "u_max", None)
        self.difference_form = takes_u_alone(R, couplings)
        self._values = lambda *points: np.array(
            [
                self._array(R(*x, **couplings))
                for x in zip(*(p.tolist() for p in points), strict=True)
            ]
        )

    def __call__(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        u, v = np.broadcast_arrays(u, v)
        points = [u - v] if self.difference_form else [u, v]
        values = self._values(*(x.ravel() for x in points))
        shape = values.shape[1:]
        if len(shape) != 2 or shape != (max(math.isqrt(shape[0]), 2) ** 2,) * 2:
            raise ValueError(
                f"R(u) must be one matrix of shape (d*d, d*d) with d ≥ 2, but its shape is {shape}."
            )
        return values.reshape(*u.shape, *shape)

    def _array(self, value: Any) -> np.ndarray:
        value = value.toarray() if hasattr(value, "toarray") else value
        array = np.asarray(value.full() if hasattr(value, "full") else value)
        if array.dtype.kind in "fc" and np.finfo(array.dtype).eps > self.rounding:
            self.rounding = epsilon(array)
        return array.astype(complex)

    def at_zero(self, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """The value and the slope at u = v = 0, from a Chebyshev series on a real interval.

        A scalar pole or zero there, as in 1 + P/u, is divided out.
        """
        fits = []
        for shrinks in range(_MOST_SHRINKS):
            reach = radius / 3**shrinks
            try:
                values = self(reach * _NODES, np.zeros(1))
            except OverflowError:
                continue
            if np.isfinite(values).all() and values.any():
                fits += [_fit(values, power, reach) for power in (0, 1, 2, -1, -2)]
                if min(fit[0] for fit in fits) < 30 * self.rounding:
                    break
        if not fits:
            raise ValueError("R(u) is zero, NaN or infinite at every u near 0.")
        return min(fits, key=lambda fit: fit[0])[1:]


def _fit(values: np.ndarray, power: int, reach: float) -> tuple[float, np.ndarray, np.ndarray]:
    """The relative error, value and slope at zero of (u/reach)^power times the values."""
    flat = values.reshape(len(values), -1) * _NODES[:, None] ** float(power)
    series = chebyshev.chebfit(_NODES, flat, len(_NODES) - 1)
    origin, slope = (np.asarray(chebyshev.chebval(0, chebyshev.chebder(series, n))) for n in (0, 1))
    noise = float(np.abs(series[-3:]).max() + np.finfo(float).eps * np.abs(series).max())
    shape = values.shape[1:]
    return (
        noise / (np.abs(origin).max() or noise),
        origin.reshape(shape),
        slope.reshape(shape) / reach,
    )


def _from_sympy(R: Any, couplings: Mapping[str, Any]) -> tuple[Callable[..., np.ndarray], bool]:
    names = {symbol.name for symbol in as_formula(R).free_symbols}
    if unknown := sorted(couplings.keys() - names):
        raise ValueError(f"R has no symbol {unknown[0]}. It has {', '.join(sorted(names))}.")
    spectral = sorted(names - couplings.keys()) or ["u"]
    if len(spectral) > 1 and spectral != ["u", "v"]:
        others = [name for name in spectral if name != "u"]
        raise ValueError(
            f"R has the symbols {', '.join(spectral)}. Give a value to each but the spectral "
            f"parameter, as in check_r_matrix(R, {others[0]}=0.7)."
        )

    def values(*points: np.ndarray) -> np.ndarray:
        return values_at(R, {**couplings, **dict(zip(spectral, points, strict=True))})

    return values, len(spectral) == 1
