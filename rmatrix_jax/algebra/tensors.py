"""Two-site operators and their action on three sites, in `np.kron` order.

Operators have shape (..., d*d, d*d). NumPy arrays give NumPy arrays, and JAX ones JAX ones.
"""

import math
from typing import Any

import numpy as np

from .._common.placement import namespace as namespace

Array = Any


def site_dimension(operator: Array) -> int:
    return math.isqrt(operator.shape[-1])


def permutation(d: int) -> np.ndarray:
    """The operator P that swaps two sites of dimension d.

    >>> permutation(2).astype(int).tolist()
    [[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    """
    return permute(np.eye(d * d))


def permute(operator: Array) -> Array:
    """P times the operator, which turns R into Ř and back."""
    d = site_dimension(operator)
    return (
        operator.reshape(*operator.shape[:-2], d, d, d * d).swapaxes(-3, -2).reshape(operator.shape)
    )


def split_sites(operator: Array) -> Array:
    """The same entries with shape (..., d, d, d, d): two outgoing sites, then two incoming."""
    return operator.reshape(*operator.shape[:-2], *(site_dimension(operator),) * 4)


def identity_like(operator: Array) -> np.ndarray:
    """The identity, with as many axes as the operator."""
    size = operator.shape[-1]
    return np.eye(size, dtype=operator.dtype).reshape((1,) * (operator.ndim - 2) + (size, size))


def mean_eigenvalue(operator: Array) -> Array:
    # A strided slice compiles faster than `diagonal`, which is a gather.
    size = operator.shape[-1]
    return operator.reshape(*operator.shape[:-2], size * size)[..., :: size + 1].mean(-1)


def traceless(operator: Array) -> Array:
    # Taking one entry out first leaves exactly zero of a multiple of the identity.
    operator = operator - operator[..., :1, :1] * identity_like(operator)
    return operator - mean_eigenvalue(operator)[..., None, None] * identity_like(operator)


def dagger(operator: Array) -> Array:
    return operator.conj().swapaxes(-1, -2)


def squared_norm(operator: Array) -> Array:
    """The squared Frobenius norm, which unlike the norm has a gradient at zero."""
    return (operator.real**2 + operator.imag**2).sum((-2, -1))


def move_points_last(operator: Array) -> Array:
    """The same entries with shape (d, d, d, d, ...), which vectorises over the leading axes."""
    return namespace(operator).moveaxis(split_sites(operator), range(-4, 0), range(4))


def sum_squares(tensor: Array, axis_count: int) -> Array:
    """The squared norm over the first `axis_count` axes."""
    squares = tensor.real**2 + tensor.imag**2
    return squares.reshape(math.prod(tensor.shape[:axis_count]), *tensor.shape[axis_count:]).sum(0)


def normalise_points(tensor: Array) -> Array:
    """Operators of shape (d, d, d, d, ...), each at Frobenius norm 1."""
    return tensor * (1 / namespace(tensor).sqrt(sum_squares(tensor, 4)))[(None,) * 4]


def kron(left: Array, right: Array) -> Array:
    """The Kronecker product over the last two axes; leading axes broadcast."""
    axes = max(left.ndim, right.ndim)
    left, right = (x.reshape((1,) * (axes - x.ndim) + x.shape) for x in (left, right))
    product = left[..., :, None, :, None] * right[..., None, :, None, :]
    size = left.shape[-1] * right.shape[-1]
    return product.reshape(*product.shape[:-4], size, size)


def trace_first(operator: Array, d: int) -> Array:
    """The partial trace over the first site, whose dimension is d."""
    rest = operator.shape[-1] // d
    blocks = operator.reshape(*operator.shape[:-2], d, rest, d, rest)
    return sum(blocks[..., i, :, i, :] for i in range(d))


def trace_last(operator: Array, d: int) -> Array:
    """The partial trace over the last site, whose dimension is d."""
    rest = operator.shape[-1] // d
    blocks = operator.reshape(*operator.shape[:-2], rest, d, rest, d)
    return sum(blocks[..., :, i, :, i] for i in range(d))


def undo_traced_difference(traced: Array) -> Array:
    """The traceless Z for which Z₁₂ − Z₂₃ has the given trace over site 3, if there is one.

    That trace is d Z − 1 ⊗ tr₂Z, and one more trace gives d tr₂Z.
    """
    d = site_dimension(traced)
    one_site = trace_last(traced, d) / d
    return traceless(traced + kron(np.eye(d, dtype=traced.dtype), one_site)) / d
