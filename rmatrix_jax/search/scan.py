"""The isolated integrable points of a model with one parameter.

A random component of Reshetikhin's obstruction is interpolated by Chebyshev polynomials, piece by
piece, and its roots come from an eigenvalue problem, so none hides between grid points. Rounding
splits a multiple root into a small cluster, whose mean is accurate although its members are not.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.sparse.csgraph import connected_components

from ..algebra import reshetikhin
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import traceless

MAX_DIMENSION = 8
_NODES = chebyshev.chebpts1(32)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_MAX_PIECES = 5000
# Off centre, so that round numbers do not fall on the ends of pieces.
_SPLIT = 0.487

Model = Callable[[float], Any]


class _Candidate(NamedTuple):
    value: float
    uncertainty: float


def scan(model: Model, interval: tuple[float, float]) -> np.ndarray:
    """The sorted values in `interval`, ends included, at which `model` passes `integrability`.

    `model` is any Python function from one real number to a density, smooth but for a few kinks or
    poles. Values at which H vanishes or is a multiple of the identity are left out. If the model
    passes on a whole stretch, there is nothing to isolate and it raises.

    >>> scan(lambda h: {"XX": 1.0, "YY": 0.6, "ZZ": h**2 - 2, "Z": 0.7}, (0.0, 3.0)).round(10)
    array([1.41421356])
    """
    if not callable(model):
        raise TypeError("model must be a function from one number to H, such as lambda t: A + t*B.")
    ends = np.asarray(interval)
    if (
        ends.shape != (2,)
        or ends.dtype.kind not in "iuf"
        or not -np.inf < ends[0] < ends[1] < np.inf
    ):
        raise ValueError(f"interval must be finite real numbers (low, high), not {interval!r}.")
    low, high = map(float, ends)
    points: list[_Candidate] = []
    for found in sorted(_candidates(model, low, high)):
        value = min(max(found.value, low), high)
        if points and value - points[-1].value <= max(found.uncertainty, points[-1].uncertainty):
            continue
        if _passes(model, value, low, high):
            points.append(found._replace(value=value))
    values = [point.value for point in points]
    return np.sort([*values, *_missed_ends(model, values, low, high)])


def _missed_ends(model: Model, values: list[float], low: float, high: float) -> Iterator[float]:
    """Isolated points at the ends, which interpolation cannot see where the model goes as √t."""
    step = 1e-6 * (high - low)
    for end, inside in ((low, low + step), (high, high - step)):
        new = all(abs(value - end) > step for value in values)
        if new and _passes(model, end, low, high) and not _passes(model, inside, low, high):
            yield end


def _evaluate(model: Model, values: Any) -> np.ndarray:
    matrices = []
    for value in values:
        result = model(float(value))
        try:
            matrices.append(np.asarray(as_hamiltonian(result, MAX_DIMENSION)))
        except ValueError as error:
            raise ValueError(f"model({value:.6g}) is unusable. {error}") from error
    if any(H.shape != matrices[0].shape[-2:] for H in matrices):
        raise ValueError("model must return one matrix, of the same size for every value.")
    return np.stack(matrices)


def _widened(H: np.ndarray) -> np.ndarray:
    return H.astype(np.result_type(H, float))


def _tolerances(H: np.ndarray) -> np.ndarray:
    return reshetikhin.tolerance(H, reshetikhin.default_tolerance(H))


def _candidates(model: Model, low: float, high: float) -> Iterator[_Candidate]:
    first = _evaluate(model, (low + high) / 2 + (high - low) / 2 * _NODES)
    usual = np.median(reshetikhin.unit_traceless(first)[1])
    probe = np.exp(2j * np.pi * np.random.default_rng(0).random(first.shape[-1] ** 3))
    cuts = np.interp([0, 0.24, _SPLIT, 0.76, 1], [0, 1], [low, high])
    pieces = list(pairwise(cuts))
    for _ in range(_MAX_PIECES):
        if not pieces:
            return
        left, right = pieces.pop()
        centre, half = (left + right) / 2, (right - left) / 2
        H = _evaluate(model, centre + half * _NODES)
        sizes = reshetikhin.unit_traceless(_widened(H))[1]
        even = sizes.max() <= 4 * sizes.min()
        unit = max(abs(centre), min(1.0, high - low))
        flat = even and (reshetikhin.residual(_widened(H)) <= _tolerances(H)).all()
        if flat and half > 1e-10 * unit:
            # Close to a zero or a pole, H may pass only because one term dwarfs the rest.
            if 1e-3 * usual <= sizes.max() <= 1e3 * usual:
                raise ValueError(
                    f"The model passes at every value from {left:.9g} to {right:.9g}, so there "
                    "are no isolated points to find. Test it with `integrability` instead."
                )
        elif flat or half < 1e-13 * unit:  # A kink, a zero or a pole.
            yield _Candidate(centre, 1e-9 * unit)
        elif even and (roots := _roots(H, sizes.max(), probe, abs(centre) / half)) is not None:
            yield from (_Candidate(centre + half * root, 1e-8 * half) for root in roots)
        else:
            middle = left + _SPLIT * (right - left)
            pieces += [(left, middle), (middle, right)]
    raise ValueError(
        "The model varies too fast or is too noisy to resolve on this interval: narrow the "
        "interval, and compute H to full precision."
    )


def _roots(H: np.ndarray, size: float, probe: np.ndarray, offset: float) -> list[float] | None:
    """The real roots on [−1, 1], or None if the piece is too wide to interpolate."""
    unit = traceless(_widened(H)) / size
    broken = reshetikhin.obstruction(unit).reshape(len(H), -1)
    coefficients = _TO_COEFFICIENTS @ (broken @ probe[: broken.shape[1]])
    slope = np.abs(unit - unit[:1]).max()
    rounding = np.finfo(H.dtype).eps * (np.abs(H).max() / size + offset * slope + 1)
    tail = np.abs(coefficients[-8:]).max()
    if tail > 20 * rounding:
        return None
    noise = max(2 * tail, rounding / 8)
    coefficients = chebyshev.chebtrim(coefficients, noise)
    roots = chebyshev.chebroots(coefficients)
    roots = roots[(np.abs(roots.imag) < 0.2) & (np.abs(roots.real) < 1.2)]
    between = roots[:, None, None] + np.multiply.outer(
        roots[None, :] - roots[:, None], [0.23, 0.52, 0.81]
    )
    linked = np.abs(chebyshev.chebval(between, coefficients)).max(axis=-1) < 100 * noise
    count, labels = connected_components(linked, directed=False)
    means = [roots[labels == label].mean() for label in range(count)]
    margin = max(1e-6, 1e3 * noise)
    return [x.real for x in means if abs(x.imag) < 100 * margin and abs(x.real) < 1 + margin]


def _passes(model: Model, value: float, low: float, high: float) -> bool:
    """Whether H passes at `value`, which is neither a zero nor a pole of its traceless part."""
    step = 1e-6 * min(high - low, max(1.0, abs(value)))
    neighbour = _evaluate(model, [value + step if value + step < high else value - step])
    try:
        H = _evaluate(model, [value])
    except ArithmeticError, ValueError:  # Exactly on a pole.
        return False
    size, nearby = (reshetikhin.unit_traceless(each)[1][0] for each in (H, neighbour))
    if not nearby / 10 < size < nearby * 10:
        return False
    return bool(reshetikhin.residual(_widened(H))[0] <= _tolerances(H)[0])
