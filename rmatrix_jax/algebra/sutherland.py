"""The Taylor series of Ř from Sutherland's equation, the Yang-Baxter equation's slope at v = 0:

Ř₁₂Ř′₂₃ − Ř′₁₂Ř₂₃ = H₂₃Ř₁₂Ř₂₃ − Ř₁₂Ř₂₃H₁₂.
"""

import numpy as np

from .._common.control_flow import fori_loop
from .._common.linear_algebra import contract
from .tensors import (
    Array,
    kron,
    namespace,
    site_dimension,
    split_sites,
    trace_last,
    undo_traced_difference,
)


def taylor_coefficients(H: Array, orders: int) -> Array:
    """Ř₀ = 1, Ř₁ = H, Ř₂, ... of Ř(u) = Σ Řₙuⁿ for one integrable H, `orders` of them.

    The scalar freedom is fixed by tr Řₙ = 0 for n ≥ 2. The series converges only up to the nearest
    pole in that normalisation. Nothing here checks that H is integrable.

    >>> swap = np.eye(4)[[0, 2, 1, 3]]
    >>> taylor_coefficients(swap, 4)[2:].any().item()  # Ř = 1 + uP
    False
    """
    xp, d, size = namespace(H), site_dimension(H), len(H)
    order = np.arange(orders)[:, None, None]

    def regroup_sites(operator: Array) -> Array:
        """Rows for the first site's two indices and columns for the second's, or the reverse."""
        return split_sites(operator).swapaxes(-3, -2).reshape(operator.shape)

    def append_term(n: Array, term: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        """Also store, latest first, the maps from A to tr₃(A₁₂Řₙ₂₃) and to tr₃(H₂₃A₁₂Řₙ₂₃)."""
        series, maps = state
        plain = kron(np.eye(d, dtype=H.dtype), trace_last(term, d))
        with_h = contract("bzxy,wyez->xwbe", split_sites(H), split_sites(term))
        latest = xp.stack([plain, with_h.reshape(size, size)])
        series = xp.where(order[None, ..., 0] == n, regroup_sites(term)[:, None], series)
        return series, xp.concatenate([latest[:, None], maps[:, :-1]], axis=1)

    def extend_series(n: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        """Řₙ₊₁, from the equation at order uⁿ. Only its trace over site 3 is needed."""
        series, (plain, with_h) = state
        earlier = xp.concatenate([xp.zeros_like(plain[:1]), plain[:-1]])
        weighted = (n + 1 - 2 * order).astype(H.dtype) * earlier
        maps = xp.concatenate([weighted - with_h, plain], axis=-1)
        sums = contract("ij,jk->ik", series.reshape(size, -1), maps.reshape(-1, 2 * size))
        known = regroup_sites(sums[:, :size])
        known += contract("ij,jk->ik", regroup_sites(sums[:, size:]), H)
        term = undo_traced_difference(known) / xp.asarray(n + 1, H.real.dtype)
        return append_term(n + 1, term, state)

    state = xp.zeros((size, orders, size), H.dtype), xp.zeros((2, orders, size, size), H.dtype)
    state = append_term(1, H, append_term(0, np.eye(size, dtype=H.dtype), state))
    if xp is np:
        for n in range(1, orders - 1):
            state = extend_series(n, state)
    else:
        state = fori_loop(1, orders - 1, extend_series, state)
    return regroup_sites(state[0].swapaxes(0, 1))
