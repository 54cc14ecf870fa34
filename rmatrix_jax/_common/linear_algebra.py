"""Linear algebra on matrices so small that BLAS and LAPACK calls cost more than the arithmetic."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve, solve_triangular
lazy import scipy.linalg

from .control_flow import fori_loop

# Sums of up to this many terms are faster as one elementwise kernel than as a matrix product.
MAX_UNROLLED_TERMS = 9
# Below this product of the operands' sizes, NumPy takes longer to plan a BLAS call than to loop.
MIN_OPTIMISED_SIZE = 2**15
# The spectral norm's relative error is below 2**−SQUARING_COUNT for any gap between its values.
SQUARING_COUNT = 40
# Up to this size, elimination vectorised over many systems is faster than a LAPACK call for each.
MAX_ELIMINATED_SIZE = 16


def contract(subscripts: str, left: Any, right: Any, max_terms: int = MAX_UNROLLED_TERMS) -> Any:
    """`einsum` of two operands. Axes after the named ones broadcast, and stay last.

    With many points along those axes, a short sum vectorises over the points.

    >>> contract("ij,jk->ik", np.ones((2, 3, 5)), np.ones((3, 4, 5))).shape
    (2, 4, 5)
    """
    inputs, output = subscripts.split("->")
    labels = inputs.split(",")
    sizes = dict(zip(labels[0], left.shape, strict=False))
    summed = [label for label in sizes if label not in output]
    if not isinstance(left, jax.Array) and not isinstance(right, jax.Array):
        optimize = left.size * right.size > MIN_OPTIMISED_SIZE
        return np.einsum(
            f"{labels[0]}...,{labels[1]}...->{output}...", left, right, optimize=optimize
        )
    terms = list(itertools.product(*(range(sizes[label]) for label in summed)))
    if len(terms) > max_terms:
        return _contract_by_real_product(labels, output, left, right)

    def align_axes(operand: Any, own: str) -> jax.Array:
        order = [*summed, *output]
        present = [own.index(label) for label in order if label in own]
        operand = jnp.moveaxis(operand, present, range(len(own)))
        return jnp.expand_dims(operand, [i for i, label in enumerate(order) if label not in own])

    # Without the barriers XLA fuses consecutive sums, and recomputes the first for each term.
    left, right = jax.lax.optimization_barrier((left, right))
    left, right = align_axes(left, labels[0]), align_axes(right, labels[1])
    products = (left[index] * right[index] for index in terms)
    return jax.lax.optimization_barrier(functools.reduce(operator.add, products))


def _contract_by_real_product(labels: list[str], output: str, left: Any, right: Any) -> jax.Array:
    """XLA multiplies real matrices several times as fast, so complex ones become real blocks."""
    einsum = functools.partial(jnp.einsum, precision="highest")
    if np.isrealobj(left) or np.isrealobj(right):
        return einsum(f"{labels[0]}...,{labels[1]}...->{output}...", left, right)
    block = jnp.array([[left.real, -left.imag], [left.imag, left.real]])
    parts = jnp.stack([right.real, right.imag])
    return jax.lax.complex(*einsum(f"IJ{labels[0]}...,J{labels[1]}...->I{output}...", block, parts))


def multiply_matrices(left: Any, right: Any) -> Any:
    """`left @ right`, without first making a real factor complex, which doubles the work."""
    if np.iscomplexobj(left) == np.iscomplexobj(right):
        return left @ right
    # The copies give NumPy the contiguous operands that BLAS needs.
    if np.iscomplexobj(left):
        return left.real.copy() @ right + 1j * (left.imag.copy() @ right)
    return left @ right.real.copy() + 1j * (left @ right.imag.copy())


def factor_rows(rows: jax.Array) -> jax.Array:
    """The lower triangular L with L L† = rows rows†, for condition numbers up to about eps^−0.7.

    This is Cholesky QR in two passes. Unlike Householder's QR it is made of matrix products, which
    are fast in a batch on any device.
    """

    def factor_gram(rows: jax.Array) -> jax.Array:
        count, parts = len(rows), jnp.concatenate([rows.real, rows.imag])
        real, imaginary = (parts @ parts.T).reshape(2, count, 2, count).swapaxes(1, 2)
        gram = jax.lax.complex(real[0] + imaginary[1], imaginary[0] - real[1])
        # A larger diagonal outweighs the rounding of the products, and the second pass undoes it.
        growth = 1 + 4 * count * jnp.finfo(gram.dtype).eps * np.eye(count, dtype=parts.dtype)
        return jnp.linalg.cholesky(gram * growth, symmetrize_input=False)

    first = factor_gram(rows)
    inverse = solve_triangular(first, np.eye(len(first), dtype=first.dtype), lower=True)
    return first @ factor_gram(contract("ij,jk->ik", inverse, rows))


def compute_spectral_norm(matrix: Any) -> Any:
    """The largest singular value over the last two axes, for entries of order 1."""
    if not isinstance(matrix, jax.Array):
        return np.linalg.norm(matrix, 2, (-2, -1))
    matrix = jnp.moveaxis(matrix, (-2, -1), (0, 1))
    gram = contract("ki,kj->ij", matrix.conj(), matrix)

    def square_normalised(_: int, power: jax.Array) -> jax.Array:
        # Unlike the plain square, this product keeps rounding from making the power complex.
        trace = (power.real**2 + power.imag**2).sum((0, 1), keepdims=True)
        return contract("ki,kj->ij", power.conj(), power) / jnp.where(trace > 0, trace, 1)

    projector = jax.lax.fori_loop(0, SQUARING_COUNT, square_normalised, gram)
    return jnp.sqrt((projector.conj() * gram).real.sum((0, 1)))


def minimise_with_unit_first(columns: jax.Array) -> jax.Array:
    """The x with x[0] = 1 that minimises the norm of Σ x[j] columns[j], by modified Gram-Schmidt.

    The columns after the first must be linearly independent.
    """
    count, length = columns.shape
    index = jnp.arange(count)[:, None]

    def project_out(pivot: Any, rows: jax.Array) -> jax.Array:
        overlaps = (rows[:, :length] * rows[pivot, None, :length].conj()).sum(1, keepdims=True)
        factors = jnp.where(index == pivot, 0, overlaps / overlaps[pivot, 0].real)
        return rows - factors * rows[pivot, None] * ((index == 0) | (index > pivot))

    # The identity beside the columns records the combinations that are taken of them.
    rows = jnp.concatenate([columns, np.eye(count, dtype=columns.dtype)], axis=1)
    return fori_loop(1, count, project_out, rows)[0, length:]


def factor_positive(matrices: jax.Array) -> Callable[[jax.Array], jax.Array]:
    """The solver of positive definite systems (n, n, points), for right sides (n, points)."""
    size = len(matrices)
    if size > MAX_ELIMINATED_SIZE:
        lower = jnp.linalg.cholesky(jnp.moveaxis(matrices, -1, 0), symmetrize_input=False)
        return lambda right: cho_solve((lower, True), right.T[..., None])[..., 0].T

    # Gaussian elimination in place. Row k ends as row k of L⁻¹ in A = L D L†, and D[k] after it.
    column, rows = np.arange(size)[:, None], []
    for pivot in range(size):
        row, matrices = matrices[0], matrices[1:]
        scale = jax.lax.rsqrt(row[pivot, None].real)
        row = jnp.where(column == pivot, 1, row) * scale
        rows.append(jnp.where(column <= pivot, row, 0))
        factors = matrices[:, pivot, None] * scale[None]
        matrices = jnp.where(column[None] == pivot, 0, matrices) - factors * row[None]
        matrices = jax.lax.optimization_barrier(matrices)
    inverse = jnp.stack(rows)  # of the Cholesky factor

    def solve_system(right: jax.Array) -> jax.Array:
        halfway = contract("ij,j->i", inverse, right, size)
        return contract("ij,i->j", inverse.conj(), halfway, size)

    return solve_system


def svd(matrices: Any, full_matrices: bool = True) -> tuple[np.ndarray, ...]:
    """`np.linalg.svd`, whose fast algorithm now and then fails on many equal singular values."""
    try:
        return np.linalg.svd(matrices, full_matrices)
    except np.linalg.LinAlgError:
        if matrices.ndim == 2:
            return scipy.linalg.svd(matrices, full_matrices, lapack_driver="gesvd")
        factors = zip(*(svd(each, full_matrices) for each in matrices), strict=True)
        return tuple(map(np.stack, factors))
