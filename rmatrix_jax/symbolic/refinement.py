"""Make a floating formula solve the Yang-Baxter equation to rounding, far from u = 0 too.

The Taylor series pins many rates down only loosely, and an H known to seven digits is not quite
integrable. Gauss-Newton steps on the equation itself mend both.
"""

from dataclasses import dataclass, replace

import numpy as np
lazy import scipy.linalg

from ..algebra.tensors import site_dimension
from .modes import Mode

_REACH = 8.0
_FAR, _FAR_TOLERANCE = 100.0, 1e-4
_MOST_UNKNOWNS = 1500
_MOST_STEPS = 8
_STEP = 1e-5


@dataclass(frozen=True)
class Fit:
    """Ř(u) = exp(rate u) Σ mode(u) · matrix, for an H of norm 1."""

    rate: complex
    modes: list[Mode]
    matrices: np.ndarray

    def error(self, reach: float = _REACH) -> float:
        """About the relative Yang-Baxter error, from random matrix elements that are finite."""
        residuals = np.abs(_Probes(40, site_dimension(self.matrices), reach).measure(self)[0])
        return float(max(residuals[np.isfinite(residuals)], default=np.inf))

    def solves(self, tolerance: float) -> bool:
        """Also judged loosely far out, where a mere approximation breaks down."""
        return self.error() < tolerance and self.error(_FAR) < _FAR_TOLERANCE


class _Probes:
    """Random points (u, v), each with a random matrix element of the equation."""

    def __init__(self, count: int, d: int, reach: float = _REACH) -> None:
        rng = np.random.default_rng(1)
        u, v = reach * rng.random((2, count)) * np.exp(2j * np.pi * rng.random((2, count)))
        self.points = np.array([u - v, u, v])
        self.bra, self.ket = rng.normal(size=(2, count, d, d, d)) / d**0.75

    def measure(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The residuals, and their gradients in each of the three factors."""
        factors = np.tensordot(_values(fit.modes, self.points), fit.matrices, 1)
        norms = np.linalg.norm(factors, axis=(2, 3), keepdims=True) / site_dimension(factors)
        factors = factors / norms
        left = self._side(factors, first_pair=False)
        right = self._side(factors[::-1], first_pair=True)[::-1]
        return ((left - right)[0] * factors[0]).sum(axis=(1, 2)), (left - right) / norms

    def _side(self, factors: np.ndarray, first_pair: bool) -> np.ndarray:
        """The gradients of ⟨bra| A B C |ket⟩, where the factors act on alternate pairs of sites."""
        count, d = self.bra.shape[:2]
        pairs = [first_pair, not first_pair, first_pair]

        def columns(vector: np.ndarray, first: bool) -> np.ndarray:
            return vector.reshape(count, -1, d) if first else vector.reshape(count, d, -1).mT

        def apply(matrix: np.ndarray, vector: np.ndarray, first: bool) -> np.ndarray:
            product = matrix @ columns(vector, first)
            return product if first else product.mT

        bras, kets = [self.bra], [self.ket]
        for step in range(2):
            bras.append(apply(factors[step].mT, bras[-1], pairs[step]))
            kets.insert(0, apply(factors[2 - step], kets[0], pairs[step]))
        views = zip(bras, kets, pairs, strict=True)
        return np.array([columns(bra, first) @ columns(ket, first).mT for bra, ket, first in views])


def _values(modes: list[Mode], u: np.ndarray) -> np.ndarray:
    return np.stack([mode.values(u) for mode in modes], axis=-1)


def refine(fit: Fit, h: np.ndarray, noise: float) -> Fit:
    """Adjust the non-zero rates and entries, keeping Ř(0) = 1 and Ř′(0) near h."""
    free = fit.matrices != 0
    support = free.any(axis=0)
    mode_of, entry_of = np.nonzero(free[:, support])
    if (unknowns := len(mode_of)) > _MOST_UNKNOWNS:
        return fit
    probes = _Probes(unknowns * 3 // 2 + 50, site_dimension(h))
    # An inexact h must yield to the equation.
    weights = np.array([1, min(1, 1e-12 / noise)])
    targets = np.array([np.eye(len(h)), h - fit.rate * np.eye(len(h))])[:, support]

    def linear_map(modes: list[Mode], gradients: np.ndarray) -> np.ndarray:
        """The Jacobian in the entries: the equation's rows, then those of the two conditions."""
        equation = _values(modes, probes.points).transpose(1, 2, 0) @ gradients
        at_zero = weights[:, None] * np.array([mode.series(2) for mode in modes]).T
        conditions = at_zero[:, None, mode_of] * (np.arange(support.sum())[:, None] == entry_of)
        return np.vstack([equation[:, mode_of, entry_of], *conditions])

    best, before = fit, np.inf
    for _ in range(_MOST_STEPS):
        residuals, gradients = probes.measure(fit)
        gradients = gradients[..., support].swapaxes(0, 1)
        by_entry, current = linear_map(fit.modes, gradients), fit.matrices[free]
        conditions = by_entry[len(residuals) :] @ current - (weights[:, None] * targets).ravel()
        if not (size := float(np.linalg.norm(residuals))) < before / 2:
            break
        best, before = fit, size
        if size < 1e-13:
            break
        rates = _rates(fit.modes)
        by_rate = [
            (
                linear_map(_moved(fit.modes, {rate: _STEP}), gradients)
                - linear_map(_moved(fit.modes, {rate: -_STEP}), gradients)
            )
            @ (current / (2 * _STEP))
            for rate in rates
        ]
        jacobian = np.column_stack([by_entry, *by_rate])
        norms = np.linalg.norm(jacobian, axis=0) + 1e-300
        target = -np.append(residuals, conditions)
        step = scipy.linalg.lstsq(jacobian / norms, target, 1e-12, lapack_driver="gelsy")[0] / norms
        matrices = fit.matrices.copy()
        matrices[free] += step[:unknowns]
        modes = _moved(fit.modes, dict(zip(rates, step[unknowns:], strict=True)))
        fit = Fit(fit.rate, modes, matrices)
    return best


def _rates(modes: list[Mode]) -> list[tuple[str, complex]]:
    """The distinct non-zero centres and squares. Modes that share one keep sharing it."""
    found = ((name, getattr(mode, name)) for mode in modes for name in ("centre", "square"))
    return [rate for rate in dict.fromkeys(found) if rate[1]]


def _moved(modes: list[Mode], steps: dict[tuple[str, complex], complex]) -> list[Mode]:
    return [
        replace(
            mode,
            centre=mode.centre + steps.get(("centre", mode.centre), 0),
            square=mode.square + steps.get(("square", mode.square), 0),
        )
        for mode in modes
    ]
