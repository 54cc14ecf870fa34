"""The few Lanczos steps that improve one tensor of a matrix product state."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

# The neighbouring tensors are not final either, so solving more exactly would be wasted.
_REDUCTION = 0.05


def lowest_vector(apply: Callable[[Array], Array], start: Array, steps: int, floor: Array) -> Array:
    """A better guess at the lowest eigenvector of a Hermitian map, from a unit vector `start`.

    It stops once the residual has fallen by `_REDUCTION` or below `floor`. That is long before
    the Lanczos vectors lose their orthogonality, so they need no correction.
    """
    residual = apply(start)
    energy = jnp.vdot(start, residual).real
    residual -= energy * start
    size = jnp.linalg.norm(residual)
    enough = jnp.maximum(_REDUCTION * size, floor)

    def step(carry: tuple) -> tuple:
        count, vectors, bands, previous, residual, size, pivot, estimate = carry
        vector = residual / size
        residual = apply(vector) - energy * vector - size * previous
        diagonal = jnp.vdot(vector, residual).real
        residual -= diagonal * vector
        following = jnp.linalg.norm(residual)
        # The residual of the first-order correction follows from scalars, with no eigenproblem.
        pivot = diagonal - size**2 / pivot
        estimate = jnp.minimum(estimate * following / jnp.abs(pivot), following)
        vectors = vectors.at[count].set(vector)
        bands = bands.at[count].set(jnp.stack([diagonal, size]))
        return count + 1, vectors, bands, vector, residual, following, pivot, estimate

    vectors = jnp.zeros((steps, *start.shape), start.dtype).at[0].set(start)
    # Steps that are not taken stay uncoupled, above the start's energy.
    bands = jnp.zeros((steps, 2), size.dtype).at[1:, 0].set(1)
    first = (1, vectors, bands, start, residual, size, jnp.full_like(size, jnp.inf), size)
    _, vectors, bands, *_ = lax.while_loop(lambda c: (c[0] < steps) & (c[-1] > enough), step, first)
    matrix = jnp.diag(bands[:, 0]) + jnp.diag(bands[1:, 1], -1)
    weights = jnp.linalg.eigh(matrix, symmetrize_input=False)[1][:, 0]
    return jnp.tensordot(weights.astype(start.dtype), vectors, 1)
