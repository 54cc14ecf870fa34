"""A model together with the ranges of its parameters."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinfs.chain import Terms, normalise, real_array
from spinfs.surfaces.expressions import holds
from spinfs.surfaces.points import Points, check_name

Model = Callable[..., Terms]
Region = Callable[..., Any] | str


@dataclass(frozen=True)
class Space:
    """A box of free parameters. Points in it are rows, whose columns follow `names`."""

    model: Model
    names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    fixed: dict[str, Any]
    where: Region | None = None

    @property
    def width(self) -> np.ndarray:
        return self.high - self.low

    @property
    def magnitude(self) -> np.ndarray:
        return np.maximum(abs(self.low), abs(self.high))

    @property
    def ranges(self) -> dict[str, Any]:
        ends = zip(self.low, self.high, strict=True)
        return self.fixed | dict(zip(self.names, ends, strict=True))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.low + self.width * rng.random((count, len(self.names)))

    def points(self, rows: np.ndarray) -> Points:
        return dict(zip(self.names, np.moveaxis(rows, -1, 0), strict=True))

    def chain(self, rows: np.ndarray) -> Any:
        """The batch of chains at `rows`: a `Chain`, which the observables take too."""
        try:
            terms = self.model(**self.fixed, **self.points(rows))
        except TypeError, ValueError:
            # The model takes numbers only, as with math.cos or an if; a real fault recurs here.
            terms = self._one_at_a_time(rows)
        return normalise(terms).broadcast_to(rows.shape[:-1])

    def in_region(self, rows: np.ndarray) -> np.ndarray:
        if self.where is None:
            return np.ones(rows.shape[:-1], bool)
        values = self.fixed | self.points(rows)
        if isinstance(self.where, str):
            return holds(self.where, values)
        wanted = inspect.signature(self.where).parameters
        if not any(p.kind is p.VAR_KEYWORD for p in wanted.values()):
            values = {name: value for name, value in values.items() if name in wanted}
        inside = np.asarray(self.where(**values))
        if inside.dtype != bool:
            raise TypeError("where must return booleans, as `lambda d, gamma: d > gamma` does.")
        return np.broadcast_to(inside, rows.shape[:-1])

    def clip(self, rows: np.ndarray) -> np.ndarray:
        return np.clip(rows, self.low, self.high)

    def snap(self, rows: np.ndarray) -> np.ndarray:
        """Put what is within rounding of zero or of a range's end exactly there."""
        for mark in (self.low, self.high, self.clip(np.zeros(len(self.names)))):
            rows = np.where(abs(rows - mark) <= 1e-14 * self.width, mark, rows)
        return rows

    def tidy(self, rows: np.ndarray) -> np.ndarray:
        """The rows snapped, inside the region and without repeats, in their order."""
        rows = self.snap(rows)
        rows = rows[self.in_region(rows)]
        close = (abs(rows[:, None] - rows[None]) <= 1e-9 * self.width).all(axis=-1)
        return rows[~np.tril(close, -1).any(axis=1)]

    def _one_at_a_time(self, rows: np.ndarray) -> Terms:
        flat = rows.reshape(-1, len(self.names)).tolist()
        chains = [self.model(**self.fixed, **dict(zip(self.names, r, strict=True))) for r in flat]
        strings = {string for terms in chains for string in terms}
        return {s: np.reshape([t.get(s, 0.0) for t in chains], rows.shape[:-1]) for s in strings}


def read_ranges(model: Model, ranges: Mapping[str, Any], where: Region | None = None) -> Space:
    """Check `ranges`, in which a pair is a range and anything else is fixed."""
    if not callable(model):
        raise TypeError(
            "The model must be a function from parameters to a chain, such as spinfs.models.xy, "
            f"not a {type(model).__name__}."
        )
    if not isinstance(ranges, Mapping):
        raise TypeError(f"ranges must be a dict such as {{'h': (0, 1), 'k': 0.2}}, not {ranges!r}.")
    if not (callable(where) or isinstance(where, str | None)):
        raise TypeError("where must be text such as 'd > gamma', or a function of parameters.")
    signature = inspect.signature(model)
    try:
        signature.bind(**ranges)
    except TypeError as error:
        raise ValueError(
            f"The ranges name {list(ranges)}, but the model takes {list(signature.parameters)}: "
            f"{error}."
        ) from None

    free, fixed = {}, {}
    for name, value in ranges.items():
        if np.ndim(value) == 0:
            fixed[name] = value.item() if hasattr(value, "item") else value
            continue
        ends = real_array(value, f"The range of {name}")
        if ends.shape != (2,) or ends[0] > ends[1]:
            raise ValueError(f"{name} needs one number or a pair (low, high), not {value!r}.")
        if ends[0] == ends[1]:
            fixed[name] = float(ends[0])
        else:
            free[name] = ends
    if not free:
        raise ValueError(
            "Every parameter is fixed. Give at least one a range (low, high), or test a single "
            "chain with spinfs.is_factorized."
        )
    low, high = np.array(list(free.values()), float).T
    space = Space(model, tuple(free), low, high, fixed, where)
    probe = space.draw(8, np.random.default_rng(0))
    if space.chain(probe[:1]).batch_shape != (1,) or space.in_region(probe).shape != (8,):
        raise ValueError("The model must give one chain for one value of each parameter.")
    return space


def choose_target(space: Space, target: str | None) -> str:
    """The paper solves for the anisotropy, so that is the default wherever it is free."""
    if target is None:
        return "gamma" if "gamma" in space.names else space.names[0]
    check_name(target, space.names, "The parameter to solve for")
    return target
