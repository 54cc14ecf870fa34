"""Fit each class of the catalogue to one two-state H, in every basis that could work."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..algebra.gauge import Gauge, change_basis
from ..algebra.tensors import kron, mean_eigenvalue, traceless
from .catalogue import CLASSES, Model, model
from .frames import in_frames, skewness, triangular_frames, vertex_frames
from .standard_forms import (
    family_b_ratio,
    impose_constraint,
    read_parameters,
    rescale,
    standard_form,
)
from .vertex_classes import VERTEX_CLASSES

_ROUNDING = np.finfo(float).eps
_EXACT = 20 * _ROUNDING
_POLISH_STEPS = 6
# Where no first guess is exact, this many are polished.
_ATTEMPTS = 3
_REARRANGEMENTS = [
    Gauge(swap=swap, transpose=transpose)
    for transpose, swap in itertools.product([False, True], repeat=2)
]


@dataclass(frozen=True, eq=False)
class Match(Model):
    """A catalogue model that reproduces H; `residual` is relative to H's traceless part."""

    residual: float = 0.0


@dataclass(frozen=True)
class _Fit:
    """A guess for the traceless H of norm 1."""

    name: str
    parameters: dict[str, Any]
    gauge: Gauge

    def matrix(self) -> np.ndarray:
        return self.gauge.hamiltonian(standard_form(self.name, self.parameters))


