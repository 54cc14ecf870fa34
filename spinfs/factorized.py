"""Whether a product state is a ground state."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.batch import CpuSizes, Kernel, run_batch
from rmatrix_jax._common.placement import is_traced
from spinfs.backends.contract import Request
from spinfs.backends.fermions import fermion_axes
from spinfs.chain import Array, Chain, Terms, is_classical, normalise
from spinfs.dispatch import measure_energy, solve
from spinfs.product import Product, best_product
from spinfs.setting import Setting, read_setting, whole_number

MAX_PERIOD = 6
_RING = 12


class Factorization(NamedTuple):
    factorized: Array
    product: Product
    excess: Array  # the product's energy per site above the ground state's; NaN if no eigenstate
    sites: int | None  # of the ring that gave the ground energy; None for the infinite chain


@dataclass(frozen=True)
class _BestProduct(Kernel):
    strings: tuple[str, ...]
    period: int

    def init(self, member: Any, shared: None, key: Array) -> Product:
        columns, offset = member
        best = best_product(self.strings, jnp.stack(columns), self.period)
        return best._replace(energy=best.energy + offset)


def product_state(chain: Terms | Chain, *, period: int = 2, **driver: Any) -> Product:
    """The product state of least energy that repeats every `period` sites of the infinite chain.

    It takes `progress=` and `checkpoint=` too.

    >>> from spinfs.models import xy
    >>> best = product_state(xy(h=0.8, gamma=0.6))
    >>> abs(best.bloch[0]).round(4), bool(best.residual < 1e-12)
    (array([0.866, 0.   , 0.5  ]), True)
    """
    chain = normalise(chain)
    kernel = _BestProduct(chain.strings, whole_number(period, "period", 1, MAX_PERIOD))
    members = (chain.columns, chain.offset)
    return run_batch(
        kernel, members, chain.batch_shape, cpu_sizes=CpuSizes(32, 1), label="Products", **driver
    )


def factorization(
    chain: Terms | Chain, *, period: int = 2, tolerance: float | None = None, **options: Any
) -> Factorization:
    """The best product state of one period, and whether it is a ground state of a ring.

    The options are those of `is_factorized`.

    >>> from spinfs.models import dm
    >>> verdict = factorization(dm(h=0.8, gamma=0.6, d=1.0))  # an eigenstate, but an excited one
    >>> bool(verdict.factorized), bool(verdict.product.residual < 1e-12), bool(verdict.excess > 0)
    (False, True, True)
    """
    setting = _setting(chain, options)
    period = whole_number(period, "period", 1, MAX_PERIOD)
    if setting.is_open or (setting.sites or 0) % period:
        raise ValueError(
            f"A product of period {period} needs the infinite chain, or a ring whose length is a "
            "multiple of that. spinfs.is_factorized takes any chain."
        )
    return _judge(setting, period, _tolerance(tolerance, setting))


def is_factorized(chain: Terms, *, tolerance: float | None = None, **options: Any) -> Array:
    """Whether a product state is a ground state, for each member of the batch.

    The best product state must be an eigenstate, to within `tolerance` of the largest coupling
    (1e-9 by default), and its energy must be the ground energy. Without `sites=`, that energy is
    the infinite chain's for free fermions, and otherwise that of a ring of 12 sites or more.
    Periods of one and two sites are tried, and also three and four if a term covers more than two
    sites. On an open chain or an odd ring, every block entropy must vanish instead. A chain whose
    terms all lie along one axis is always factorized.

    >>> from spinfs.models import xy
    >>> is_factorized(xy(h=[0.8, 0.9], gamma=0.6))
    array([ True, False])
    """
    setting = _setting(chain, options)
    tolerance, whole = _tolerance(tolerance, setting), setting.chain
    # A classical chain's ground states include a configuration, whatever its period.
    verdict = is_classical(whole.strings, whole.columns)
    if setting.is_traced:
        return verdict | _has_product(whole, tolerance, options)
    verdict = np.array(verdict)
    kinds = np.where(verdict, 0, _kinds(whole) if options.get("sites") is None else 1)
    for kind in np.unique(kinds[kinds > 0]):
        members = kinds == kind
        verdict[members] = _has_product(
            whole if members.all() else whole[members], tolerance, options
        ).ravel()
        options = options | {"checkpoint": None}
    return verdict[()]


def _kinds(chain: Chain) -> np.ndarray:
    """Labels of members that are judged alike, each as it would be alone.

    They are 1 to 3 for free fermions with each field axis, and beyond that follow the longest term.
    """
    present = {s: column != 0 for s, column in zip(chain.strings, chain.columns, strict=True)}
    kinds = 3 + reduce(np.maximum, (np.int16(len(s)) * there for s, there in present.items()))
    for kind, field in enumerate("XYZ", 1):
        others = (there for s, there in present.items() if fermion_axes((s, field)) is None)
        kinds = np.where(reduce(np.logical_or, others, np.False_), kinds, kind)
    return kinds


def _has_product(chain: Chain, tolerance: float, options: dict[str, Any]) -> Array:
    setting = _setting(chain, options)
    sites = setting.sites or 0
    if setting.is_open or (sites % 2 and sites <= 20):
        return _has_no_entropy(read_setting(chain, True, **options), tolerance)
    periods = [p for p in ((2, 3, 4) if setting.chain.span > 2 else (2,)) if sites % p == 0] or [1]
    verdict = _judge(setting, periods[0], tolerance).factorized
    for period in periods[1:]:
        again = replace(setting, options=setting.options | {"checkpoint": None})
        verdict = verdict | _judge(again, period, tolerance).factorized
    return verdict


def _setting(chain: Terms | Chain, options: dict[str, Any]) -> Setting:
    if options.get("beta") is not None:
        raise TypeError("Factorization is a property of the ground state: leave out beta=.")
    present = normalise(chain).without_zeros()
    ring = options.get("boundary") != "open" and options.get("sites") is None
    if ring and fermion_axes(present.strings) is None:
        # On a shorter ring a term would meet itself from the other side.
        options = options | {"sites": max(_RING, 2 * present.span)}
    return read_setting(present, **options)


def _tolerance(tolerance: float | None, setting: Setting) -> float:
    if tolerance is None:
        return max(1e-9, 100 * setting.chain.epsilon)
    if not 0 < tolerance < 1:
        raise ValueError(f"tolerance is relative, so it lies between 0 and 1, not {tolerance!r}.")
    return tolerance


def _judge(setting: Setting, period: int, tolerance: float) -> Factorization:
    # Without the offset, which would only add rounding to the difference of two energies
    offset = setting.chain.offset
    chain = replace(setting.chain, offset=np.broadcast_to(0.0, setting.chain.batch_shape))
    setting = replace(setting, chain=chain)
    product = product_state(chain, period=period, **setting.options)
    eigenstate = product.residual < tolerance
    if is_traced(chain):
        ground = jnp.where(eigenstate, measure_energy(setting), jnp.nan)
    else:
        ground = np.full_like(product.energy, np.nan)
        if eigenstate.any():
            ground[eigenstate] = measure_energy(setting.members(np.asarray(eigenstate)))
            if np.isnan(ground[eigenstate]).any():
                raise RuntimeError("A ground energy did not converge. Try another sites=.")
    excess = product.energy - ground / (setting.sites or 1)
    scale = sum(abs(column) for column in chain.columns)
    factorized = excess <= scale * max(1e-10, 30 * chain.epsilon, 10 * tolerance**2)
    return Factorization(
        factorized, product._replace(energy=product.energy + offset), excess, setting.sites
    )


def _has_no_entropy(setting: Setting, tolerance: float) -> Array:
    cuts = tuple(range(1, setting.sites or 0))
    largest = solve(setting, Request(setting.sites, setting.periodic, cuts=cuts)).entropies.max(-1)
    if not is_traced(largest) and np.isnan(largest).any():
        raise RuntimeError(
            "A ground state was not found, so there is no verdict. spinfs.block_entropy gives NaN "
            "for that member, and the reason if it is called alone."
        )
    # The entropy is quadratic in the distance from a product, and has DMRG's error as its floor.
    return largest < max(1e-12 if setting.backend == "exact" else 1e-9, 100 * tolerance**2)
