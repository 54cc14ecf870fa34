"""Ř(2u) from Ř(u), up to a scalar, with no training.

At v = u the Yang-Baxter equation is linear in X = Ř(2u): L(X) = Y₂₃ X₁₂ Y₂₃ − Y₁₂ X₂₃ Y₁₂ = 0 with
Y = Ř(u). So repeated null vectors lead away from u = 0, past any pole. Operators here have shape
(d, d, d, d, points).
"""

import jax
import jax.numpy as jnp
import numpy as np

from .._common.control_flow import fori_loop
from .._common.linear_algebra import contract, factor_positive
from .._common.precision import epsilon
from ..algebra.tensors import normalise_points
from ..algebra.yang_baxter import contract_sides
from .pade import draw_combinations

REFINEMENT_COUNT = 3
# The Gram matrices that are held at once have at most this many entries, or are a single one.
MAX_GRAM_ENTRIES = 2**20
# In machine epsilons of the largest diagonal entry: enough to keep the Gram matrix definite.
RIDGE = 256
# In machine epsilons: in an ill-conditioned basis that entry is a difference of terms of order 1.
CANCELLATION_RIDGE = 0.25


def double_argument(Y: jax.Array) -> jax.Array:
    point_count = Y.shape[-1]
    limit = max(MAX_GRAM_ENTRIES // len(Y) ** 8, 1)
    size = max(n for n in range(1, min(limit, point_count) + 1) if point_count % n == 0)
    if size == point_count:
        return _find_null_vectors(Y)
    groups = jnp.moveaxis(Y.reshape(*Y.shape[:4], -1, size), 4, 0)
    return jnp.moveaxis(jax.lax.map(_find_null_vectors, groups), 0, 4).reshape(Y.shape)


def _find_null_vectors(Y: jax.Array) -> jax.Array:
    """By inverse iteration, from Y² and a generic part in case that is orthogonal to the answer."""
    Y, d = normalise_points(Y), len(Y)
    gram, index = _build_gram(Y), np.arange(d**4)
    ridge = epsilon() * (RIDGE * gram[index, index].real.max(0) + CANCELLATION_RIDGE)
    solve_system = factor_positive(gram + np.eye(d**4, dtype=bool)[..., None] * ridge[None, None])

    def refine_vector(_: int, X: jax.Array) -> jax.Array:
        # The Gram matrix has lost half the digits, so the residual comes from the equation itself.
        gradient = _apply_adjoint(Y, jnp.subtract(*contract_sides(Y, X, Y)))
        return normalise_points(X - solve_system(gradient.reshape(d**4, -1)).reshape(X.shape))

    generic = draw_combinations(np.eye(d * d, dtype=Y.dtype), 1)
    start = contract("abxy,xycd->abcd", Y, Y) + 0.01 * generic.reshape(d, d, d, d, 1)
    return fori_loop(0, REFINEMENT_COUNT, refine_vector, start)


def _apply_adjoint(Y: jax.Array, E: jax.Array) -> jax.Array:
    """L†(E) = tr₃(Y₂₃† E Y₂₃†) − tr₁(Y₁₂† E Y₁₂†)."""
    Y = Y.conj()
    left = contract("ayzefg,xzfg->ayex", contract("bcyz,abcefg->ayzefg", Y, E), Y)
    right = contract("xycefg,xwef->ycwg", contract("abxy,abcefg->xycefg", Y, E), Y)
    return left - right


def _build_gram(Y: jax.Array) -> jax.Array:
    """L†L without forming the d⁶ × d⁴ matrix L. Rows are X's entry (ab, cd), columns (ef, gh)."""
    d, conjugate = len(Y), Y.conj()
    inner = contract("xyab,xycd->abcd", conjugate, Y)
    outer = contract("abxy,cdxy->abcd", Y, conjugate)
    before = contract("zfbx,azye->abxyef", conjugate, Y)  # Y₂₃† Y₁₂
    after = contract("ygcz,dxzh->yghcdx", Y, conjugate)  # Y₁₂ Y₂₃†
    cross = contract("abxyef,yghcdx->abcdefgh", before, after).reshape(d**4, d**4, -1)
    second_site = contract("bxfy,hydx->bdfh", inner, outer)
    first_site = contract("xaye,ygxc->aceg", inner, outer)
    spectator = np.eye(d * d, dtype=bool)
    direct = jnp.where(spectator.reshape(*(d, 1) * 4, 1), second_site.reshape(*(1, d) * 4, -1), 0)
    direct += jnp.where(spectator.reshape(*(1, d) * 4, 1), first_site.reshape(*(d, 1) * 4, -1), 0)
    return direct.reshape(cross.shape) - cross - cross.conj().swapaxes(0, 1)
