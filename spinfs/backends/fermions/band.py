"""A chain of XX, YY, XY, YX and Z as one band of Jordan–Wigner fermions.

With ξ = h − J cos p, g² = γ² + k² and L = √(ξ² + g² sin²p), the mode p costs L + d sin p.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from rmatrix_jax._common.control_flow import scan
from spinfs.chain import Array
from spinfs.pair import root


class Band(NamedTuple):
    """H = −Σ [(J+γ)/4 XX + (J−γ)/4 YY + (k+d)/4 XY + (k−d)/4 YX + h/2 Z], at `beta`."""

    hopping: Array
    gamma: Array
    k: Array
    d: Array
    h: Array
    beta: Array

    @property
    def pairing_squared(self) -> Array:
        return self.gamma**2 + self.k**2

    @property
    def sea_width(self) -> Array:
        """√(d² − g² − max(h² − J², 0)) in the gapless phase, and 0 outside it."""
        excess = (self.h - self.hopping) * (self.h + self.hopping)
        square = self.d**2 - self.pairing_squared - jnp.where(excess > 0, excess, 0)
        # On the phase's edge the root would turn rounding into an error of half the digits.
        rounding = (
            4 * jnp.finfo(square.dtype).eps * (self.d**2 + jnp.where(excess > 0, self.h**2, 0))
        )
        return root(jnp.where(square > rounding, square, 0))


class Moments(NamedTuple):
    """The fermions' two-point functions at separations n = 0, 1, ...

    With W and V the even and odd parts in p of tanh(β(L + d sin p)/2), and ⟨·⟩ the mean over p:
    """

    even: Array  # −⟨W ξ cos(pn) / L⟩
    odd: Array  # ⟨W sin p sin(pn) / L⟩, which always meets a factor γ or k
    current: Array  # ⟨V sin(pn)⟩


def fermion_axes(strings: Sequence[str]) -> str | None:
    """The letters that play x, y and z, or None if the strings do not map to free fermions."""
    for x, y, z in map(tuple, ("XYZ", "YZX", "ZXY")):
        if set(strings) <= {x + x, y + y, x + y, y + x, z}:
            return x + y + z
    return None


def read_band(
    strings: Sequence[str], axes: str, couplings: Sequence[Array], beta: Array
) -> tuple[Band, Array]:
    """The band in units of its largest parameter, and that unit."""
    x, y, z = tuple(axes)
    given = dict(zip(strings, couplings, strict=True))
    zero = jnp.zeros_like(couplings[0])
    xx, yy, xy, yx, field = (given.get(s, zero) for s in (x + x, y + y, x + y, y + x, z))
    halves = (xx + yy, xx - yy, xy + yx, xy - yx, field)
    largest = jnp.maximum(jnp.maximum(abs(xx) + abs(yy), abs(xy) + abs(yx)), abs(field))
    largest = jax.lax.stop_gradient(jnp.where(largest == 0, 1, largest))
    cold = jnp.isinf(beta)
    beta = jnp.where(cold, jnp.inf, 2 * largest * jnp.where(cold, 0, beta))
    hopping, gamma, k, d, h = (-half / largest for half in halves)
    return Band(hopping, gamma, k, d, h, beta), 2 * largest


def energy_per_site(band: Band, moments: Moments) -> Array:
    hopping = band.hopping * moments.even[1] + band.pairing_squared * moments.odd[1]
    return (band.h * moments.even[0] - hopping - band.d * moments.current[1]) / 2


def bogoliubov(band: Band, xi: Array, sin: Array) -> tuple[Array, Array, Array]:
    """L, ξ/L and sin p/L; where L vanishes, those of a mode that is not paired."""
    length = root(xi**2 + band.pairing_squared * sin**2)
    vanishes = length == 0
    inverse = 1 / jnp.where(vanishes, 1, length)
    unpaired = (jnp.where(vanishes, xi, length), jnp.where(vanishes, 1, xi * inverse))
    return *unpaired, jnp.where(vanishes, 0, sin * inverse)


def fourier_sums(cos: Array, sin: Array, terms: Moments, reach: int) -> Moments:
    """Sum `terms` over the momenta, against cos(pn) or sin(pn), for n up to `reach`."""

    def next_separation(phase: tuple[Array, Array], _: None) -> tuple[tuple, Moments]:
        real, imaginary = phase
        sums = [(term * part).sum() for term, part in zip(terms, (*phase, imaginary), strict=True)]
        return (real * cos - imaginary * sin, real * sin + imaginary * cos), Moments(*sums)

    first = (jnp.ones_like(cos), jnp.zeros_like(cos))
    return scan(next_separation, first, length=reach + 1, unroll=reach == 1)[1]


def neighbour_moments(magnetisation: Array, even: Array, odd: Array, current: Array) -> Moments:
    """Moments up to separation 1, as tuples: arrays this short would only slow a sweep."""
    return Moments((-magnetisation, even), (0.0, odd), (0.0, current))
