"""Maps of entanglement over two parameters of a model."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib import colormaps, colors, pyplot
lazy from matplotlib.axes import Axes

from spinfs.chain import Terms, real_array
from spinfs.observables import log_negativity
from spinfs.setting import read_setting, whole_number

__all__ = ["Grid", "draw_grid", "evaluate_grid", "heat_map"]

MAX_POINTS = 4001
_GREEK = {"gamma": "γ", "delta": "Δ", "alpha": "α", "beta": "β"}
_DECADES = 4


class Grid(NamedTuple):
    """A quantity on a grid, with `values[j, i]` at `x[i]` and `y[j]`."""

    names: tuple[str, str]
    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    label: str  # of the quantity
    title: str  # the fixed parameters and the chain's size


def heat_map(
    model: Callable[..., Terms],
    ranges: Mapping[str, Any],
    *,
    log: bool = False,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the logarithmic negativity over two parameters, and return the axes.

    In `ranges` two parameters have a pair (low, high), the first along x, and the rest a number.
    `log` makes the colours logarithmic. The other options are those of `evaluate_grid`.

    >>> from spinfs.models import xy
    >>> heat_map(xy, {"h": (-1.5, 1.5), "gamma": (0, 1)}).get_ylabel()
    'γ'
    """
    return draw_grid(evaluate_grid(model, ranges, **options), log=log, ax=ax)


def evaluate_grid(
    model: Callable[..., Terms],
    ranges: Mapping[str, Any],
    *,
    points: int | None = None,
    quantity: Callable[..., Any] = log_negativity,
    **options: Any,
) -> Grid:
    """The numbers behind `heat_map`.

    Args:
        points: along each axis. By default 301 on the infinite chain, and fewer on a finite one.
        quantity: any observable that gives one number for a chain. It gets the other options.

    >>> from spinfs.models import xy
    >>> evaluate_grid(xy, {"h": (0, 2), "gamma": (0, 1)}, points=5).values.shape
    (5, 5)
    """
    swept = [name for name, value in ranges.items() if np.ndim(value)]
    if len(swept) != 2:
        raise ValueError(
            f"A map needs a range for exactly two parameters, but it has {len(swept)} "
            f"({', '.join(swept) or 'none'}). Fix each of the others to one number."
        )
    ends = [_checked_range(name, ranges[name]) for name in swept]

    def chain_on(count: int) -> tuple[np.ndarray, np.ndarray, Terms]:
        x, y = (np.linspace(low, high, count) for low, high in ends)
        mesh = dict(zip(swept, np.meshgrid(x, y), strict=True))
        return x, y, model(**{**ranges, **mesh})

    if points is None:
        size = {name: options.get(name) for name in ("sites", "boundary", "backend")}
        setting = read_setting(chain_on(3)[2], **size)
        points = (
            301
            if setting.sites is None
            else {"fermions": 101, "exact": 41}.get(setting.backend, 21)
        )
    x, y, chain = chain_on(whole_number(points, "points", 2, MAX_POINTS))
    values = np.asarray(quantity(chain, **options))
    if values.shape != (len(y), len(x)):
        raise ValueError(
            f"A map needs one number at each of its {len(y)}×{len(x)} points, but the result has "
            f"the shape {values.shape}. Sweep parameters that the model uses, at one distance."
        )
    fixed = {name: value for name, value in ranges.items() if name not in swept}
    fixed |= {name: options[name] for name in ("beta", "distance") if options.get(name) is not None}
    notes = [
        f"{_GREEK.get(name, name)} = {float(value):g}"
        for name, value in fixed.items()
        if not np.ndim(value)
    ]
    shape = "open chain" if options.get("boundary") == "open" else "ring"
    size_note = f"{shape} of {options['sites']} sites" if options.get("sites") else "infinite chain"
    label = getattr(quantity, "__name__", "").strip("<>").replace("_", " ")
    return Grid((swept[0], swept[1]), x, y, values, label, ", ".join([size_note, *notes]))


def draw_grid(grid: Grid, *, log: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a grid with its colour bar. Points without a value are grey.

    >>> from spinfs.models import dm
    >>> grid = evaluate_grid(dm, {"h": (0, 2), "gamma": (0, 1), "d": 1}, points=5)
    >>> draw_grid(grid, log=True).get_title()
    'infinite chain, d = 1'
    """
    if ax is None:
        ax = pyplot.subplots(figsize=(6, 4.2), layout="constrained")[1]
    values = grid.values.astype(float)
    top = np.nanmax(values, initial=0) or 1.0
    norm = None
    if log:
        norm = colors.LogNorm(top / 10**_DECADES, top)
        values = np.maximum(values, top / 10 ** (_DECADES + 1))  # so that zero is dark, not grey
    palette = colormaps["magma"].with_extremes(bad="0.6")
    mesh = ax.pcolormesh(grid.x, grid.y, values, cmap=palette, norm=norm, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=grid.label, extend="min" if log else "neither")
    xlabel, ylabel = (_GREEK.get(name, name) for name in grid.names)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=grid.x[[0, -1]], ylim=grid.y[[0, -1]])
    ax.set_title(grid.title, fontsize="medium")
    return ax


def _checked_range(name: str, value: Any) -> np.ndarray:
    ends = real_array(value, f"The range of {name}")
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(f"The range of {name} must be (low, high) with low < high, not {value!r}.")
    return ends
