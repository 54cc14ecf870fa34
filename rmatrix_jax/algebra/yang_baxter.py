"""The Yang-Baxter equation and the relative errors by which a solution is judged.

Functions take R as a callable `R(u, v)` with values of shape (..., d*d, d*d), so they serve
R-matrices of any form; `difference_form` adapts an `R(u)`.
"""

import inspect
from collections.abc import Callable, Container
from typing import Any

from .._common.linear_algebra import contract
from .._common.placement import infer_sharding
from .tensors import (
    Array,
    move_points_last,
    namespace,
    normalise_points,
    permute,
    site_dimension,
    squared_norm,
    sum_squares,
)

RMatrix = Callable[[Any, Any], Array]


def difference_form(R: Callable[[Any], Array]) -> RMatrix:
    """`R(u, v) = R(u − v)`."""
    return lambda u, v: R(u - v)


def takes_u_alone(R: Callable[..., Any], couplings: Container[str] = ()) -> bool:
    """Whether a user's function is R(u) and not R(u, v). Optional arguments but v are couplings."""
    spectral = [
        x
        for x in inspect.signature(R).parameters.values()
        if x.kind <= x.POSITIONAL_OR_KEYWORD and x.name not in couplings
        if x.default is x.empty or x.name == "v"
    ]
    return len(spectral) < 2


def factors(R: RMatrix, u: Any, v: Any, w: Any = 0.0) -> tuple[Array, Array, Array]:
    """Ř(u, v), Ř(u, w) and Ř(v, w), from one call of R."""
    xp = namespace(u, v, w)
    u, v, w = xp.broadcast_arrays(u, v, w)
    first, second, third = permute(R(xp.stack([u, u, v]), xp.stack([v, w, w])))
    return first, second, third


def contract_sides(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """`braided_sides` for factors of shape (d, d, d, d, ...), with the points last."""
    return (
        contract("bcyz,ayzefg->abcefg", first, contract("ayex,xzfg->ayzefg", second, third)),
        contract("abxy,xycefg->abcefg", third, contract("ycwg,xwef->xycefg", second, first)),
    )


def braided_sides(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """The sides of Ř₂₃(u−v) Ř₁₂(u) Ř₂₃(v) = Ř₁₂(v) Ř₂₃(u) Ř₁₂(u−v), from the three factors.

    They are R₁₂R₁₃R₂₃ and R₂₃R₁₃R₁₂ with their rows in another order, so norms are the same.
    """
    return infer_sharding(_multiply_factors, first, second, third)


def _multiply_factors(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    xp, size = namespace(first, second, third), site_dimension(first) ** 3
    sides = contract_sides(*map(move_points_last, xp.broadcast_arrays(first, second, third)))
    matrices = (side.reshape(size, size, *side.shape[6:]) for side in sides)
    left, right = (xp.moveaxis(matrix, (0, 1), (-2, -1)) for matrix in matrices)
    return left, right


def normalise(operator: Array) -> Array:
    """The operator at the Frobenius norm of P, which is d."""
    length = namespace(operator).sqrt(squared_norm(operator))
    return operator * (site_dimension(operator) / length)[..., None, None]


def braided_error(first: Array, second: Array, third: Array) -> Array:
    """`error`, from the three factors."""
    xp, d = namespace(first, second, third), site_dimension(first)
    factors = [move_points_last(factor) for factor in xp.broadcast_arrays(first, second, third)]
    left, right = contract_sides(*(d * normalise_points(factor) for factor in factors))
    return xp.sqrt(sum_squares(left - right, 6))


def residual(R: RMatrix, u: Any, v: Any, w: Any = 0.0) -> Array:
    """Left side minus right side, of shape (..., d³, d³), in the order of `braided_sides`."""
    left, right = braided_sides(*factors(R, u, v, w))
    return left - right


def error(R: RMatrix, u: Any, v: Any, w: Any = 0.0) -> Array:
    """The residual's Frobenius norm over the product of the factors' (each divided by d).

    >>> import numpy as np
    >>> P = np.eye(4)[[0, 2, 1, 3]]
    >>> yang = difference_form(lambda u: P + np.multiply.outer(u, np.eye(4)))
    >>> bool(error(yang, 0.7, 0.2) < 1e-15)
    True
    """
    return braided_error(*factors(R, u, v, w))


def error_over_product(R: RMatrix, u: Any, v: Any, w: Any = 0.0) -> Array:
    """The residual over the left side, as sums of absolute values: equation 4.13 of the paper.

    It is 0/0 wherever the product vanishes, as where Ř(v)Ř(−v) does.
    """
    left, right = braided_sides(*factors(R, u, v, w))
    return abs(left - right).sum((-2, -1)) / abs(left).sum((-2, -1))
