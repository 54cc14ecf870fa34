"""Sums of modes that fit the floating Taylor series of Ř, for an H of norm 1."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .modes import Mode, float_modes, ladder, ladder_modes, mode_coefficients
from .recurrence import (
    MOST_FUNCTIONS,
    MOST_FUNCTIONS_PER_ENTRY,
    Series,
    characteristic,
    derivatives,
    fit_equation,
    multiply,
    normalisation,
    over_entry,
    stencils,
)
from .refinement import Fit

_SPARE_TERMS = 6


def whole_fits(source: Series, noise: float, mask: Any = 1) -> Iterator[tuple[Fit, float]]:
    """Sums of ever more modes that fit the entries in the mask, each with its residual."""
    allowed, rank = max(1e-10, 100 * noise), MOST_FUNCTIONS
    for r in range(1, MOST_FUNCTIONS + 1):
        if r > 2 * rank + 1:
            return
        series = source.first(2 * r + _SPARE_TERMS) * mask
        coordinates = np.linalg.qr(series.T).R.T
        novelty = np.append(np.abs(coordinates.diagonal()), np.zeros(r))[r]
        if novelty > 100 * allowed:
            continue
        readings = _readings(coordinates, r, r <= rank, 10 * allowed)
        for modes, chi, scalar in readings:
            scalar, residual = _fit_scalar(coordinates, scalar, chi)
            if residual < allowed:
                jet = derivatives(multiply(scalar[:r], series))
                matrices = mode_coefficients(modes, jet, np.linalg.pinv).reshape(r, *source.shape)
                matrices *= np.abs(matrices).max(axis=0) > 1e-13
                yield Fit(-scalar[1], modes, matrices), residual
        rank = min(rank, r) if novelty < 5 * noise else rank


def _fit_scalar(
    series: np.ndarray, scalar: np.ndarray, chi: np.ndarray
) -> tuple[np.ndarray, float]:
    scalar, _, residual = fit_equation(series, scalar, lambda _: chi)
    return scalar, residual


def _readings(
    coordinates: np.ndarray, r: int, independent: bool, accuracy: float
) -> Iterator[tuple[list[Mode], np.ndarray, np.ndarray]]:
    """Sets of r modes, with their χ and a first guess at the scalar.

    If the entries of Ř span fewer than r functions there is no Wronskian, and only rational
    solutions and those with evenly spaced rates are sought.
    """
    square: Any = 0j
    if independent:
        curve = coordinates[: 2 * r, :r]
        scalar = normalisation(curve, np.linalg.inv)
        start = characteristic(curve, scalar, np.linalg.inv)[:-1]
        scalar, lower, _ = fit_equation(coordinates, scalar, lambda x: np.append(x, 0), start)
        chi = np.append(lower, 0)
        yield from ((*reading, scalar) for reading in float_modes(chi, accuracy))
        square = ladder_modes(chi)[0].square if r > 2 else None
    else:
        scalar = _fit_scalar(coordinates, np.ones(1), np.zeros(r))[0]
        yield ladder_modes(np.zeros(r)), np.zeros(r), scalar
    if square is not None and r > 1:
        scalar, (square,), _ = fit_equation(
            coordinates, scalar, lambda x: ladder(x[0], r), [square]
        )
        if not independent:
            yield from ((*x, scalar) for x in float_modes(ladder(square, r), accuracy))
        yield ladder_modes(ladder(square, r)), ladder(square, r), scalar


def entrywise_fits(source: Series, noise: float) -> Iterator[Fit]:
    """One fit for each normalisation in which every entry is a short sum of modes."""
    limits = max(1e-13, 30 * noise) * np.array([1, 100])
    for allowed, (rate, terms) in itertools.product(limits, _normalisations(source, noise)):
        matrices: dict[Mode, np.ndarray] = {}
        rates: list[complex] = [0j]
        quotients = terms.T
        for entry in np.flatnonzero(np.abs(quotients).max(axis=1) > allowed):
            if not (modes := _entry_modes(quotients[entry], allowed)):
                break
            modes = [
                replace(
                    x,
                    centre=_shared(x.centre, rates, allowed),
                    square=_shared(x.square, rates, allowed),
                )
                for x in modes
            ]
            jet = derivatives(quotients[entry, : len(modes)])
            for mode, value in zip(
                modes, mode_coefficients(modes, jet, np.linalg.pinv), strict=True
            ):
                matrices.setdefault(mode, terms[0] * 0)[entry] += value * (abs(value) > allowed)
        else:
            yield Fit(rate, list(matrices), np.reshape([*matrices.values()], (-1, *source.shape)))


def _normalisations(source: Series, noise: float) -> Iterator[tuple[complex, np.ndarray]]:
    """Rates and series in which a diagonal entry is 1, or the untwisted entries are entire."""
    terms = source.first(2 * MOST_FUNCTIONS_PER_ENTRY + _SPARE_TERMS)
    for pivot in {tuple(terms[:3, k].round(6)): k for k in source.diagonal}.values():
        yield terms[1, pivot], over_entry(terms, pivot)
    for fit, _ in itertools.islice(whole_fits(source, noise, source.untwisted), 2):
        corner = fit.matrices[:, 0, 0] @ [mode.series(len(terms)) for mode in fit.modes]
        yield fit.rate, multiply(corner, over_entry(terms, 0))


def _entry_modes(series: np.ndarray, allowed: float) -> list[Mode]:
    """The fewest modes whose sum has this series, with their rates paired about their mean."""
    for r in range(1, MOST_FUNCTIONS_PER_ENTRY + 1):
        chi, residual = _linear_fit(series, r)
        if residual < allowed:
            centre = -chi[-1] / r
            centred = multiply(Mode(0, -centre).series(len(series)), series)
            for modes, rounded in float_modes(_linear_fit(centred, r)[0], allowed**0.5):
                if (
                    np.linalg.norm(np.append(rounded, 1) @ (stencils(len(series), r) @ centred))
                    < 10 * allowed
                ):
                    return [replace(mode, centre=mode.centre + centre) for mode in modes]
    return []


def _linear_fit(series: np.ndarray, r: int) -> tuple[np.ndarray, float]:
    *lower, highest = stencils(len(series), r) @ series
    chi = np.linalg.lstsq(np.transpose(lower), -highest)[0]
    return chi, float(np.linalg.norm(chi @ lower + highest))


def _shared(rate: complex, seen: list[complex], allowed: float) -> complex:
    """An earlier rate that equals this one but for noise, or else this one."""
    seen.append(complex(rate))
    return next(other for other in seen if abs(other - rate) < allowed**0.65)
