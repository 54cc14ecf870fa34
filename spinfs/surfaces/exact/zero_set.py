"""The real solutions of a branch's equations inside the ranges."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sympy

from spinfs.surfaces.exact.newton import find_roots
from spinfs.surfaces.expressions import compile_formulas
from spinfs.surfaces.space import Space


class ZeroSet:
    """Points computed from the equations alone, with no reference to any state."""

    def __init__(self, space: Space, equations: Sequence[sympy.Expr]):
        self.space, self.equations = space, tuple(equations)
        self.symbols = [sympy.Symbol(name) for name in space.names]

    @property
    def dimension(self) -> int:
        return len(self.symbols) - len(self.equations)

    def project(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Nearby solutions, and for which of `rows` one was found in the ranges and the region."""
        space = self.space
        if not self.equations or not len(rows):
            return rows, space.in_region(rows)
        roots = find_roots(
            self._distances,
            rows,
            lengths=lambda x: np.tile(space.width, (len(x), 1)),
            bounds=(space.low, space.high),
            tolerance=1e-13 * (space.magnitude / space.width).max(),
        )
        landed = space.snap(roots.x)
        return landed, roots.converged & space.in_region(landed)

    def contains(self, rows: np.ndarray, tolerance: float = 1e-6) -> np.ndarray:
        """Which rows are within `tolerance`, as a share of the ranges, of a solution."""
        if not self.equations:
            return np.ones(len(rows), bool)
        with np.errstate(all="ignore"):
            return np.asarray((abs(self._distances(rows)) <= tolerance).all(axis=1))

    def sample(self, count: int, near: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` solutions: all over the ranges, in their corners, and around `near`."""
        space, shape = self.space, (count, len(self.symbols))
        edgewise = space.low + space.width * rng.beta(0.5, 0.5, shape)
        nearby = rng.choice(near, count) + space.width * rng.normal(size=shape) * 10 ** rng.uniform(
            -4, -1, (count, 1)
        )
        starts = np.stack([space.draw(count, rng), edgewise, space.draw(count, rng), nearby], 1)
        rows, found = self.project(space.clip(starts.reshape(-1, shape[1])[: 2 * count]))
        # Rows creep towards an end of the ranges where the branch is singular, and lose digits.
        gaps = np.minimum(rows - space.low[None], space.high[None] - rows) / space.width[None]
        creeping = ((gaps > 0) & (gaps < 1e-6)).any(axis=1) & bool(self.dimension)
        return space.tidy(rows[found & ~creeping])[:count]

    def around(self, rows: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        """Solutions that are about `share` of the ranges away from `rows`, and off their ends."""
        space, steps = self.space, share * rng.normal(size=(4, *rows.shape))
        moved = (rows[None] + steps * space.width[None, None]).reshape(-1, len(self.symbols))
        landed, found = self.project(space.clip(2 * space.clip(moved) - moved))
        return landed[found]

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        """Each equation over the length of its gradient: about the distance to its zeros."""
        values = self._values_and_slopes(rows).reshape(len(rows), len(self.equations), -1)
        steepness = np.linalg.norm(values[..., 1:] * self.space.width[None, None], axis=-1)
        return values[..., 0] / steepness.clip(1e-100)

    @cached_property
    def _values_and_slopes(self) -> Callable[[np.ndarray], np.ndarray]:
        formulas = [f for e in self.equations for f in (e, *(e.diff(s) for s in self.symbols))]
        return compile_formulas(formulas, self.symbols)
