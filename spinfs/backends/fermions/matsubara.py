"""Neighbours on the infinite chain at a finite temperature, as a short sum over poles.

tanh is replaced by a rational function. Each pole iω leaves integrals with the denominator
L² + (ω + i d sin p)², which factors once the largest root Y of

    (Y − h²)(Y − J²)(Y − n) = ω² Y (Y − n + d²),    n = J² + d² − γ² − k²,

is known. So there are no nodes in p, and nothing special happens at Fermi or critical points.
"""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.control_flow import while_loop
from spinfs.backends.fermions.band import Band, Moments, neighbour_moments
from spinfs.chain import Array

_POLE_COUNTS = np.array([8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 56, 64, 80, 96, 128])
# Lambert's continued fraction for tanh(x), cut to so many poles, holds to 1e-11 up to these x.
_REACHES = _POLE_COUNTS**2 / 6.6 - 2


def too_cold(band: Band) -> Array:
    return _largest_argument(band) > float(_REACHES[-1])


def thermal_moments(band: Band, chiral: bool) -> Moments:
    """Right unless the band is `too_cold`. `chiral` says whether d can be other than zero."""
    dtype = band.h.dtype
    band = band._replace(beta=jnp.where(too_cold(band), 1, band.beta))
    level = (_largest_argument(band) > _REACHES.astype(dtype)).sum()
    poles, residues = (jnp.asarray(table, dtype) for table in _pole_tables())
    # Hotter than this the moments are linear in β, and the poles' powers would overflow.
    beta = jnp.maximum(band.beta, float(jnp.finfo(dtype).eps) ** (1 / 3))
    unit = 2 / beta

    h2, j2, d2 = band.h**2, band.hopping**2, band.d**2
    n = j2 + (d2 - band.pairing_squared)
    # Y = top + x keeps the small differences Y − h², Y − J² and Y − n free of rounding.
    top = jax.lax.stop_gradient(jnp.maximum(jnp.maximum(h2, j2), n))
    gaps = (top - h2, top - j2, top - n)

    def add_pole(carry: tuple) -> tuple:
        index, last_omega, x, sums = carry
        omega = poles[level, index] * unit
        if chiral:
            x = _cubic_root(x * omega / last_omega, omega**2, top, gaps, d2)
        else:
            x = _quadratic_root(omega**2, top, gaps)
        y, (above_h2, above_j2, above_n) = top + x, (x + gap for gap in gaps)
        mean, inverse = jnp.sqrt(y * above_n), 1 / y
        static = (above_h2 + h2 * above_j2 * inverse) * inverse
        drift = (omega / above_n) ** 2 if chiral else 0
        weight = residues[level, index] / (mean * (static + d2 * drift))
        odd = (y * static - mean * d2 * drift) / (y + mean)
        terms = (above_j2 * inverse, above_h2 * inverse, odd, drift * above_n)
        return index + 1, omega, x, tuple(s + weight * t for s, t in zip(sums, terms, strict=True))

    count, largest = jnp.asarray(_POLE_COUNTS, "int32")[level], poles[level, 0] * unit
    first = (jnp.int32(0), largest, largest**2, (jnp.zeros_like(top),) * 4)
    sums = while_loop(lambda carry: carry[0] < count, add_pole, first)[-1]
    field, hopping, odd, current = (total * unit * band.beta / beta for total in sums)
    return neighbour_moments(
        band.h * field, band.hopping * (hopping - odd), odd, band.d * (current - odd)
    )


def _quadratic_root(omega2: Array, top: Array, gaps: tuple[Array, ...]) -> Array:
    """x where d = 0, and the factor Y − n drops out."""
    linear, constant = gaps[0] + gaps[1] - omega2, omega2 * top - gaps[0] * gaps[1]
    width = jnp.sqrt(linear**2 + 4 * constant)
    return jnp.where(linear > 0, 4 * constant, (width - linear) ** 2) / (
        2 * jnp.where(linear > 0, width + linear, width - linear)
    )


def _cubic_root(x: Array, omega2: Array, top: Array, gaps: tuple[Array, ...], d2: Array) -> Array:
    """x from a guess, by Newton's method in log x, where the slope stays between 1 and 3."""
    for _ in range(4):
        first, second, third = (x + gap for gap in gaps)
        left, right = first * second * third, (x + top) * (third + d2)
        inverse = 1 / left
        rise = (first * second + (first + second) * third) * inverse
        slope = x * (rise - (x + top + third + d2) / right)
        ratio = omega2 * right * inverse
        # A Padé form of ratio ** (1 / slope)
        x = x * (slope * (ratio + 1) + (ratio - 1)) / (slope * (ratio + 1) - (ratio - 1))
    return x


def _largest_argument(band: Band) -> Array:
    widest = jnp.sqrt((abs(band.h) + abs(band.hopping)) ** 2 + band.pairing_squared)
    return jax.lax.stop_gradient(band.beta / 2 * (widest + abs(band.d) + 1e-30))


@cache
def _pole_tables() -> tuple[np.ndarray, np.ndarray]:
    """tanh x ≈ Σ residue · x / (x² + pole²): a row for each count, largest pole first."""
    poles, residues = np.ones((2, len(_POLE_COUNTS), _POLE_COUNTS[-1] + 1))
    for row, count in enumerate(_POLE_COUNTS):
        links = 1 / np.sqrt(4 * np.arange(1, 2 * count) ** 2 - 1)
        bidiagonal = np.diag(links[::2]) + np.diag(links[1::2], -1)
        vectors, values, _ = np.linalg.svd(bidiagonal)
        poles[row, :count] = 1 / values[::-1]
        residues[row, :count] = (vectors[0] / values)[::-1] ** 2
    return poles, residues
