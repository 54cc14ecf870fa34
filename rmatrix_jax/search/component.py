"""One irreducible component of the integrable points: it draws members and recognises them."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._common.linear_algebra import svd
from ..algebra.tensors import dagger
from .ideal import Ideal
from .tracking import frames, walk
from .variety import Equations, Variety, unit

WALKERS = 32
# Members obey the relations at least this well.
ON_FAMILY = 1e-10
_MAX_WALKERS = 1024
_STEPS = 16
_DRAW_ATTEMPTS = 10


@dataclass(frozen=True, eq=False)
class Component:
    """Smooth points of one component, from which walks go on.

    Attributes:
        span: orthonormal rows that span the component.
        jets: the walkers, in the coordinates of `span`.
        dimension: that of the cone, so with the scale but without the shift.
        nullity: that of the whole ansatz's Jacobian, larger where the equations vanish doubly.
    """

    variety: Variety
    span: np.ndarray
    jets: np.ndarray
    dimension: int
    nullity: int
    ideal: Ideal = dataclasses.field(default_factory=lambda: Ideal((), cuts_out=False))

    def replace(self, **changes: Any) -> Component:
        """A copy with other jets or another ideal, which keeps the costly equations."""
        changed = dataclasses.replace(self, **changes)
        if "equations" in vars(self):
            vars(changed)["equations"] = self.equations
        return changed

    @functools.cached_property
    def equations(self) -> Equations:
        return self.variety.restricted(self.span)

    @property
    def is_flat(self) -> bool:
        return self.dimension == len(self.span)

    @property
    def points(self) -> np.ndarray:
        return self.points_of(self.jets)

    def points_of(self, jets: np.ndarray) -> np.ndarray:
        return unit(jets[:, : len(self.span)]) @ self.span

    def tangents(self, jets: np.ndarray) -> np.ndarray:
        """Orthonormal tangent vectors at each jet's point: (jets, dimension, size)."""
        if self.is_flat:
            return np.broadcast_to(self.span, (len(jets), *self.span.shape))
        projectors = frames(self.equations, jets).tangent_projectors[:, :, : len(self.span)]
        return svd(projectors)[2][:, : self.dimension] @ self.span

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Fresh points at norm 1 that obey the relations."""
        drawn = self.points[:0]
        for _ in range(_DRAW_ATTEMPTS):
            points = self.points_of(self.wander(count - len(drawn), rng))
            drawn = np.concatenate([drawn, points[self.misfit(points) < ON_FAMILY]])
            if len(drawn) == count:
                return drawn
        raise RuntimeError("The walk on this family is stuck: try another seed.")

    def wander(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Fresh jets, unchecked, and fewer than `count` if the walkers get stuck."""
        if self.is_flat:
            return unit(self.variety.normal(rng, count, self.dimension))
        # Short walks from the same smooth points: jets drift apart on long ones.
        walkers = min(max(WALKERS, count // 8), _MAX_WALKERS)
        starts = np.resize(self.jets, (walkers, self.jets.shape[1]))
        drawn = [self.jets[:0]]
        for _ in range(math.ceil(count / (_STEPS * walkers))):
            path = walk(self.equations, starts, min(_STEPS, math.ceil(count / walkers)) + 2, rng)
            if path is not None:
                drawn.append(path[2:].reshape(-1, path.shape[2]))
        return np.concatenate(drawn)[-count:]

    def hamiltonians(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The matrices of points on the component, at a random scale and shift."""
        ansatz = self.variety.ansatz
        H = ansatz.hamiltonian(self.ideal.impose(self.variety.couplings(points, rng)))
        return (H + dagger(H)) / 2 if ansatz.hermitian else H

    def misfit(self, points: np.ndarray) -> np.ndarray:
        """How far points of norm 1 lie outside the span, or how badly they break the relations."""
        worst = np.linalg.norm(points @ self._normals, axis=1)
        # Most points are not even in the span, and the relations need no evaluating there.
        near = worst < 0.01
        if self.ideal.nonlinear and near.any():
            worst[near] = np.maximum(worst[near], self.breach(points[near]))
        return worst

    def breach(self, points: np.ndarray) -> np.ndarray:
        """How badly points of norm 1 break the relations, the linear ones included."""
        variety = self.variety
        sizes = np.linalg.norm(variety.to_couplings, axis=0) + np.abs(variety.shift)
        return self.ideal.misfit(points @ variety.to_couplings, sizes.clip(1e-300))

    @functools.cached_property
    def _normals(self) -> np.ndarray:
        return dagger(svd(self.span)[2][len(self.span) :])

    def to_saved(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        numbers = {"dimension": self.dimension, "nullity": self.nullity}
        return {"span": self.span, "jets": self.jets}, {**numbers, "ideal": self.ideal.to_json()}

    @classmethod
    def from_saved(
        cls, variety: Variety, arrays: dict[str, np.ndarray], metadata: dict[str, Any]
    ) -> Component:
        numbers = metadata["dimension"], metadata["nullity"]
        ideal = Ideal.from_json(metadata["ideal"])
        return cls(variety, arrays["span"], arrays["jets"], *numbers, ideal)
