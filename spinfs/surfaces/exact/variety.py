"""One branch of the eigenstate equations, followed into complex values of the atoms.

On a small real patch, monomials of high degree are nearly dependent, and many polynomials fit.
Spread over the complex unit disc they are nearly orthogonal. Walking there from one point also
stays on one irreducible branch, which keeps the branches apart.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spinfs.surfaces.exact.couplings import Couplings
from spinfs.surfaces.exact.eigenstates import STATE_SIZE, Signs, amplitudes, central_signs, chart
from spinfs.surfaces.exact.newton import find_roots, linearise, refine

_WALKERS = 48
_PROBE = 2e-4
_LONGEST_STRIDE = 0.35


@dataclass
class Variety:
    """Its points are rows of the atoms, in units of `scales`, followed by the state."""

    couplings: Couplings
    scales: np.ndarray
    size: float  # of the couplings
    signs: Signs
    origin: np.ndarray
    normals: np.ndarray  # to the branch at the origin, among the scaled atoms
    # At a multiple root, as in the Ising chain at zero field, points have half the digits.
    simple: bool = True

    @classmethod
    def through(
        cls, couplings: Couplings, row: np.ndarray, bloch: np.ndarray, rng: np.random.Generator
    ) -> Self | None:
        """The branch on which `bloch` is an eigenstate at `row`; None at a singular point."""
        atoms = couplings.atom_values(row[None])[0]
        scales, size = couplings.natural_scales(atoms), float(abs(couplings(atoms[None])).max())
        signs = central_signs(bloch)
        start = np.append(atoms / scales, chart((bloch * np.array(signs)[:, None])[None]))
        self = cls(couplings, scales, size or 1.0, signs, start, np.empty((0, len(atoms))))
        centre = find_roots(self.residual, start[None])
        if not centre.converged[0] or abs(centre.x[0] - start)[:-STATE_SIZE].max() > 1e-5:
            return None
        self.origin = centre.x[0]

        # Nudged points fall back onto the branch, and so show its tangents at multiple roots too.
        nudges = _PROBE * np.linalg.qr(rng.normal(size=(len(start),) * 2))[0]
        probes = find_roots(self.residual, centre.x + np.vstack([nudges, -nudges]))
        if not probes.converged.all():
            return None
        ahead, behind = np.split(probes.x[:, :-STATE_SIZE], 2)
        _, spreads, directions = np.linalg.svd((ahead - behind) / (2 * _PROBE))
        self.normals = directions[spreads < 3e-3]
        self.simple = bool(np.median(probes.steps) < 7)
        return self

    def residual(self, x: np.ndarray) -> np.ndarray:
        values = self.couplings(x[:, :-STATE_SIZE] * self.scales[None]) / self.size
        return amplitudes(self.couplings.strings, values, x[:, -STATE_SIZE:], self.signs)

    def precise_atoms(self, points: np.ndarray) -> np.ndarray | None:
        """The points' scaled atoms, at mpmath's working precision."""
        precise = refine(self.residual, points)
        return None if precise is None else precise[:, :-STATE_SIZE]

    def walk(self, count: int, known: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """`known` points followed by new ones, `count` in all unless the walkers get stuck."""
        atoms = len(self.scales)
        if len(self.normals) == atoms:
            return np.tile(self.origin + 0j, (count, 1))
        trail = [] if known is None else [known]
        x = np.tile(self.origin + 0j, (_WALKERS, 1)) if known is None else known[-_WALKERS:].copy()
        tangents, strides = self._tangents(x), np.full(len(x), 0.1)
        for turn in range(20 + 4 * count // _WALKERS):
            if turn % 8 == 0:
                goals = np.exp(2j * np.pi * rng.random((len(x), atoms)))
            pull = np.pad(goals - x[:, :atoms], [(0, 0), (0, STATE_SIZE)])
            heading = np.einsum("bij,bj->bi", tangents, pull)
            heading /= np.linalg.norm(heading, axis=1, keepdims=True).clip(1e-12)
            guess = x + strides[:, None] * heading
            landed = find_roots(
                self.residual, guess, tolerance=1e-13, max_steps=7 if self.simple else 40
            )
            landed.x[~landed.converged] = x[~landed.converged]
            turned = self._tangents(landed.x)
            # A jump to another branch shows as a sudden turn of the tangent space.
            kept = landed.converged & (np.linalg.norm(turned - tangents, 2, axis=(1, 2)) < 0.4)
            x[kept], tangents[kept] = landed.x[kept], turned[kept]
            strides = np.minimum(strides * np.where(kept, 1.5, 0.4), _LONGEST_STRIDE)
            if known is not None or turn >= 3:
                trail.append(x[kept])
            if sum(map(len, trail)) >= count:
                break
        return np.concatenate(trail)

    def _tangents(self, x: np.ndarray) -> np.ndarray:
        """The projectors onto the null spaces of the equations' slopes."""
        slopes = linearise(self.residual, x, np.ones(x.shape))[1]
        _, sizes, right = np.linalg.svd(slopes, full_matrices=False)
        normal = right * (sizes > 1e-5)[:, :, None]
        return np.eye(x.shape[1])[None] - normal.conj().swapaxes(1, 2) @ normal
