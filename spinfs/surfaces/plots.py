"""Figures of surfaces and fits. Each function draws on `ax`, or on new axes, and returns them."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from spinfs.surfaces.band import Band
from spinfs.surfaces.expressions import evaluate
from spinfs.surfaces.pareto import CRITERIA, Fit, ParetoFront, Study
from spinfs.surfaces.points import Points, as_points, check_name, count, select
from spinfs.surfaces.results import Discovery

__all__ = ["band", "pareto", "predicted", "slices", "study", "surface"]

_MOST_DOTS = 5000


def surface(
    found: Discovery | Mapping[str, Any], axes: Sequence[str] | None = None, *, ax: Any = None
) -> Axes:
    """The points of a discovery, a colour to a branch, or any other points; in 3D if need be.

    `axes` names up to three parameters; by default the first ones, with the target upwards.

    >>> h = np.linspace(0, 1, 50)
    >>> surface({"h": h, "gamma": np.sqrt(1 - h**2)}).get_ylabel()
    '$\\\\gamma$'
    """
    groups = _groups(found) if isinstance(found, Discovery) else {"": as_points(found)}
    names = list(found.points if isinstance(found, Discovery) else found)
    if axes is None:
        upwards = found.target if isinstance(found, Discovery) else names[-1]
        axes = [*[name for name in names if name != upwards][:2], upwards]
    for name in axes:
        check_name(name, names, "Each of axes")
    if not 1 <= len(axes) <= 3:
        raise ValueError(f"axes must name one, two or three parameters, not {list(axes)}.")

    ax = ax or _new_axes(projection="3d" if len(axes) == 3 else None)
    for label, points in groups.items():
        columns = [points[name][:_MOST_DOTS] for name in axes]
        if len(axes) == 1:
            ax.scatter(columns[0], 0 * columns[0], label=label)
        elif len(axes) == 3 and len(groups) == 1:
            ax.scatter(*columns, c=columns[2], s=_dot_size(points), label=label)
        else:
            ax.scatter(*columns, s=_dot_size(points), label=label)
    ax.set(**{f"{letter}label": _label(name) for letter, name in zip("xyz", axes, strict=False)})
    if len(axes) == 1:
        ax.set_yticks([])
    if len(axes) == 3:
        ax.locator_params(nbins=4)
        ax.view_init(elev=22, azim=35)
        ax.set_box_aspect(None, zoom=0.86)
    if any(groups):
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    elif not groups:
        ax.set_title("no factorized points")
    return ax


def band(found: Band, *, ax: Axes | None = None, **style: Any) -> Axes:
    """A band of zero negativity, against the one other parameter that was free.

    >>> edges = Band("gamma", np.array([0.2, 0.3]), np.array([0.4, 0.4]), {"h": np.array([0, 1])})
    >>> band(edges).get_xlabel()
    '$h$'
    """
    if len(found.at) != 1:
        raise ValueError("This needs a band with one other free parameter; try surface(.points).")
    ax = ax or _new_axes()
    ((name, values),) = found.at.items()
    steps = np.diff(values.astype(float))
    # Leave a gap wherever the band vanishes, or a line holds a second interval.
    usual = steps[steps > 0].min(initial=np.inf)
    breaks = 1 + np.flatnonzero((steps == 0) | (steps > 1.5 * usual))
    columns = np.stack([values, found.lower, found.upper]).astype(float)
    places, lower, upper = np.insert(columns, breaks, np.nan, axis=1)
    defaults: dict[str, Any] = {"color": "C0", "alpha": 0.6, "label": "zero negativity"}
    ax.fill_between(places, lower, upper, **defaults | style)
    ax.set(xlabel=_label(name), ylabel=_label(found.along))
    return ax


def study(result: Study, quantity: str = "loss", *, ax: Axes | None = None) -> Axes:
    """The "loss", "score" or "complexity" against ε or training size: each fit, and the means."""
    check_name(quantity, ["loss", "score", "complexity"], "quantity")
    ax, places = ax or _new_axes(), np.array(list(result.fronts), float)
    for criterion, line in zip(CRITERIA, ("o-", "s--"), strict=True):
        values = result.values(quantity, criterion)
        (drawn,) = ax.plot(places, values.mean(axis=1), line, label=criterion.replace("_", " "))
        ax.plot(places, values, ".", color=drawn.get_color(), alpha=0.35)
    by_epsilon = result.variable == "epsilon"
    ax.set(xlabel=_label("epsilon") if by_epsilon else "training points", ylabel=quantity)
    ax.set_xscale("log" if by_epsilon else "linear")
    ax.set_yscale("log" if quantity == "loss" else "linear")
    ax.legend()
    return ax


def pareto(front: ParetoFront, quantity: str = "loss", *, ax: Axes | None = None) -> Axes:
    """The "loss" or "score" against complexity, with the two chosen equations marked."""
    check_name(quantity, ["loss", "score"], "quantity")
    ax = ax or _new_axes()
    sizes, values = np.array([(row.complexity, getattr(row, quantity)) for row in front.rows]).T
    ax.plot(sizes, values, ".-", color="gray")
    for criterion, marker in zip(CRITERIA, "ox", strict=True):
        row = front.choose(criterion)
        style = {"markersize": 11, "fillstyle": "none", "label": criterion.replace("_", " ")}
        ax.plot(np.array([row.complexity]), [getattr(row, quantity)], marker, **style)  # type: ignore[arg-type]
    ax.set(xlabel="complexity", ylabel=quantity, yscale="log" if quantity == "loss" else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def predicted(fit: Fit, points: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """The fit's prediction against the true value of its target.

    >>> predicted(Fit("y", sympy.Symbol("h") ** 2, 0.0), {"h": [1, 2], "y": [1, 4]}).get_xlabel()
    'true $y$'
    """
    ax, shown = ax or _new_axes(), select(as_points(points), slice(_MOST_DOTS))
    ax.scatter(shown[fit.target], fit.predict(shown), s=_dot_size(shown), alpha=0.6)
    ends = shown[fit.target].min(), shown[fit.target].max()
    ax.plot(ends, ends, color="black", linewidth=1)
    ax.set(xlabel=f"true {_label(fit.target)}", ylabel=f"predicted {_label(fit.target)}")
    return ax


def slices(
    fits: Fit | Mapping[str, Fit],
    points: Mapping[str, Any],
    along: str,
    at: Mapping[str, Sequence[float]],
    *,
    width: float = 0.02,
) -> list[Axes]:
    """The points and one or more labelled fits against `along`, in a panel for each slice.

    ``at={"d": [0.75, 1, 1.5]}`` gives three panels, each with the points within `width` of its d.

    >>> fit = Fit("y", sympy.Symbol("h") * sympy.Symbol("d"), 0.0)
    >>> len(slices(fit, {"h": [0, 1], "d": [1, 2], "y": [0, 2]}, "h", {"d": [1, 2]}))
    2
    """
    labelled = {"fit": fits} if isinstance(fits, Fit) else fits
    columns, target = as_points(points), next(iter(labelled.values())).target
    for name in (along, *at):
        check_name(name, columns, "along and each name in at")
    for label, fit in labelled.items():
        if loose := set(map(str, fit.expression.free_symbols)) - {along, *at}:
            raise ValueError(f"{label} depends on {sorted(loose)} too. Give their values in at.")
    places = [dict(zip(at, values, strict=True)) for values in zip(*at.values(), strict=True)]
    grid = np.linspace(columns[along].min(), columns[along].max(), 400)
    size = 3.4 * len(places) + 0.6, 3.7
    figure = plt.figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(places), squeeze=False)[0]
    for ax, place in zip(panels, places, strict=True):
        near = np.all([abs(columns[name] - value) <= width for name, value in place.items()], 0)
        ax.scatter(columns[along][near], columns[target][near], s=6, color="gray", label="points")
        for label, fit in labelled.items():
            ax.plot(grid, evaluate(fit.expression, {along: grid, **place}), label=label)
        title = ", ".join(f"{_label(name)} = {value:g}" for name, value in place.items())
        ax.set(xlabel=_label(along), ylabel=_label(target), title=title)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return list(panels)


def _groups(found: Discovery) -> dict[str, Points]:
    groups = {}
    for number, branch in enumerate(found.branches, 1):
        formulas = [f"{sympy.latex(equation)} = 0" for equation in branch.equations]
        short = branch.fit is None and 0 < len(text := r",\ ".join(formulas)) < 90
        groups[f"${text}$" if short else f"branch {number}"] = branch.points
    explained = sum(map(count, groups.values()))
    if count(found.points) > explained:
        groups["no equation"] = select(found.points, slice(explained, None))
    if found.band:
        groups["edges of zero negativity (not factorized)"] = found.band.points
    return groups


def _new_axes(projection: str | None = None) -> Any:
    return plt.figure(figsize=(5.6, 4.6), layout="constrained").add_subplot(projection=projection)


def _dot_size(points: Points) -> float:
    return 16.0 if count(points) < 600 else 4.0


def _label(name: str) -> str:
    return f"${sympy.latex(sympy.Symbol(name))}$"
