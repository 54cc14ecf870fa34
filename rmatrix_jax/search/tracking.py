"""Random walks that stay on one family, in 64 bits on the host.

The smooth points of an irreducible family are connected, and no other family passes through them.
A walk that keeps the Jacobian's rank and turns its tangent space only a little therefore samples
one family and no other.
"""

from typing import NamedTuple

import numpy as np

from .._common.linear_algebra import svd
from ..algebra.tensors import dagger
from .variety import Equations, unit

CONVERGED = 2e-15
# The Jacobian's rank is trusted when no singular value lies between these two.
_ZERO, _NONZERO = 1e-10, 1e-4
# A walk keeps this far from singular points, where it would lose digits.
_COMFORTABLE = 3e-3
_LONGEST_STEP = 0.8


class Frames(NamedTuple):
    """The Jacobian's singular values, smallest first, with their directions as rows."""

    sizes: np.ndarray
    directions: np.ndarray

    @property
    def nullity(self) -> np.ndarray:
        return (self.sizes < _NONZERO).sum(axis=1)

    @property
    def clear(self) -> np.ndarray:
        """Where the rank is beyond doubt."""
        return self.nullity == (self.sizes < _ZERO).sum(axis=1)

    @property
    def margin(self) -> np.ndarray:
        """The smallest singular value that is not zero, or 1 if that is smaller."""
        return np.where(self.sizes < _NONZERO, 1, self.sizes).min(axis=1, initial=1)

    @property
    def tangent_projectors(self) -> np.ndarray:
        tangents = self.directions * (self.sizes < _NONZERO)[:, :, None]
        return dagger(tangents) @ tangents


def frames(equations: Equations, jets: np.ndarray) -> Frames:
    matrix = equations.linearise(jets)[1]
    missing = max(0, matrix.shape[2] - matrix.shape[1])
    matrix = np.pad(matrix, ((0, 0), (0, missing), (0, 0)))
    _, sizes, directions = svd(np.linalg.qr(matrix, mode="r"))
    return Frames(sizes[:, ::-1], directions[:, ::-1].conj())


def correct(
    equations: Equations,
    jets: np.ndarray,
    *,
    steps: int,
    damping: float = 0.01,
    subspaces: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Take Gauss-Newton steps at fixed norm towards a solution; also return the residuals."""
    jets, norms = jets.copy(), np.zeros(len(jets))
    moving = np.arange(len(jets))
    for step in range(steps + 1):
        if not len(moving):
            break
        residual, matrix = equations.linearise(jets[moving])
        norms[moving] = np.linalg.norm(residual, axis=1)
        far = (norms[moving] > CONVERGED) & (step < steps)
        moving, residual, matrix = moving[far], residual[far, :, None], matrix[far]
        x = jets[moving]
        matrix = matrix - 3 * residual * x[:, None, :].conj()
        if subspaces is not None:
            matrix = matrix @ subspaces[moving]
        floor = damping * norms[moving, None, None] + 1e-13
        normal = dagger(matrix) @ matrix + floor * np.eye(x.shape[1])[None]
        jets[moving] = unit(x - np.linalg.solve(normal, dagger(matrix) @ residual)[..., 0])
    return jets, norms


def try_steps(
    equations: Equations,
    jets: np.ndarray,
    here: Frames,
    lengths: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Frames, np.ndarray]:
    """Step along random tangents. Return the new jets, their frames, and which steps were safe."""
    noise = rng.normal(size=jets.shape)
    if np.iscomplexobj(jets):
        noise = noise + 1j * rng.normal(size=jets.shape)
    before = here.tangent_projectors
    tangents = (noise[:, None, :] @ before)[:, 0]
    tangents -= jets * (jets.conj() * tangents).sum(axis=1, keepdims=True)
    tangents = unit(tangents) * (here.nullity > 1)[:, None]
    predicted = unit(jets + lengths[:, None] * tangents)
    moved, norms = correct(equations, predicted, steps=7)
    there = frames(equations, moved)
    turn = np.linalg.norm(there.tangent_projectors - before, axis=(1, 2))
    # Another component is no closer than about the margin, and a step strays by about its square.
    margin = np.minimum(here.margin, there.margin)
    strayed = np.linalg.norm(moved - predicted, axis=1)
    safe = (
        (norms < 5 * CONVERGED)
        & there.clear
        & (there.nullity == here.nullity)
        & (strayed < np.minimum(0.25 * lengths, margin))
        & (lengths**2 < 6 * margin)
        & (turn < 0.65)
    )
    return moved, there, safe


def is_smooth(
    equations: Equations, jets: np.ndarray, here: Frames, rng: np.random.Generator
) -> np.ndarray:
    """Where every null direction of the Jacobian leads along a family, not off it."""
    lengths = (3 * here.margin).clip(0.01, 0.1)
    return here.clear & try_steps(equations, jets, here, lengths, rng)[2]


def walk(
    equations: Equations, jets: np.ndarray, steps: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Take `steps` safe steps from each jet, and return them as (steps, walkers, unknowns).

    Walkers that get stuck go on from where others are. None means that all are stuck.
    """
    jets = jets.copy()
    here = frames(equations, jets)
    lengths = np.minimum(0.3, 2 * np.sqrt(here.margin))
    visited: list[np.ndarray] = []
    wanted, count = steps * len(jets), 0
    for _ in range(10 * steps + 20):
        moved, there, safe = try_steps(equations, jets, here, lengths, rng)
        safe &= there.margin > np.minimum(_COMFORTABLE, 0.8 * here.margin)
        for old, new in zip((jets, *here), (moved, *there), strict=True):
            old[safe] = new[safe]
        lengths = np.where(safe, np.minimum(1.4 * lengths, _LONGEST_STEP), 0.6 * lengths)
        lengths = np.minimum(lengths, 2 * np.sqrt(here.margin))
        visited.append(moved[safe])
        count += int(safe.sum())
        if count >= wanted:
            return np.concatenate(visited)[-wanted:].reshape(steps, len(jets), -1)
        stuck = np.flatnonzero(lengths < 0.02)
        others = rng.integers(len(jets), size=len(stuck))
        for each in (jets, *here):
            each[stuck] = each[others]
        lengths[stuck] = 0.1
    return None


def deflate(
    equations: Equations, point: np.ndarray, rng: np.random.Generator, max_depth: int = 2
) -> np.ndarray | None:
    """A smooth jet over a point near `point`, of the least depth that has one."""
    jet = point[None]
    for depth in range(max_depth + 1):
        here = frames(equations, jet)
        if is_smooth(equations, jet, here, rng)[0]:
            return jet[0]
        if depth == max_depth:
            break
        # The point is known to a root of the rounding error, and so are the zeros of the Jacobian.
        sizes = np.append(here.sizes[0], 1).clip(1e-6)
        jumps = np.where(sizes[:-1] < 1e-2, sizes[1:] / sizes[:-1], 0)
        null = here.directions[0, : jumps.argmax() + 1]
        tangent = unit(rng.normal(size=len(null)) @ null)
        jet, norms = correct(equations, unit(np.append(jet, tangent))[None], steps=40, damping=0.1)
        if norms[0] > 1e-12:
            break
    return None
