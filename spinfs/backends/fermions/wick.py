"""Spin correlators of a Gaussian state, from its fermionic two-point functions."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from spinfs.backends.fermions.band import Band, Moments
from spinfs.chain import Array
from spinfs.pair import ParityPair, root


def correlators(
    band: Band, moments: Moments, distances: Sequence[int], weight: Array = 1.0
) -> ParityPair:
    """`weight` times the pair at each distance, along a new axis.

    Where the weight is tiny the moments may be huge, so it is taken inside the determinants.
    """
    if tuple(distances) == (1,):
        even, odd, current = (moment[1] for moment in moments)
        pair = _assemble(band, moments.even[0], even, odd, current, even, odd, current)
        return jax.tree.map(lambda value: weight * value[None], pair)

    moments = Moments(*map(jnp.asarray, moments))
    pairing = root(band.pairing_squared)

    # JAX expands a 3×3 determinant in products, which cancel when the moments are huge.
    size = 4 if max(distances) == 3 else max(distances)

    def at_distance(distance: Array) -> ParityPair:
        xx, yy, xy = _strings(moments, pairing, distance, size, weight)
        anisotropy = (xx - yy) / 2 / jnp.where(pairing == 0, 1, pairing)
        even, odd, current = (moment[distance] for moment in moments)
        pair = _assemble(band, moments.even[0], even, odd, current, (xx + yy) / 2, anisotropy, xy)
        return pair._replace(z=weight * pair.z, zz=weight * pair.zz)

    return jax.lax.map(at_distance, np.array(distances, "int32"))


def majorana_covariance(moments: Moments, pairing: Array, rows: Array, columns: Array) -> Array:
    """−i⟨μν⟩ for μ ≠ ν, in the frame turned about z so that k = 0 and γ = `pairing`.

    Operator 2j is X_j and operator 2j + 1 is Y_j, each with its string of Z to the left.
    """
    step = columns[None, :] // 2 - rows[:, None] // 2
    row_is_y, column_is_y = rows[:, None] % 2, columns[None, :] % 2
    even, odd, current = (moment[abs(step)] for moment in moments)
    sign = jnp.sign(step)
    mixed = (row_is_y - column_is_y) * even + sign * pairing * odd
    return jnp.where(row_is_y == column_is_y, sign * current, mixed)


def _strings(
    moments: Moments, pairing: Array, distance: Array, size: int, weight: Array
) -> tuple[Array, Array, Array]:
    """⟨XX⟩, ⟨YY⟩ and ⟨XY⟩ = −⟨YX⟩ in the turned frame, from matrices padded to `size`.

    Each is a Pfaffian of 2r operators. Reflection with time reversal maps the string of
    (X cos φ + Y sin φ)₀ (X cos φ − Y sin φ)ᵣ onto itself, which leaves an r × r determinant.
    """
    index = jnp.minimum(jnp.arange(size + 1, dtype="int32"), distance)
    folded = majorana_covariance(moments, pairing, index, index)
    folded += majorana_covariance(moments, pairing, index, 2 * distance + 1 - index)
    folded *= abs(weight) ** (1 / distance.astype(folded.dtype))
    used = jnp.arange(size) < distance

    def determinant(cos: Array, sin: Array) -> Array:
        matrix = folded.at[1].set(cos * folded[1] - sin * folded[0])[1:]
        matrix = matrix.at[:, 1].set(cos * matrix[:, 1] - sin * matrix[:, 0])[:, 1:]
        padded = jnp.where(used[:, None] & used[None, :], matrix, jnp.eye(size, dtype=matrix.dtype))
        return jnp.sign(weight) * jnp.linalg.det(padded)

    cosines, sines = np.array([[1, 0, 1], [0, 1, 1]], folded.dtype)
    xx, minus_yy, diagonal = jax.vmap(determinant)(cosines, sines)
    return xx, -minus_yy, (xx + minus_yy - diagonal) / 2


def _assemble(
    band: Band,
    on_site: Array,
    even: Array,
    odd: Array,
    current: Array,
    planar: Array,
    anisotropy: Array,
    twist: Array,
) -> ParityPair:
    """Turn back to the chain's own frame."""
    return ParityPair(
        z=-on_site,
        xx=planar + band.gamma * anisotropy,
        yy=planar - band.gamma * anisotropy,
        xy=band.k * anisotropy + twist,
        yx=band.k * anisotropy - twist,
        zz=on_site**2 - even**2 + band.pairing_squared * odd**2 - current**2,
    )
