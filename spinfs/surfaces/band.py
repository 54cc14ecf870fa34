"""Intervals in which neighbours are not entangled although the state is not a product."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rmatrix_jax._common.precision import by_precision
from spinfs.observables import pair_density
from spinfs.surfaces.points import Points, check_count
from spinfs.surfaces.space import Model, Region, Space, choose_target, read_ranges

_GRID = 129
_ZOOM = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Band:
    """Zero negativity for ``lower[i] ≤ along ≤ upper[i]``, where the other parameters are `at`.

    An edge is NaN where the band runs on past the end of the range.
    """

    along: str
    lower: np.ndarray
    upper: np.ndarray
    at: Points

    @property
    def points(self) -> Points:
        """The points of both edges, ready for `regress`."""
        edges = np.append(self.lower, self.upper)
        found = np.isfinite(edges)
        return {n: np.tile(v, 2)[found] for n, v in self.at.items()} | {self.along: edges[found]}

    def __len__(self) -> int:
        return len(self.lower)

    def __repr__(self) -> str:
        if not len(self):
            return f"no band of zero negativity along {self.along}"
        if self.at:
            return f"{len(self)} intervals of zero negativity along {self.along}"
        edges = np.column_stack([self.lower, self.upper])
        texts = [["the range's end" if np.isnan(e) else f"{e:.10g}" for e in row] for row in edges]
        return f"zero negativity for {self.along} " + " and ".join(
            f"from {a} to {b}" for a, b in texts
        )


def zero_band(
    model: Model,
    ranges: Mapping[str, Any],
    along: str | None = None,
    *,
    lines: int = 200,
    where: Region | None = None,
    seed: int = 0,
    **state: Any,
) -> Band:
    """Find the intervals of one parameter in which the negativity of a pair is exactly zero.

    Inside one, the pair's partial transpose is positive definite, so the pair is mixed and the
    state is not factorized. Its edges are where the least eigenvalue changes sign.

    Args:
        model, ranges, where: as for `discover`.
        along: the parameter to scan; by default ``gamma`` if it has a range, else the first one.
        lines: how many values of the other free parameters to scan at: evenly spaced if there is
            one, and random if there are more.
        state: for `spinfs.pair_density`, such as ``beta=100`` or ``sites=12``.

    >>> import spinfs
    >>> zero_band(spinfs.models.dm, {"h": 1, "d": 1, "gamma": (0, 1)})
    zero negativity for gamma from 0.84673... to 0.90009...
    """
    space = read_ranges(model, ranges, where)
    along = choose_target(space, along)
    axis = space.names.index(along)
    bases = _lines(space, check_count(lines, "lines"), seed)
    least_batch = 600 if state.get("sites") is None else 1
    noise = by_precision(1e-10, 1e-5)

    def least(line: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The partial transpose's least eigenvalue, at a row of `values` on each `line`."""
        rows = np.repeat(bases[line, None], values.shape[1], axis=1)
        rows[..., axis] = values
        if not len(rows):
            return values
        # Repeats spare a small batch a compilation of its own.
        batch = np.resize(rows, (max(values.size, least_batch), rows.shape[-1]))
        density = pair_density(space.chain(batch), progress=False, **state).astype(complex)
        density = density[: values.size].reshape(*values.shape, 4, 4)
        if not np.isfinite(density).all():
            raise RuntimeError("A ground state did not converge, so the band is unknown.")
        transposed = density.reshape(*values.shape, 2, 2, 2, 2).swapaxes(-3, -1)
        return np.linalg.eigvalsh(transposed.reshape(density.shape))[..., 0]

    grid = np.linspace(space.low[axis], space.high[axis], _GRID)
    coarse = least(np.arange(len(bases)), np.tile(grid, (len(bases), 1)))
    # A band may be far thinner than the grid, but it still shows as a peak.
    padded = np.pad(coarse, [(0, 0), (1, 1)], constant_values=-np.inf)
    line, cell = np.nonzero((coarse > padded[:, :-2]) & (coarse >= padded[:, 2:]))
    left, right = grid[np.maximum(cell - 1, 0)], grid[np.minimum(cell + 1, _GRID - 1)]
    peak, height = _climb(lambda values: least(line, values), left, right)
    line, peak = line[height > noise], peak[height > noise]

    entangled = coarse[line] <= 0
    below = np.where(entangled & (grid[None] < peak[:, None]), grid[None], -np.inf).max(axis=1)
    above = np.where(entangled & (grid[None] > peak[:, None]), grid[None], np.inf).min(axis=1)
    rows = bases[line]
    rows[:, axis] = peak
    # Several peaks may share one interval.
    kept = np.unique(np.column_stack([line, below]), axis=0, return_index=True)[1]
    kept = kept[space.in_region(rows[kept])]
    line, peak = line[kept], peak[kept]
    lower, upper = (_edge(lambda v: least(line, v), peak, side[kept]) for side in (below, above))
    at = {name: column for name, column in space.points(rows[kept]).items() if name != along}
    return Band(along, lower, upper, at)


def _lines(space: Space, count: int, seed: int) -> np.ndarray:
    if len(space.names) > 2:
        return space.draw(count, np.random.default_rng(seed))
    return np.linspace(space.low, space.high, count if len(space.names) == 2 else 1)


def _climb(
    function: Callable[[np.ndarray], np.ndarray], left: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The place and the height of the maximum between each `left` and `right`."""
    each = np.arange(len(left))
    for _ in range(13):
        places = left[:, None] + (right - left)[:, None] * _ZOOM[None]
        heights = function(places)
        top = heights.argmax(axis=1)
        left, right = (places[each, np.clip(top + k, 0, len(_ZOOM) - 1)] for k in (-1, 1))
    return places[each, top], heights[each, top]


def _edge(
    function: Callable[[np.ndarray], np.ndarray], inside: np.ndarray, outside: np.ndarray
) -> np.ndarray:
    """Where `function` first stops being positive on the way out; NaN if `outside` is infinite."""
    bounded, each = np.isfinite(outside), np.arange(len(inside))
    outside = np.where(bounded, outside, inside)
    for _ in range(15):
        places = inside[:, None] + (outside - inside)[:, None] * _ZOOM[None]
        beyond = function(places) <= 0
        beyond[:, 0], beyond[:, -1] = False, True
        first = beyond.argmax(axis=1)
        inside, outside = places[each, first - 1], places[each, first]
    return np.where(bounded, (inside + outside) / 2, np.nan)