def find_matches(
    H: np.ndarray,
    tolerance: float,
    noise: float,
    frames: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[Match]:
    """The classes that reproduce H to within `tolerance`, in the catalogue's order.

    `noise` is the relative error that H's traceless part may have from rounding. A class is
    listed once, in its plainest basis. `frames` replaces the bases that are tried for the vertex
    classes and for the others.
    """
    shift, h = mean_eigenvalue(H), traceless(H)
    largest = np.abs(h).max()
    size = largest * np.linalg.norm(h / largest) if largest else 0.0
    h = traceless(h / (size or 1))
    # First guesses near a multiple root are only as good as a root of the noise.
    slack = min(30 * tolerance**0.5, 0.1)
    frames = frames or (vertex_frames(h, slack), triangular_frames(h, slack))
    vertex, triangular = (_Views(h, kind, noise) for kind in frames)
    fits = []
    for name in CLASSES:
        guesses = (vertex if name in VERTEX_CLASSES else triangular).guesses(name, slack)
        for attempt, guess in enumerate(guesses):
            fit, residual = _polish(guess, h)
            if residual <= tolerance:
                fits.append((fit, residual))
            if residual <= tolerance or attempt + 1 == _ATTEMPTS:
                break
    return [_in_user_units(*fit, size, shift) for fit in _convincing(fits, noise)]


class _Views:
    """h in some bases, in both orders of their vectors, also swapped and transposed."""

    def __init__(self, h: np.ndarray, frames: np.ndarray, noise: float) -> None:
        self.h, self.noise = h, noise
        frames = frames[skewness(frames) < noise**-0.25]
        frames = np.stack([frames, frames[..., ::-1]], axis=1).reshape(-1, 2, 2)
        self.frames = np.tile(frames, (len(_REARRANGEMENTS), 1, 1))
        self.matrices = self._rearranged(in_frames(h, self.frames))

    def _rearranged(self, matrices: np.ndarray) -> np.ndarray:
        blocks = np.split(matrices, len(_REARRANGEMENTS))
        pairs = zip(_REARRANGEMENTS, blocks, strict=True)
        return np.concatenate([gauge.hamiltonian(block) for gauge, block in pairs])

    def guesses(self, name: str, slack: float) -> list[_Fit]:
        """The views that nearly have the class's form: the best first, then the plainest."""
        if not len(self.frames):
            return []
        frames, matrices = self.frames, self.matrices
        kinds = np.arange(len(frames)) * len(_REARRANGEMENTS) // len(frames)
        if name == "classB":
            frames = frames * _family_b_lengths(matrices, transposed=kinds >= 2)[:, None, :]
            matrices = self._rearranged(in_frames(self.h, frames))
        parameters, shift = read_parameters(name, matrices)
        parameters = impose_constraint(name, parameters)
        fitted = change_basis(self._rearranged(standard_form(name, parameters, shift)), frames)
        residuals = np.linalg.norm(fitted - self.h, axis=(1, 2))
        good_enough = 30 * max(residuals.min(), self.noise)
        order = np.argsort(np.maximum(residuals, good_enough), kind="stable")
        return [
            _Fit(
                name,
                {key: value[i] for key, value in parameters.items()},
                replace(_REARRANGEMENTS[kinds[i]], basis=frames[i], shift=shift[i]),
            )
            for i in order[residuals[order] <= slack]
        ]


def _family_b_lengths(matrices: np.ndarray, transposed: np.ndarray) -> np.ndarray:
    ratio = family_b_ratio(matrices)
    # Without a bound, any diagonal part would pass for the limit of a vanishing ratio.
    ratio = np.where((np.abs(ratio) > 1e-4) & (np.abs(ratio) < 1e8), ratio, 1)
    return np.stack([np.where(transposed, 1, ratio), np.where(transposed, ratio, 1)], axis=1)


def _polish(fit: _Fit, h: np.ndarray) -> tuple[_Fit, float]:
    """Gauss-Newton in the basis, parameters and shift, for as long as it gains quickly."""
    residual = np.linalg.norm(fit.matrix() - h)
    for _ in range(_POLISH_STEPS):
        if residual <= _EXACT:
            break
        better = _newton_step(fit, h)
        before, after = residual, np.linalg.norm(better.matrix() - h)
        if after < before:
            fit, residual = better, after
        if not after < before / 2:
            break
    return fit, float(residual)


def _newton_step(fit: _Fit, h: np.ndarray) -> _Fit:
    keys, values = list(fit.parameters), np.array(list(fit.parameters.values()))
    current = fit.matrix()
    # H is linear in each parameter, so a difference of one is the derivative.
    moved = replace(fit, parameters=dict(zip(keys, (values + np.eye(len(keys))).T, strict=True)))
    units = np.eye(4).reshape(4, 2, 2)
    generators = kron(units, np.eye(2)) + kron(np.eye(2), units)
    turns = generators @ current - current @ generators
    jacobian = np.concatenate([turns, [np.eye(4)], moved.matrix() - current]).reshape(-1, 16).T
    target = (h - current).ravel()
    if fit.name == "class1":
        a1, a2, a3, a4, _ = values
        tangency = np.array([0, 0, 0, 0, 0, a3, -a4, a1, -a2, 0])
        jacobian, target = np.vstack([jacobian, 1e3 * tangency]), np.append(target, 0)
    step = np.linalg.lstsq(jacobian, target, rcond=1e-10)[0]
    # Long turns would creep towards a class's boundary, where other classes lie.
    if np.abs(step[:4]).max() > 0.1:
        return fit
    basis = (np.eye(2) + step[:4].reshape(2, 2)) @ fit.gauge.basis
    parameters = impose_constraint(fit.name, dict(zip(keys, values + step[5:], strict=True)))
    return _Fit(
        fit.name, parameters, replace(fit.gauge, basis=basis, shift=fit.gauge.shift + step[4])
    )


def _convincing(fits: list[tuple[_Fit, float]], noise: float) -> list[tuple[_Fit, float]]:
    """Drop the classes that H is merely near, or a limit of.

    A limit, such as class 6 of 8v1, is within ε of the class in a basis of skewness ε^(-1/3) or
    more. True members have no such link between the two.
    """
    residuals = np.array([residual for _, residual in fits])
    skews = np.array([skewness(fit.gauge.basis) for fit, _ in fits])
    keep = np.maximum(residuals, noise) * skews**4 <= 1
    if keep.any():
        keep &= residuals <= 300 * max(residuals[keep].min(), noise)
        keep &= skews <= max(10 * skews[keep].min(), noise ** (-1 / 6))
    return list(itertools.compress(fits, keep))


def _in_user_units(fit: _Fit, residual: float, size: float, shift: complex) -> Match:
    name = fit.name
    parameters = impose_constraint(name, {k: _chop(v) for k, v in fit.parameters.items()})
    parameters = rescale(name, parameters, size)
    total = _chop(fit.gauge.shift) * size + shift
    if name in VERTEX_CLASSES:
        parameters, total = read_parameters(name, standard_form(name, parameters, total))
    unit = size + abs(shift)
    parameters = {k: v if k == "a3" else _chop(v, unit) for k, v in parameters.items()}
    gauge = replace(fit.gauge, basis=_chop(fit.gauge.basis), shift=_chop(total, unit).item())
    return Match(
        name, model(name, **impose_constraint(name, parameters)).parameters, gauge, residual
    )


def _chop(values: Any, unit: float = 1.0) -> np.ndarray:
    """Set parts that are rounding errors to zero."""
    real, imag = (
        np.where(np.abs(part) > 4 * _ROUNDING * unit, part, 0.0)
        for part in (np.real(values), np.imag(values))
    )
    return real + 1j * imag if imag.any() else real
