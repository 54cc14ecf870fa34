"""The classical state from which DMRG starts.

Sweeps cannot remove a wrong pattern of order, so the start must have the right one: which of two
Néel states suits the ends, whether a domain wall is forced, or a period of three or four sites.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rmatrix_jax._common.batch import Kernel
from spinfs.product import best_product, spinors

_AXES = np.concatenate([np.eye(3), -np.eye(3)])


@dataclass(frozen=True)
class ClassicalStart(Kernel):
    """Bloch vectors (sites, 3), along axes or from the best two-site product, and their energy."""

    strings: tuple[str, ...]
    sites: int

    def init(self, member: tuple[Array, Array], shared: None, key: Array) -> tuple[Array, Array]:
        couplings, mpo = member
        bulk = best_product(self.strings, couplings).bloch
        directions = jnp.concatenate([bulk, _AXES.astype(bulk.dtype)])
        spins = spinors(directions)
        # On a product state the operator is a product of these matrices.
        transfers = jnp.einsum("ks,vwst,kt->kvw", spins.conj(), mpo, spins)
        # A small toll on the axes settles ties in favour of the bulk's own directions.
        toll = jnp.sqrt(jnp.finfo(bulk.dtype).eps) * (jnp.arange(len(directions)) >= 2)
        tolled = transfers.at[:, 0, -1].add(toll.astype(bulk.dtype))
        plain = jnp.arange(self.sites) % 2
        patterns = jnp.stack([plain, 1 - plain, _viterbi(tolled, self.sites)])
        energies = jax.vmap(lambda pattern: _energy(tolled[pattern]))(patterns)
        best = patterns[jnp.argmin(energies)]
        return directions[best], _energy(transfers[best])


def _energy(transfers: Array) -> Array:
    return lax.scan(lambda row, t: (row @ t, None), transfers[0, 0], transfers[1:])[0][-1].real


def _viterbi(transfers: Array, sites: int) -> Array:
    """The sequence of least energy; exact if no term spans more than three sites."""

    def extend(rows: Array, _: None) -> tuple[Array, Array]:
        # rows[a, b] belongs to the best sequence so far that ends in the directions a and b.
        best = jnp.einsum("abv,cv->abc", rows, transfers[..., -1]).real.argmin(axis=0)
        kept = rows[best, jnp.arange(len(rows))[:, None]]
        return jnp.einsum("bcv,cvw->bcw", kept, transfers), best

    def trace_back(last: tuple[Array, Array], best: Array) -> tuple[tuple[Array, Array], Array]:
        return (best[last], last[0]), last[1]

    first = jnp.einsum("av,bvw->abw", transfers[:, 0], transfers)
    rows, choices = lax.scan(extend, first, length=sites - 2)
    last = jnp.divmod(rows[..., -1].real.argmin(), len(rows))
    head, tail = lax.scan(trace_back, last, choices, reverse=True)
    return jnp.concatenate([jnp.stack(head), tail])
