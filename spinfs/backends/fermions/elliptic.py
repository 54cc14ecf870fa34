"""Neighbours on the infinite chain at zero temperature, as elliptic integrals.

Substitute w = |h+J| tan(p/2) − |h−J| cot(p/2), in units of 2 max(|h|, |J|). Every moment becomes
a sum of integrals ∫ dw / √((w² + a²)(w² + b²)) over e = 1/(1 + w²), f = 1 − e and ef, and the
Fermi sea of the gapless phase becomes |w| < edge. A closing gap is then merely a small a or b.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.control_flow import scan
from spinfs.backends.fermions.band import Band, Moments, neighbour_moments
from spinfs.backends.fermions.quadrature import tapered_rule
from spinfs.chain import Array


class Integrals(NamedTuple):
    e: Array
    f: Array
    ef: Array


def ground_moments(band: Band, chiral: bool) -> Moments:
    """`chiral` says whether d can be other than zero."""
    # Only ∫e diverges at critical points, where its factors vanish, so a floor is harmless.
    tiny = float(jnp.finfo(band.h.dtype).eps) ** 1.75
    inverse = 1 / jnp.maximum(jnp.maximum(band.h**2, band.hopping**2), tiny)
    lead = (band.h - band.hopping) * (band.h + band.hopping) * inverse
    excess, field = jnp.where(lead > 0, lead, 0), band.h**2 * inverse
    ratio = field * band.hopping**2 * inverse
    a_squared = jnp.maximum(band.pairing_squared * inverse + excess, tiny)
    b_squared = jnp.maximum(jnp.where(ratio > 0.5, abs(lead), 1 - ratio), tiny)
    over = _complete_integrals(a_squared, b_squared)
    if chiral:
        edge = band.sea_width * jnp.sqrt(inverse)
        gapless = _incomplete_integrals(a_squared, b_squared, edge)
        over = jax.tree.map(partial(jnp.where, edge > 0), gapless, over)

    unit, common = 2 / np.pi * jnp.sqrt(inverse), over.f + excess * over.e
    magnetisation = unit * band.h * common
    even = unit * band.hopping * (common - 2 * ratio * over.ef - 2 * field * excess * over.e)
    odd = unit * (b_squared * over.e + 2 * ratio * over.ef)
    if not chiral:
        return neighbour_moments(magnetisation, even, odd, jnp.zeros_like(odd))
    sea = edge * jnp.sqrt(edge**2 + b_squared) / (edge**2 + 1)
    # A lone XY or YX term has a whole branch of zero modes, which are half filled.
    flat = (band.h == 0) & (band.hopping == 0) & (band.d**2 == band.pairing_squared)
    current = 2 / np.pi * jnp.sign(band.d) * jnp.where(flat, 0.5, sea)
    return neighbour_moments(magnetisation, even, jnp.where(flat, odd / 2, odd), current)


def _complete_integrals(a_squared: Array, b_squared: Array) -> Integrals:
    """From 0, by Gauss's map w → (w − ab/w)/2, which keeps the integrand's form."""
    a, b, pole = jnp.sqrt(a_squared), jnp.sqrt(b_squared), jnp.ones_like(a_squared)
    # The first e and f are a constant plus `factor` times the current ones. The first ef is a
    # combination of the current 1, e and ef.
    zero, one = jnp.zeros_like(a), jnp.ones_like(a)
    e, f, factor, ef = zero, zero, one, (zero, zero, one)
    for _ in range(8):
        product = a * b
        inverse = 1 / (pole * (pole**2 + product))
        share = product * pole * inverse
        half = 0.5 - share
        a, b, pole = (a + b) / 2, jnp.sqrt(product), (pole**2 + product) ** 2 * inverse / 2
        e, f, factor = e + factor / 2, f + factor * share, factor * half
        ef = (ef[0] + ef[1] / 2, ef[1] * half + ef[2] * share * (1 - share), ef[2] * 2 * half**2)
    mean = (a + b) / 2
    plain, inverse = np.pi / 2 / mean, 1 / (mean + pole)
    last_e, last_f = pole * inverse, mean * inverse
    return Integrals(
        plain * (e + factor * last_e),
        plain * (f + factor * last_f),
        plain * (ef[0] + ef[1] * last_e + ef[2] * last_e * last_f / 2),
    )


def _incomplete_integrals(a_squared: Array, b_squared: Array, edge: Array) -> Integrals:
    """From `edge`, on nodes spread in log w, where all singularities are far off."""
    double = edge.dtype == np.float64
    logs, steps = tapered_rule(26.0, 14.0, 38.0) if double else tapered_rule(16.0, 9.0, 16.0)
    rule = np.stack([np.exp(logs), np.exp(logs) * steps], axis=1).astype(edge.dtype)
    scale = 1 + edge

    def add_node(sums: Integrals, node: Array) -> tuple[Integrals, None]:
        w_squared = (edge + scale * node[0]) ** 2
        pole = 1 + w_squared
        weight = node[1] / (jnp.sqrt((w_squared + a_squared) * (w_squared + b_squared)) * pole**2)
        terms = Integrals(weight * pole, weight * pole * w_squared, weight * w_squared)
        return jax.tree.map(jnp.add, sums, terms), None

    sums, _ = scan(add_node, Integrals(*[jnp.zeros_like(edge)] * 3), rule)
    return Integrals(*(scale * total for total in sums))
