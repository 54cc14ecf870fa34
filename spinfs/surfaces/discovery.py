"""`discover`, the one call from a model to the equation of its factorization surface."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from spinfs.surfaces.exact.search import discover_exactly
from spinfs.surfaces.paper.pipeline import discover_with_pysr
from spinfs.surfaces.points import check_name
from spinfs.surfaces.results import Discovery
from spinfs.surfaces.space import Model, Region, choose_target, read_ranges

_METHODS: dict[str, Callable[..., Discovery]] = {
    "exact": discover_exactly,
    "pysr": discover_with_pysr,
}


def discover(
    model: Model,
    ranges: Mapping[str, Any],
    *,
    regressor: str = "exact",
    where: Region | None = None,
    target: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Discovery:
    """Find where a product state is the model's ground state, and the equation of that surface.

    Args:
        model: a function from parameters to a chain, such as `spinfs.models.xy` or your own.
        ranges: a pair ``(low, high)`` for each free parameter, and a number for each fixed one.
        regressor: ``"exact"`` certifies points against the ground state and returns exact
            equations. ``"pysr"`` is the paper's method, which samples and fits.
        where: a region of the ranges: ``"d > gamma"``, or ``lambda d, gamma: d > gamma``.
        target: the parameter to solve for; by default ``gamma`` if it is free, else the first.
        seed: the same seed gives the same result.
        options: for the exact method, ``sites`` (the ring on which to certify; by default the
            infinite chain where that is solvable), ``starts`` (of the search) and ``max_degree``.
            For PySR, ``size`` (of the training set) and ``criterion``; `sample`'s ``samples``,
            ``epsilon``, ``summed``, ``sites``, ``boundary``, ``beta``, ``backend``, ``progress``
            and ``checkpoint``; and `regress`'s ``inputs``, ``weights``, ``settings`` and
            ``process``.

    >>> import spinfs
    >>> found = discover(spinfs.models.ksea, {"h": (0, 1), "gamma": (0, 1), "k": (0, 1)})
    >>> found.equation
    gamma**2 + h**2 + k**2 - 1
    >>> found.solve("gamma")
    [sqrt(-h**2 - k**2 + 1)]
    """
    check_name(regressor, _METHODS, "regressor")
    method = _METHODS[regressor]
    accepted = inspect.getfullargspec(inspect.unwrap(method)).kwonlyargs
    if unknown := [name for name in options if name not in accepted]:
        raise TypeError(f"regressor={regressor!r} has no option {unknown}. It takes {accepted}.")
    space = read_ranges(model, ranges, where)
    return method(space, choose_target(space, target), seed, **options)
