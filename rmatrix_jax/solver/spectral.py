"""The default network: one linear layer on Chebyshev features of x = u/u_max.

    Ř(x) = 1 + x (A + drift) + Σⱼ weightsⱼ ψⱼ(x),   j = 2, …, features

A is the traceless part of H·u_max, and the ψⱼ vanish with their slopes at 0, so regularity and H
hold whatever the weights are. The features belong to the ellipse with semi-axes 1 and `aspect`:
they are powers of x on a disc, and Chebyshev polynomials on a segment.
"""

from typing import NamedTuple

import jax
import numpy as np

from .._common.linear_algebra import compute_spectral_norm, multiply_matrices
from .._common.precision import by_precision, full_precision
from ..algebra.tensors import Array, identity_like, mean_eigenvalue, namespace, permute, traceless
from . import scalar

Params = dict[str, dict[str, Array]]


class Layer(NamedTuple):
    """The trained numbers, as complex arrays."""

    weights: Array
    drift: Array

    @classmethod
    def from_params(cls, params: Params) -> Layer:
        pairs = (params["params"][name] for name in cls._fields)
        return cls(*(pair[..., 0] + 1j * pair[..., 1] for pair in pairs))

    def to_params(self) -> Params:
        """Real and imaginary parts along a last axis, as optax needs real weights."""
        xp = namespace(*self)
        return {"params": {k: xp.stack([z.real, z.imag], -1) for k, z in self._asdict().items()}}


def natural_reach(H: Array) -> Array:
    """Just over 1/‖H‖ for the spectral norm of the traceless part, or 1 where that is zero."""
    xp = namespace(H)
    part = traceless(H)
    largest = xp.abs(part).max((-2, -1))
    usable = largest > np.finfo(largest.dtype).tiny
    largest = xp.where(usable, largest, 1)
    norm = compute_spectral_norm(part / largest[..., None, None]) * largest
    return xp.where(usable, by_precision(1 + 1e-9, 1 + 1e-5) / xp.where(usable, norm, 1), 1)


def ellipse_aspect(reach: Array, u_max: Array) -> Array:
    """The ellipse reaches 1/‖H‖ off the real axis, since R may grow exponentially there."""
    return namespace(reach, u_max).minimum(reach / u_max, 1)


def angles(count: int) -> np.ndarray:
    """Evenly spaced, and none of them on an axis if `count` is a multiple of 4."""
    return 2 * np.pi * (np.arange(count) + 0.5) / count


def boundary(count: int, aspect: Array) -> Array:
    """The points of the ellipse at those angles."""
    cos, sin = (wave(angles(count)).astype(aspect.dtype) for wave in (np.cos, np.sin))
    return cos + 1j * aspect * sin


def polynomials(x: Array, aspect: Array, degree: int) -> Array:
    """The ellipse's Faber polynomials of degree 0 to `degree`, along a new last axis."""
    xp = namespace(x, aspect)
    first, flatness = 2 * x / (1 + aspect), (1 - aspect) / (1 + aspect)

    def step(pair: tuple[Array, Array], _: None = None) -> tuple[tuple[Array, Array], Array]:
        return (pair[1], first * pair[1] - flatness * pair[0]), pair[1]

    one = xp.ones_like(first)
    pair = (2 * one, first)
    if xp is np:
        higher = []
        for _ in range(degree):
            pair, value = step(pair)
            higher.append(value)
    else:
        higher = jax.lax.scan(step, pair, length=degree)[1]
    return xp.moveaxis(xp.concatenate([one[None], xp.asarray(higher)]), 0, -1)


def at_origin(aspect: Array, degree: int) -> tuple[Array, Array]:
    """The values and the slopes of `polynomials` at x = 0."""
    aspect = aspect[..., None]
    order = np.arange(degree + 1).reshape((1,) * (aspect.ndim - 1) + (-1,))
    half = (order // 2).astype(aspect.dtype)
    size = ((1 - aspect) / (1 + aspect)) ** half * (1 - 2 * (half % 2))
    value = np.where(order == 0, 1, 2 * (order % 2 == 0)).astype(aspect.dtype)
    slope = (order * (order % 2)).astype(aspect.dtype)
    return value * size, slope * size * 2 / (1 + aspect)


def features(x: Array, aspect: Array, degree: int) -> Array:
    """ψ₂ to ψ_degree. The points are along x's last axis, and `aspect` has the axes before it."""
    value, slope = (part[..., None, :] for part in at_origin(aspect, degree))
    return (polynomials(x, aspect[..., None], degree) - value - x[..., None] * slope)[..., 2:]


@full_precision
def braided(layer: Layer, A: Array, x: Array, psi: Array) -> Array:
    """Ř at the points x, whose features are `psi`, before the scalar factor."""
    xp, one = namespace(*layer, A, x, psi), identity_like(A)
    slope = A + layer.drift[..., None, None] * one
    straight = xp.stack([xp.broadcast_to(one, slope.shape), slope], axis=-3)
    terms = xp.concatenate([straight, layer.weights], axis=-3)
    terms = terms.reshape(*terms.shape[:-2], A.shape[-1] ** 2)
    x = xp.broadcast_to(x, psi.shape[:-1])[..., None]
    basis = xp.concatenate([xp.ones_like(x), x, psi], axis=-1)
    values = multiply_matrices(terms.swapaxes(-1, -2), basis.swapaxes(-1, -2)).swapaxes(-1, -2)
    return values.reshape(values.shape[:-1] + A.shape[-2:])


def r_matrix(params: Params, u: Array, H: Array, u_max: Array, aspect: Array) -> Array:
    """R with shape batch + shape(u) + (d*d, d*d), where the other arguments share the batch."""
    layer = Layer.from_params(params)
    x = u.reshape((1,) * u_max.ndim + (u.size,)) / u_max[..., None]
    psi = features(x, aspect, layer.weights.shape[-3] + 1)
    R = permute(braided(layer, traceless(H) * u_max[..., None, None], x, psi))
    shift = mean_eigenvalue(H) * u_max - layer.drift
    R = R * scalar.factor(shift[..., None], x)[..., None, None]
    return R.reshape(u_max.shape + u.shape + H.shape[-2:])
