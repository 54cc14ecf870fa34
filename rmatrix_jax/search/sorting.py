"""Sort integrable points into components, tracing a new one wherever a point fits none.

A smooth point lies on exactly one component, and that is a whole one. A singular point lies where
components meet or where the equations vanish doubly. The piece through it counts as a family only
if no known family holds it and a search just off it finds no larger one.
"""

import numpy as np

from .component import ON_FAMILY, Component
from .galois import conjugate_points
from .images import Images
from .tracing import describe, escapes, trace
from .tracking import Frames, frames, is_smooth
from .variety import Variety

# A singular point is known only to a root of its residual, so it is matched this loosely.
NEAR_FAMILY = 2e-3
# Points that obey a family's relations this well are kept in the result.
_KEPT = 1e-12
_SINGULAR_ATTEMPTS = 6
_SMOOTH_FAILURES = 8


class Sorter:
    """The components found so far.

    Attributes:
        hits: how many starts ended on a general point of each component.
        unplaced: the points so far that lie on no component.
    """

    def __init__(self, variety: Variety) -> None:
        self.variety = variety
        self.images = Images(variety)
        self.components: list[Component] = []
        self.hits: list[int] = []
        self.unplaced = np.zeros((0, variety.size), float if variety.real else complex)

    def sort(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Account for integrable points; return those that lie accurately on a family."""
        here = frames(self.variety.equations, points)
        self._trace_smooth(points, here, rng)
        pending = np.concatenate([self.unplaced, points])
        for _ in range(_SINGULAR_ATTEMPTS):
            pending = pending[self._misfits(pending).min(axis=0, initial=1) > NEAR_FAMILY]
            if not len(pending):
                break
            self._trace_singular(pending[rng.integers(len(pending))], rng)
        self.unplaced = pending[self._misfits(pending).min(axis=0, initial=1) > NEAR_FAMILY]
        misfits = self._misfits(points)
        for number, component in enumerate(self.components):
            self.hits[number] += int(_general(component, misfits[number], here).sum())
        return points[misfits.min(axis=0, initial=1) < _KEPT]

    def _misfits(self, points: np.ndarray) -> np.ndarray:
        rows = [component.misfit(points) for component in self.components]
        return np.reshape(rows, (len(rows), len(points)))

    def _trace_smooth(self, points: np.ndarray, here: Frames, rng: np.random.Generator) -> None:
        new = here.clear.copy()
        for each in self.components:
            new &= ~_general(each, each.misfit(points), here)
        if not new.any():
            return
        chosen = Frames(here.sizes[new], here.directions[new])
        new[new] = is_smooth(self.variety.equations, points[new], chosen, rng)
        failures = 0
        while new.any() and failures < _SMOOTH_FAILURES:
            best = int(np.where(new, here.margin, 0).argmax())
            new[best] = False
            known = set(self.components)
            component = trace(self.variety, points[best], rng)
            failures += not (component and self._admit(component, points[best], rng))
            # Admitting one component may also bring in its images.
            for each in (each for each in self.components if each not in known):
                new[new] = ~_general(each, each.misfit(points[new]), _subset(here, new))

    def _trace_singular(self, point: np.ndarray, rng: np.random.Generator) -> None:
        for _ in range(self.variety.size):
            component = trace(self.variety, point, rng)
            if component is None or self._is_known(component):
                return
            if component.nullity > component.dimension:
                within_larger, neighbours = escapes(component, rng)
                if within_larger:
                    point = neighbours[frames(self.variety.equations, neighbours).nullity.argmin()]
                    continue
            self._admit(component, point, rng)
            return

    def _is_known(self, component: Component) -> bool:
        return any(_holds(known, component) for known in self.components)

    def _admit(self, component: Component, point: np.ndarray, rng: np.random.Generator) -> bool:
        if self._is_known(component):
            return False
        component = describe(component, point, rng)
        if self._is_known(component):
            return False
        kept = [not _holds(component, known) for known in self.components]
        self.hits = [count for count, keep in zip(self.hits, kept, strict=True) if keep] + [0]
        self.components = [
            known for known, keep in zip(self.components, kept, strict=True) if keep
        ] + [component]
        images = np.concatenate(
            [self.images(component.points[0]), conjugate_points(component, rng)]
        )
        while len(images := images[self._misfits(images).min(axis=0) > 100 * ON_FAMILY]):
            self._trace_singular(images[0], rng)
            images = images[1:]
        return True


def _subset(here: Frames, chosen: np.ndarray) -> Frames:
    return Frames(here.sizes[chosen], here.directions[:0])


def _general(component: Component, misfits: np.ndarray, here: Frames) -> np.ndarray:
    """Which points lie on the component and on no other."""
    simple = component.nullity == component.dimension
    return (misfits < (ON_FAMILY if simple else NEAR_FAMILY)) & (here.nullity == component.nullity)


def _holds(outer: Component, inner: Component) -> bool:
    """Whether `inner` is `outer` or a part of it."""
    if inner.nullity == inner.dimension or not outer.ideal.cuts_out:
        comparable = (outer.dimension, outer.nullity) == (inner.dimension, inner.nullity)
    else:
        comparable = outer.dimension >= inner.dimension
    return comparable and bool((outer.misfit(inner.points) < 100 * ON_FAMILY).all())
