"""The infinite chain at any separation and temperature, by quadrature over momenta."""

from functools import cache

import jax.numpy as jnp
import numpy as np

from spinfs.backends.fermions.band import Band, Moments, bogoliubov, fourier_sums
from spinfs.chain import Array


def integrated_moments(band: Band, chiral: bool, reach: int) -> Moments:
    """Moments up to the separation `reach`. `chiral` says whether d can be other than zero.

    The variable is x = tan(p/2 − π/4). Panels end wherever the integrand can be sharp, and their
    nodes crowd towards both ends, so no width of a gap or of a Fermi edge needs to be known.
    """
    ends = _panel_ends(band, chiral)
    logits, steps = tapered_rule(27.0, 11.0, 66.0, uniform=reach)
    fractions = 1 / (1 + np.exp(-logits))
    weights = (steps * fractions / (1 + np.exp(logits))).astype(ends.dtype)
    widths = jnp.diff(ends)[:, None]
    x = (ends[:-1, None] + widths * fractions.astype(ends.dtype)[None]).ravel()
    inverse = 1 / (1 + x**2)
    measure = 2 / np.pi * (widths * weights[None]).ravel() * inverse
    cos, sin = -2 * x * inverse, (1 - x) * (1 + x) * inverse
    xi = (band.h - band.hopping) * (1 - x) ** 2 + (band.h + band.hopping) * (1 + x) ** 2
    xi *= inverse / 2

    length, along, across = bogoliubov(band, xi, sin)
    upper = lower = _polarisation(band.beta, length)
    if chiral:
        high = length + abs(band.d) * sin
        # L − |d| sin p, in a form that is exactly zero on a flat branch
        low = (xi**2 + (band.pairing_squared - band.d**2) * sin**2) / jnp.where(high == 0, 1, high)
        # Where the band only touches zero, rounding must not fill any modes.
        low = jnp.where(jnp.isinf(band.beta) & (band.sea_width == 0) & (xi != 0), high, low)
        upper, lower = _polarisation(band.beta, high), _polarisation(band.beta, low)
    even, odd = measure * (upper + lower) / 2, measure * (upper - lower) / 2
    terms = Moments(-even * along, even * across, jnp.where(band.d < 0, -odd, odd))
    return fourier_sums(cos, sin, terms, reach)


@cache
def tapered_rule(
    limit: float, taper: float, density: float, uniform: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for ∫ ds over |s| < `limit`, for integrands that fall as exp(−|s|).

    This is the trapezoid rule in density · arctan(s / taper), so nodes thin out where less accuracy
    is needed. `uniform` more nodes are spread evenly in 1/(1 + e⁻ˢ), to follow oscillations.
    """

    def count(s: np.ndarray) -> np.ndarray:
        return density * np.arctan(s / taper) + uniform * np.tanh(s / 2) / 2

    def slope(s: np.ndarray) -> np.ndarray:
        return density * taper / (taper**2 + s**2) + uniform / (2 * np.cosh(s / 2)) ** 2

    half = int(np.ceil(count(np.array(limit))))
    targets, nodes = np.arange(-half, half) + 0.5, np.zeros(2 * half)
    for _ in range(40):  # Newton's steps from zero cannot overshoot, as count is concave
        nodes += (targets - count(nodes)) / slope(nodes)
    return nodes, 1 / slope(nodes)


def _polarisation(beta: Array, energy: Array) -> Array:
    cold = jnp.isinf(beta)
    return jnp.where(cold, jnp.sign(energy), jnp.tanh(jnp.where(cold, 0, beta) / 2 * energy))


def _panel_ends(band: Band, chiral: bool) -> Array:
    """−1, the Fermi points if `chiral`, the point between them where the gap is least, and 1."""
    tiny = float(jnp.finfo(band.h.dtype).eps) ** 2
    at_zero, at_pi = abs(band.h - band.hopping) + tiny, abs(band.h + band.hopping) + tiny
    # Each point is where tan(p/2) is the ratio of such a pair.
    points = [(jnp.sqrt(at_zero), jnp.sqrt(at_pi))]
    if chiral:
        outer = band.sea_width + jnp.sqrt(band.sea_width**2 + at_zero * at_pi)
        points = [(at_zero, outer), *points, (outer, at_pi)]
    one = jnp.ones_like(at_zero)
    return jnp.stack([-one, *((rise - run) / (rise + run) for rise, run in points), one])
