"""The five models of the factorization paper, as plain functions from parameters to a chain.

All are cases of one Hamiltonian in Pauli matrices, ferromagnetic in the plane:

    H = −Σ [(1+γ)/4 XX + (1−γ)/4 YY + k/4 (XY + YX) + d/4 (XY − YX) + h/2 Z] + Δ/4 Σ ZZ

Parameters may be arrays, which broadcast into a batch. Nothing treats these functions specially,
so a model of your own, written the same way, runs just as fast.
"""

from typing import Any

import numpy as np

__all__ = ["dm", "ksea", "long_range_xy", "xy", "xyz"]


def xy(h: Any, gamma: Any) -> dict[str, Any]:
    """The XY chain with anisotropy `gamma` in a transverse field `h`.

    >>> xy(h=1.0, gamma=0.5)
    {'XX': -0.375, 'YY': -0.125, 'Z': -0.5}
    """
    h, gamma = _parameter(h), _parameter(gamma)
    return {"XX": -(1 + gamma) / 4, "YY": -(1 - gamma) / 4, "Z": -h / 2}


def ksea(h: Any, gamma: Any, k: Any) -> dict[str, Any]:
    """The XY chain with the symmetric (KSEA) exchange `k`.

    >>> ksea(h=1.0, gamma=0.5, k=0.2)["YX"]
    -0.05
    """
    exchange = -_parameter(k) / 4
    return xy(h, gamma) | {"XY": exchange, "YX": exchange}


def dm(h: Any, gamma: Any, d: Any) -> dict[str, Any]:
    """The XY chain with the antisymmetric (Dzyaloshinskii–Moriya) exchange `d`.

    >>> dm(h=1.0, gamma=0.5, d=0.2)["YX"]
    0.05
    """
    exchange = _parameter(d) / 4
    return xy(h, gamma) | {"XY": -exchange, "YX": exchange}


def xyz(h: Any, gamma: Any, delta: Any) -> dict[str, Any]:
    """The XY chain with a ZZ coupling, antiferromagnetic for positive `delta`.

    >>> xyz(h=1.0, gamma=0.5, delta=0.2)["ZZ"]
    0.05
    """
    return xy(h, gamma) | {"ZZ": _parameter(delta) / 4}


def long_range_xy(h: Any, gamma: Any, alpha: Any, reach: int) -> dict[str, Any]:
    """The XY chain whose exchange falls as r^−`alpha`, out to the distance `reach`.

    >>> long_range_xy(h=1.0, gamma=0.5, alpha=1.0, reach=2)
    {'XX': -0.375, 'YY': -0.125, 'Z': -0.5, 'XIX': -0.1875, 'YIY': -0.0625}
    """
    if np.ndim(reach) or not reach >= 1 or reach % 1:
        raise ValueError(f"reach must be one whole number, at least 1, not {reach!r}.")
    terms, alpha = xy(h, gamma), _parameter(alpha)
    for distance in range(2, int(reach) + 1):
        for letter in "XY":
            string = letter + "I" * (distance - 1) + letter
            terms[string] = terms[letter * 2] / distance**alpha
    return terms


def _parameter(value: Any) -> Any:
    """Lists and integer arrays become float arrays; tracers and SymPy symbols pass through."""
    if isinstance(value, list | tuple | range | np.ndarray | np.generic):
        return np.asanyarray(value) if np.asarray(value).dtype.kind in "fcO" else np.add(value, 0.0)
    return value
