"""Sets of points in parameter space, held as dicts from names to equally long arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
lazy from scipy.spatial import KDTree

from spinfs.chain import real_array

Points = dict[str, np.ndarray]


def as_points(points: Mapping[str, Any]) -> Points:
    """Checked float columns, of which there is at least one row."""
    if not isinstance(points, Mapping):
        raise TypeError(
            f"Points are a dict from names to arrays, not a {type(points).__name__}. "
            "A catalogue, a branch and a discovery hold theirs in .points."
        )
    columns = {name: np.asarray(real_array(v, repr(name)), float) for name, v in points.items()}
    shapes = {name: column.shape for name, column in columns.items()}
    if len(set(shapes.values())) != 1 or any(len(shape) != 1 for shape in shapes.values()):
        raise ValueError(f"The points' columns must be flat and equally long, not {shapes}.")
    if count(columns) == 0:
        raise ValueError("There are no points. Draw more samples, or raise epsilon.")
    return columns


def count(points: Points) -> int:
    return len(next(iter(points.values())))


def select(points: Points, index: Any) -> Points:
    return {name: column[index] for name, column in points.items()}


def check_name(name: str, names: Iterable[str], role: str) -> None:
    if name not in names:
        raise ValueError(f"{role} must be one of {list(names)}, not {name!r}.")


def check_count(value: Any, name: str) -> int:
    """A positive whole number, which may be written as 3e7."""
    if not (
        isinstance(value, int | float | np.number) and value >= 1 and float(value).is_integer()
    ):
        raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}.")
    return int(value)


def subsample(points: Mapping[str, Any], size: int, *, seed: int = 0) -> Points:
    """`size` of the points, drawn without replacement.

    >>> subsample({"h": [0.1, 0.2, 0.3]}, 2)["h"].shape
    (2,)
    """
    columns, size = as_points(points), check_count(size, "size")
    if size > count(columns):
        raise ValueError(
            f"Cannot draw {size} points from {count(columns)}. Ask for fewer, draw more samples "
            "or raise epsilon."
        )
    return select(columns, np.random.default_rng(seed).choice(count(columns), size, replace=False))


def density_weights(points: Mapping[str, Any], *, neighbours: int = 16) -> np.ndarray:
    """Weights of mean 1 that give equal areas of a surface equal say, however they were sampled.

    Each is the area that a point's nearest `neighbours` cover, with every column scaled to its
    extent. They are capped, so that stray points cannot take over.

    >>> density_weights({"h": [0, 0.1, 0.2, 1], "gamma": [0, 0, 0, 0]}, neighbours=1).round(2)
    array([0.36, 0.36, 0.36, 2.91])
    """
    rows = np.column_stack(list(as_points(points).values()))
    extent = np.ptp(rows, axis=0)
    rows = rows / np.where(extent > 0, extent, 1)
    reach = KDTree(rows).query(rows, [min(neighbours + 1, len(rows))])[0][:, 0]
    area = reach ** max(rows.shape[1] - 1, 1)
    if not np.median(area) > 0:
        return np.ones(len(rows))
    area = np.minimum(area, 10 * np.median(area))
    return area / area.mean()


def point_weights(points: Points, weights: Any) -> np.ndarray:
    """What a `weights=` argument stands for."""
    if weights is None:
        return np.ones(count(points))
    if isinstance(weights, str):
        check_name(weights, ["density"], "weights given by name")
        return density_weights(points)
    values = np.asarray(real_array(weights, "weights"), float)
    if values.shape != (count(points),) or values.min() < 0 or not values.any():
        raise ValueError(f"weights must be {count(points)} numbers, none negative and not all 0.")
    return values
