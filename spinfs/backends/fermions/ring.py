"""A finite ring: even spin parity has antiperiodic fermions, and odd parity periodic ones."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from spinfs.backends.contract import Status
from spinfs.backends.fermions.band import Band, Moments, bogoliubov, energy_per_site, fourier_sums
from spinfs.backends.fermions.wick import correlators, majorana_covariance
from spinfs.chain import Array
from spinfs.degeneracy import purest_weight
from spinfs.pair import ParityPair, root


class Modes(NamedTuple):
    """The momenta p = π · numbers / sites of one parity sector."""

    numbers: Array
    cos: Array
    sin: Array
    along: Array  # ξ / L
    across: Array  # sin p / L
    energies: Array

    def moments(self, polarisations: Array, reach: int) -> Moments:
        """Of the Gaussian state with 1 − 2⟨n_p⟩ = `polarisations`."""
        share = polarisations / len(self.cos)
        terms = Moments(-share * self.along, share * self.across, share)
        return fourier_sums(self.cos, self.sin, terms, reach)


class Sector(NamedTuple):
    pair: ParityPair
    energy: Array  # the mean, per site
    lowest: Array  # the total energy of its lowest state
    log_count: Array  # log of its partition function over that state's Boltzmann factor
    modes: Modes
    ground: Array  # the polarisations of its lowest state
    alike: Array  # whether all its lowest states have the same magnetisation


def ring_state(
    band: Band, sites: int, distances: Sequence[int], tolerance: float, weigh_ties: bool
) -> tuple[ParityPair, Array, Array]:
    """The pairs, the total energy and a status. Levels within `tolerance` count as degenerate.

    A tie between the two parities costs sites³ to weigh, and is only reported unless `weigh_ties`.
    """
    both = jax.vmap(lambda odd: _sector(band, sites, odd, distances, tolerance))(np.arange(2))
    cold = jnp.isinf(band.beta)
    above = _unsplit(both.lowest - both.lowest.min(), tolerance)
    present = above <= tolerance
    penalty = jnp.where(cold & ~present, jnp.inf, jnp.where(cold, 0, band.beta) * above)
    weight = jax.nn.softmax(both.log_count - penalty)[0]

    # The equal mixture follows the degeneracy rule if the tied states look alike, or if a spin
    # flip maps them onto one another.
    differences = jnp.stack([abs(value[0] - value[1]).max() for value in both.pair])
    flip_symmetric = (band.h == 0) & (sites % 2 == 1)
    tie = cold & present.all() & (differences.max() > tolerance**0.6) & ~flip_symmetric
    unresolved = cold & (present & ~both.alike).any()
    if weigh_ties:
        simple = tie & (both.log_count < 0.3).all()
        weight = jnp.where(simple, _purest_even_weight(band, both), weight)
        tie &= ~simple
    pair = jax.tree.map(lambda value: weight * value[0] + (1 - weight) * value[1], both.pair)
    energy = sites * (weight * both.energy[0] + (1 - weight) * both.energy[1])
    return pair, energy, jnp.where(tie | unresolved, Status.TOO_DEGENERATE, Status.OK)


def _unsplit(cost: Array, tolerance: float) -> Array:
    """Rounding must not split a degenerate level, however large β is. The slope stays."""
    return cost - jax.lax.stop_gradient(jnp.where(cost <= tolerance, cost, 0))


def _modes(band: Band, sites: int, odd: Array) -> Modes:
    numbers = 2 * np.arange(sites)[None] + np.array([[1], [0]])
    # If rounding told p from −p, a zero mode could be filled at one and empty at the other.
    folded = np.minimum(numbers, 2 * sites - numbers)
    cos = np.sin(np.pi * (sites - 2 * folded) / (2 * sites))
    sin = np.sin(np.pi * folded / sites) * np.sign(sites - numbers)
    cos, sin = (jnp.asarray(table, band.h.dtype)[odd] for table in (cos, sin))
    length, along, across = bogoliubov(band, band.h - band.hopping * cos, sin)
    return Modes(jnp.asarray(numbers)[odd], cos, sin, along, across, length + band.d * sin)


def _sector(
    band: Band, sites: int, odd: Array, distances: Sequence[int], tolerance: float
) -> Sector:
    """The thermal state of one parity, as (ρ + Pρ) for a Gaussian state ρ."""
    modes = _modes(band, sites, odd)
    eps = float(jnp.finfo(band.h.dtype).eps)
    cold = jnp.isinf(band.beta)
    beta = jnp.where(cold, 0, band.beta)
    signs = jnp.where(modes.energies < 0, -1, 1).astype(band.h.dtype)
    costs = signs * modes.energies
    fermions = (signs < 0).sum() + ((modes.sin == 0) & (modes.along < 0)).sum()
    # If the filled sea has the wrong parity, the number of excitations must be odd.
    frustrated = fermions % 2 != odd
    cheapest = jnp.arange(sites) == costs.argmin()
    gap = jnp.where(frustrated, costs[costs.argmin()], 0)
    relative, bare = (
        jnp.where(cold, cost <= tolerance, jnp.exp(-beta * _unsplit(cost, tolerance)))
        for cost in (costs - gap, gap)
    )

    # ρ and Pρ cancel when an excitation is needed but rare. Then one excitation dominates, and
    # raising all Boltzmann factors together changes only the share of three, by eps^(2/3).
    least = 3 * eps ** (1 / 3) / jnp.maximum(relative.sum(), 1)
    lift = jnp.where(frustrated, jnp.maximum(bare, least), 1)
    single = cold & (relative.sum() < 1.5)
    factors = jnp.where(single, 0, lift * relative)
    ground = jnp.where(frustrated & cheapest, -signs, signs)
    signs = jnp.where(single, ground, signs)
    parity = jnp.where(frustrated & ~single, -1, 1)

    # Pρ has the inverse polarisations. It is linear in each, so a vanishing one can be replaced
    # by the mean over a step to either side.
    tanh = (1 - factors) / (1 + factors)
    step = jnp.where(tanh < eps ** (1 / 3) / 4, eps ** (1 / 3) / 2, 0)
    shifted = jnp.stack([tanh + step, tanh - step])
    weights = jnp.append(1, parity * shifted.prod(axis=1) / 2)

    def gaussian(polarisations: Array, weight: Array) -> tuple[ParityPair, Array]:
        moments = modes.moments(signs * polarisations, max(distances))
        energy = weight * energy_per_site(band, moments)
        return correlators(band, moments, distances, weight), energy

    parts = jax.vmap(gaussian)(jnp.vstack([tanh, 1 / shifted]), weights)
    pair, energy = jax.tree.map(lambda part: part.sum(axis=0) / weights.sum(), parts)
    log_count = jnp.log1p(factors).sum() + jnp.log(weights.sum() / jnp.where(single, 2, 2 * lift))
    tied = relative > 0
    spread = jnp.ptp(jnp.where(tied, signs * modes.along, (signs * modes.along)[costs.argmin()]))
    alike = single | (band.h == 0) | ((bare == 0) & (spread < tolerance**0.5))
    return Sector(pair, energy, gap - costs.sum() / 2, log_count, modes, ground, alike)


def _purest_even_weight(band: Band, both: Sector) -> Array:
    """The even state's share in the superposition of greatest one-site purity."""
    band, both = jax.lax.stop_gradient((band, both))
    sites = both.ground.shape[1]
    index = jnp.arange(2 * sites)

    def covariance(modes: Modes, ground: Array) -> Array:
        moments = modes.moments(ground, sites - 1)
        return majorana_covariance(moments, root(band.pairing_squared), index, index)

    even, odd = jax.vmap(covariance)(both.modes, both.ground)

    def overlap(operator: Array) -> Array:
        """|⟨even|μ|odd⟩|², for μ = X₀ or Y₀."""
        flip = jnp.where(index == operator, -1, 1)
        return jnp.exp(jnp.linalg.slogdet((even + flip[:, None] * odd * flip[None]) / 2)[1] / 2)

    overlaps = jax.lax.map(overlap, np.arange(2))
    # Unless the momenta differ by 0 or π, the transverse spin turns along the ring.
    momentum = jnp.where(both.ground < 0, both.modes.numbers, 0).sum()
    transverse = jnp.where(momentum % sites == 0, overlaps.max(), overlaps.mean())
    return purest_weight(both.pair.z[0, 0], both.pair.z[1, 0], transverse)
