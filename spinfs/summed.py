"""One site's entanglement with all the others, the factorization paper's measure."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from rmatrix_jax._common.placement import apply_resident, fetch_to_host, namespace, unwrap_scalars
from rmatrix_jax._common.precision import by_precision
from spinfs import quantities
from spinfs.backends.fermions import MAX_SITES, spoiled
from spinfs.chain import Array, Terms, may_be_nonzero
from spinfs.dispatch import measure_pairs
from spinfs.setting import Setting, read_setting, whole_number

# Free fermions go to each of these distances in turn, until the terms have died out.
_REACHES = (8, 32, 128, 512)
_TAIL = 4


def summed_log_negativity(
    chain: Terms, *, max_distance: int | None = None, **options: Any
) -> Array:
    """The logarithmic negativity of one site with each of the others, summed.

    On a ring and on the infinite chain the sum runs in both directions. On an open chain it runs
    from the first site of the central pair to the right end. `max_distance` cuts it off; without
    that, free fermions go on until the terms vanish, and fail if they last beyond 512 sites (32
    under `jit` or `vmap`). The other options are those of `log_negativity`.

    >>> from spinfs.models import xy
    >>> print(summed_log_negativity(xy(h=1.5, gamma=0.5), sites=10).round(4))
    0.5146
    """
    setting = read_setting(chain, **options)
    reach = np.inf if setting.sites is None else setting.sites // 2
    if max_distance is not None:
        reach = min(reach, whole_number(max_distance, "max_distance", 1, MAX_SITES))
    if setting.backend != "fermions" or max_distance is not None:
        return unwrap_scalars(_sum(setting, int(reach), check_tail=False))
    total = _sum(setting, int(min(_REACHES[0], reach)), _REACHES[0] < reach)
    # Under a trace, each further distance is compiled whether or not any member needs it.
    for last, further in pairwise(_REACHES[:2] if setting.is_traced else _REACHES):
        if last < reach and may_be_nonzero(lasting := namespace(total).isinf(total)):
            options = setting.options | {"rerun": (lasting, total), "checkpoint": None}
            total = _sum(
                replace(setting, options=options), int(min(further, reach)), further < reach
            )
    if total.shape == () and not setting.is_traced and np.isinf(fetch_to_host(total)):
        raise RuntimeError(
            f"Sites {_REACHES[-1]} apart are still entangled, as happens very near a factorization "
            "surface. Give max_distance= to cut the sum off."
        )
    return unwrap_scalars(apply_resident(_replace_infinite, total))


def _replace_infinite(total: Array) -> Array:
    return spoiled(total, namespace(total).isinf(total))


@dataclass(frozen=True)
class _Sum:
    """The sum as a quantity, so that a sweep never holds its terms. Infinite if they last."""

    counts: tuple[int, ...]
    negligible: float

    def __call__(self, pairs: quantities.Pairs) -> Array:
        terms = quantities.log_negativity(pairs)
        xp = namespace(terms)
        counts = np.broadcast_to(np.array(self.counts, terms.dtype), terms.shape)
        lasting = terms[..., -_TAIL:].max(axis=-1) > self.negligible
        return xp.where(lasting, xp.inf, (terms * counts).sum(axis=-1))


def _sum(setting: Setting, reach: int, check_tail: bool) -> Array:
    distances, sites = range(1, reach + 1), setting.sites or 0
    first = (sites - 1) // 2 if setting.is_open else 0
    # The site opposite on a ring is reached from both sides, but counts once.
    counts = tuple(1 if setting.is_open or 2 * r == sites else 2 for r in distances)
    quantity = _Sum(counts, by_precision(1e-11, 1e-5) if check_tail else np.inf)
    return measure_pairs(setting, quantity, tuple((first, first + r) for r in distances))
