"""Reshetikhin's condition: [H₁₂ + H₂₃, [H₁₂, H₂₃]] has the form X₁₂ − X₂₃.

Every H with a regular difference-form R-matrix meets it. It is cubic in H and blind to H + c·1.
"""

from typing import Any

import numpy as np

from .._common.linear_algebra import contract
from .._common.precision import by_precision, epsilon
from .tensors import (
    Array,
    identity_like,
    mean_eigenvalue,
    move_points_last,
    namespace,
    site_dimension,
    squared_norm,
    sum_squares,
    traceless,
    undo_traced_difference,
)

# A shift is stored to rounding only, and that error lands on the traceless part.
_ROUNDINGS_OF_SHIFT = 8.0
# A change of basis leaves up to about ten roundings in the entries of a multiple of the identity.
_ROUNDINGS_OF_NOISE = 32.0


def obstruction(H: Array) -> Array:
    """The part of the double commutator that is no difference: three-site, holomorphic in H."""
    size = site_dimension(H) ** 3
    matrix = _compute_obstruction(H).reshape(size, size, *H.shape[:-2])
    return namespace(H).moveaxis(matrix, (0, 1), (-2, -1))


def _compute_obstruction(H: Array) -> Array:
    """With an axis for each of the six indices, and the batch's axes after them."""
    xp, d, h = namespace(H), site_dimension(H), move_points_last(H)
    inner = contract("abex,xcfg->abcefg", h, h) - contract("bcxg,axef->abcefg", h, h)
    left = contract("abxy,xycefg->abcefg", h, inner) + contract("bcxy,axyefg->abcefg", h, inner)
    right = contract("xyef,abcxyg->abcefg", h, inner) + contract("xyfg,abcexy->abcefg", h, inner)
    double = left - right
    traced = sum(double[:, :, i, :, :, i] for i in range(d))
    traced = xp.moveaxis(traced, range(4), range(-4, 0)).reshape(H.shape)
    Z = move_points_last(undo_traced_difference(traced))
    identity = np.eye(d, dtype=bool)[(..., *[None] * (H.ndim - 2))]
    on_12 = xp.where(identity[None, None, :, None, None], Z[:, :, None, :, :, None], 0)
    on_23 = xp.where(identity[:, None, None, :, None, None], Z[None, :, :, None], 0)
    return double - on_12 + on_23


def without_noise(H: Array, rounding: Any = None) -> Array:
    """H, made an exact multiple of the identity where it is one but for rounding.

    `rounding` is by default the unit of H's type or, if coarser, of the working precision.
    """
    _, largest, noise = _measured_traceless(H, rounding)
    shift = mean_eigenvalue(H)[..., None, None] * identity_like(H)
    return namespace(H).where((noise & (largest > 0))[..., None, None], shift, H)


def unit_traceless(H: Array, rounding: Any = None) -> tuple[Array, Array]:
    """The traceless part with Frobenius norm 1 and its former norm; zeros if it is only noise."""
    xp = namespace(H)
    part, largest, noise = _measured_traceless(H, rounding)
    part = xp.where(noise[..., None, None], 0, part)
    # Dividing by the largest entry first keeps the squares from overflowing.
    part = part / xp.where(noise, 1, largest)[..., None, None]
    norm = xp.sqrt(xp.maximum(squared_norm(part), 1))
    return traceless(part * (1 / norm)[..., None, None]), xp.where(noise, 0, largest * norm)


def _measured_traceless(H: Array, rounding: Any) -> tuple[Array, Array, Array]:
    """The traceless part, its largest entry, and whether rounding H's shift explains that."""
    rounding = epsilon(H) if rounding is None else rounding
    part = traceless(H)
    largest = abs(part).max((-2, -1))
    return part, largest, largest <= _ROUNDINGS_OF_NOISE * rounding * abs(mean_eigenvalue(H))


def residual(H: Array, rounding: Any = None) -> Array:
    """The obstruction's Frobenius norm for the traceless part of H at Frobenius norm 1."""
    return namespace(H).sqrt(sum_squares(_compute_obstruction(unit_traceless(H, rounding)[0]), 6))


def default_tolerance(*arrays: Any) -> float:
    """The largest passing residual for input of these arrays' precision."""
    return by_precision(1e-11, 3e-6, *arrays)


def tolerance(H: Array, base: Any, rounding: Any = None) -> Array:
    """`base`, widened by what rounding at unit `rounding` does to a large shift in H.

    It never exceeds a thousand times `base`, so that a huge shift cannot make every H pass.
    """
    xp = namespace(H)
    norm = unit_traceless(H, rounding)[1]
    shift = xp.abs(mean_eigenvalue(H)) / xp.where(norm > 0, norm, xp.inf)
    rounding = epsilon(H) if rounding is None else rounding
    return xp.minimum(base + _ROUNDINGS_OF_SHIFT * rounding * shift, 1e3 * base)
