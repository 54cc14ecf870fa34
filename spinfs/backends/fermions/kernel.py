"""Choose the formula for a batch of free-fermion chains, and run it."""

import operator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.batch import CpuSizes, Kernel, run_batch
from rmatrix_jax._common.placement import apply_resident, is_traced, namespace, remove_repeats
from spinfs.backends.contract import Status
from spinfs.backends.fermions import elliptic, matsubara
from spinfs.backends.fermions.band import Band, energy_per_site, fermion_axes, read_band
from spinfs.backends.fermions.quadrature import integrated_moments
from spinfs.backends.fermions.ring import ring_state
from spinfs.backends.fermions.slopes import differentiable
from spinfs.backends.fermions.wick import correlators
from spinfs.chain import Array, Chain, may_be_nonzero
from spinfs.degeneracy import degenerate_gap
from spinfs.pair import ParityPair
from spinfs.quantities import Pairs, Quantity

MAX_DISTANCE = 2000
MAX_SITES = 100_000
# The longest rings whose parity ties are weighed; under a trace all members reserve the memory.
_TIE_SITES, _TRACED_TIE_SITES = 2000, 64


@dataclass(frozen=True)
class FermionKernel(Kernel):
    strings: tuple[str, ...]
    quantity: Quantity | None  # None is the energy
    sites: int | None
    distances: tuple[int, ...]
    chiral: bool  # whether XY and YX can differ
    tolerance: float
    thorough: bool  # whether to take the costly way that rare members need, or leave them as NaN
    few_inputs = True

    def init(self, member: Any, shared: None, key: Array) -> Array:
        couplings, beta = member
        axes = fermion_axes(self.strings) or ""
        band, unit = read_band(self.strings, axes, couplings, jnp.inf if beta is None else beta)
        state = self._ring if self.sites else partial(self._infinite, cold=beta is None)
        pair, energy, status = differentiable(state)(band)
        valid = jnp.isfinite(sum(couplings)) & (band.beta >= 0) & (status != Status.UNCONVERGED)
        if self.quantity is None:
            return jnp.where(valid, unit * energy, jnp.nan)
        return jnp.where(valid & (status == Status.OK), self.quantity(Pairs(pair, axes)), jnp.nan)

    def _infinite(self, band: Band, cold: bool) -> tuple[ParityPair, Array, Array]:
        reach, status = max(self.distances), jnp.zeros_like(band.h)
        if reach > 1 or self.thorough:
            moments = integrated_moments(band, self.chiral, reach)
        elif cold:
            moments = elliptic.ground_moments(band, self.chiral)
        else:
            moments = matsubara.thermal_moments(band, self.chiral)
            status = jnp.where(matsubara.too_cold(band), Status.UNCONVERGED, status)
        return correlators(band, moments, self.distances), energy_per_site(band, moments), status

    def _ring(self, band: Band) -> tuple[ParityPair, Array, Array]:
        sites = self.sites or 0
        shorter = [min(distance, sites - distance) for distance in self.distances]
        pair, energy, status = ring_state(band, sites, shorter, self.tolerance, self.thorough)
        around = np.array(shorter) != np.array(self.distances)
        pair = pair._replace(
            xy=jnp.where(around, pair.yx, pair.xy), yx=jnp.where(around, pair.xy, pair.yx)
        )
        return pair, energy, status.astype(energy.dtype)


def measure(
    chain: Chain,
    beta: Array | None,
    quantity: Quantity | None,
    sites: int | None,
    distances: tuple[int, ...],
    **driver: Any,
) -> Array:
    """The quantity at each distance, or else the energy; NaN where the rule is not resolved."""
    _check_limits(sites, distances)
    traced = is_traced(chain, beta)
    tolerance = degenerate_gap(sites or 0, chain.epsilon) / 2  # a band's unit is about twice as big
    options = (chain.strings, quantity, sites, distances, _is_chiral(chain), tolerance)

    inputs, shape = (chain.columns, beta), chain.batch_shape

    def run_kernel(thorough: bool, **driver: Any) -> Array:
        kernel, sizes = (
            FermionKernel(*options, thorough),
            _choose_cpu_sizes(sites, distances, thorough),
        )
        return run_batch(kernel, inputs, shape, cpu_sizes=sizes, label="Fermions", **driver)

    if sites is None:
        has_rare = beta is not None and max(distances) == 1
    else:
        has_rare = quantity is not None and sites <= (_TRACED_TIE_SITES if traced else _TIE_SITES)
    values = run_kernel(False, **driver)
    if has_rare:
        active_mask = failed(values, shape)
        if "rerun" in driver:
            active_mask &= driver["rerun"][0]
        values = run_kernel(True, rerun=(active_mask, values), progress=driver.get("progress"))
    return spoiled(values, jnp.isnan(values)) if traced else values


def failed(values: Array, batch_shape: tuple[int, ...]) -> Array:
    """Which members have NaN for their values."""
    return apply_resident(_is_first_nan, values, value_axis_count=values.ndim - len(batch_shape))


def _is_first_nan(values: Array, value_axis_count: int) -> Array:
    return namespace(values).isnan(values[(..., *[0] * value_axis_count)])


def spoiled(values: Array, where: Array) -> Array:
    """Make values NaN, and their derivatives too, which `jnp.where` would leave as zero."""
    return values * namespace(values).where(where, np.nan, 1).astype(values.dtype)


def _is_chiral(chain: Chain) -> bool:
    x, y, _ = tuple(fermion_axes(chain.strings) or "")
    given = dict(zip(chain.strings, chain.columns, strict=True))
    xy, yx = given.get(x + y), given.get(y + x)
    if xy is None or yx is None or xy is yx:
        return xy is not yx
    return may_be_nonzero(apply_resident(operator.ne, remove_repeats(xy), remove_repeats(yx)))


def _choose_cpu_sizes(sites: int | None, distances: tuple[int, ...], thorough: bool) -> CpuSizes:
    reach = max(min(d, sites - d) if sites else d for d in distances)
    if sites is None and reach == 1:
        return CpuSizes(4096, 64) if thorough else CpuSizes(131072, 512)
    numbers = 6 * sites if sites else 300 + 2 * reach
    numbers += 12 * reach**2 + (4 * sites**2 if sites and thorough else 0)
    vmap_size = 2 ** int(np.log2(max(16384 // numbers, 1)))
    return CpuSizes(32 * vmap_size if numbers < 1e5 else 1, vmap_size)


def _check_limits(sites: int | None, distances: tuple[int, ...]) -> None:
    if sites is not None and sites > MAX_SITES:
        raise ValueError(
            f"Free fermions solve rings of at most {MAX_SITES:,} sites, not {sites:,}. "
            "Leave out sites= for the infinite chain."
        )
    reach = max(min(d, sites - d) if sites else d for d in distances)
    if reach > MAX_DISTANCE:
        raise ValueError(f"Free fermions reach a distance of {MAX_DISTANCE}, not {reach}.")
