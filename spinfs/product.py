"""The product state of least energy, and how far it is from being an eigenstate.

A state is given by the Bloch vectors of one unit cell, shape (cell, 3), repeated along the chain.
The functions are pure JAX and take one chain: static `strings`, and `couplings` of shape (terms,).
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations, product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.control_flow import fori_loop, while_loop
from spinfs.chain import Array

_MAX_STEPS = 120
# A start on an axis keeps the chain's symmetry, which is welcome but can hold it on a saddle.
_AXES, _AXIS_STEPS = 6, 16


class Product(NamedTuple):
    """A product state that repeats every two sites."""

    bloch: Array  # (2, 3): unit vectors on the even and the odd sites
    energy: Array  # per site
    residual: Array  # H's amplitude out of the state over the couplings' size; 0 for an eigenstate


def best_product(strings: tuple[str, ...], couplings: Array, cell: int = 2) -> Product:
    """The product state of least energy that repeats every `cell` sites.

    All sites point the same way wherever that is as good. With `cell=1` the vector is given twice.
    """
    scale = jnp.abs(couplings).max()
    unit = jax.lax.stop_gradient(couplings / jnp.where(scale > 0, scale, 1))
    starts, uniform = _starts(cell)
    descend = jax.vmap(partial(_descend, strings, unit))
    states, energies = descend(starts.astype(unit.dtype), uniform, np.arange(len(starts)) < _AXES)
    # The earliest start within rounding of the best wins: axes first, then one-site states.
    rounding = 8 * jnp.finfo(unit.dtype).eps * jnp.abs(unit).sum()
    bloch = states[jnp.argmax(energies <= energies.min() + rounding)]
    if cell == 1:
        bloch = jnp.tile(bloch, (2, 1))
    residual = jnp.linalg.norm(excitation_amplitudes(strings, unit, bloch))
    return Product(bloch, energy(strings, couplings, bloch), residual)


def energy(strings: tuple[str, ...], couplings: Array, bloch: Array) -> Array:
    """The energy per site."""
    return _expand(strings, couplings, bloch)[0]


def excitation_amplitudes(strings: tuple[str, ...], couplings: Array, bloch: Array) -> Array:
    """The amplitude with which H flips each cluster of spins; all vanish for an eigenstate.

    The clusters come in the order of `flipped_clusters`. Flipped spins have the phase of
    e_θ + i e_φ, which is smooth except at the poles.
    """
    polar, azimuth = _angles(bloch)
    cos, sin = jnp.cos(polar), jnp.sin(polar)
    flip = jnp.stack(
        [
            cos * jnp.cos(azimuth) - 1j * jnp.sin(azimuth),
            cos * jnp.sin(azimuth) + 1j * jnp.cos(azimuth),
            -sin,
        ],
        axis=-1,
    )
    clusters, terms, targets, factors = flip_table(strings, len(bloch))
    values = jnp.concatenate([bloch.ravel(), flip.ravel(), jnp.ones(1, flip.dtype)])
    parts = couplings[terms] * values[factors].prod(axis=-1)
    return jax.ops.segment_sum(parts, targets, len(clusters))


def flipped_clusters(strings: tuple[str, ...], cell: int = 2) -> list[tuple[int, ...]]:
    """The sets of sites that one term can flip, each moved to start in the first cell."""
    return flip_table(strings, cell)[0]


def spinors(bloch: Array) -> Array:
    """The states (..., 2) whose Bloch vectors are `bloch` (..., 3)."""
    polar, azimuth = _angles(bloch)
    return jnp.stack([jnp.cos(polar / 2), jnp.sin(polar / 2) * jnp.exp(1j * azimuth)], axis=-1)


def _angles(bloch: Array) -> tuple[Array, Array]:
    x, y, z = bloch[..., 0], bloch[..., 1], bloch[..., 2]
    return jnp.arctan2(jnp.hypot(x, y), z), jnp.arctan2(y, x)


def _descend(
    strings: tuple[str, ...], couplings: Array, start: Array, uniform: Array, on_axis: Array
) -> tuple[Array, Array]:
    """Damped Newton steps on the spheres; a `uniform` start keeps all its sites alike."""
    cell, dtype = len(start), start.dtype
    rounding = 2 * jnp.finfo(dtype).eps * jnp.abs(couplings).sum()
    limit = jnp.where(on_axis, _AXIS_STEPS, _MAX_STEPS)
    identity = np.eye(3 * cell, dtype=dtype)
    links = jnp.where(uniform, 1 / cell, np.eye(cell, dtype=dtype))

    def local_model(bloch: Array) -> tuple[Array, Array, Array]:
        value, gradient, hessian = _expand(strings, couplings, bloch)
        tangent = np.eye(3, dtype=dtype)[None] - bloch[:, :, None] * bloch[:, None, :]
        project = (tangent[:, :, None, :] * links[:, None, :, None]).reshape(identity.shape)
        radial = jnp.repeat((gradient.reshape(cell, 3) * bloch).sum(axis=1), 3)
        curved = _product(project, _product(hessian - identity * radial[None], project))
        return value, (project * gradient[None]).sum(axis=1), curved + identity - project

    def step(carry: tuple) -> tuple:
        count, damping, bloch, (value, gradient, hessian) = carry
        move, definite = _solve(hessian + damping * identity, -gradient)
        trial = bloch + move.reshape(cell, 3)
        trial = jnp.where(uniform, trial[:1], trial)
        trial /= jnp.linalg.norm(trial, axis=1, keepdims=True)
        model = local_model(trial)
        # Near the minimum the energy is flat to rounding, and only the gradient shows progress.
        flatter = (model[0] <= value + rounding) & (_largest(model[1]) < _largest(gradient))
        accept = definite & ((model[0] < value - rounding) | flatter)
        kept = jax.tree.map(lambda a, b: jnp.where(accept, a, b), (trial, model), carry[2:])
        return count + 1, damping * jnp.where(accept, 0.2, 4.0), *kept

    def unfinished(carry: tuple) -> Array:
        count, damping, _, (_, gradient, _) = carry
        return (count < limit) & (damping < 1e4) & (_largest(gradient) > rounding)

    first = (0, jnp.asarray(1.0, dtype), start, local_model(start))
    count, _, bloch, (value, _, _) = while_loop(unfinished, step, first)
    return bloch, jnp.where(on_axis & (count == limit), jnp.inf, value)


def _largest(vector: Array) -> Array:
    return jnp.abs(vector).max()


def _product(left: Array, right: Array) -> Array:
    # Sums of products fuse; a batch of tiny matmuls does not.
    return (left[:, :, None] * right[None, :, :]).sum(axis=1)


def _solve(matrix: Array, vector: Array) -> tuple[Array, Array]:
    """Gauss–Jordan elimination, which also tells whether the matrix is positive definite."""
    size = len(vector)

    def eliminate(k: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        rows, definite = carry
        pivot = rows[k, k]
        row = (rows[k] / jnp.where(pivot > 0, pivot, 1))[None]
        rows = jnp.where(jnp.arange(size)[:, None] == k, row, rows - rows[:, k, None] * row)
        return rows, definite & (pivot > 0)

    first = (jnp.column_stack([matrix, vector]), jnp.asarray(True))
    rows, definite = fori_loop(0, size, eliminate, first)
    return rows[:, -1], definite


def _expand(strings: tuple[str, ...], couplings: Array, bloch: Array) -> tuple[Array, Array, Array]:
    """The energy per site with its gradient and Hessian in the Bloch vectors' components."""
    size = bloch.size
    factors, table = _derivative_table(strings, len(bloch))
    monomials = jnp.append(bloch.ravel(), 1)[factors].prod(axis=-1)
    weights = jnp.tensordot(couplings, table.astype(couplings.dtype), 1, precision="highest")
    flat = jnp.dot(weights, monomials, precision="highest")
    return flat[0], flat[1 : 1 + size], flat[1 + size :].reshape(size, size)


def _placements(strings: tuple[str, ...], cell: int) -> Iterator[tuple[int, dict[int, int]]]:
    """Each term at each start in the cell, as its index and a map from sites to components."""
    for (term, string), start in product(enumerate(strings), range(cell)):
        letters = [(site, letter) for site, letter in enumerate(string, start) if letter != "I"]
        yield term, {site: 3 * (site % cell) + "XYZ".index(letter) for site, letter in letters}


@cache
def _derivative_table(strings: tuple[str, ...], cell: int) -> tuple[np.ndarray, np.ndarray]:
    """Monomials as lists of factors, and their weights (term, output, monomial) in `_expand`."""
    size, entries = 3 * cell, []
    for term, components in _placements(strings, cell):
        for order in range(3):
            for sites in product(components, repeat=order):
                if len(set(sites)) == order:
                    output = 0
                    for site in sites:
                        output = output * size + components[site] + 1
                    rest = sorted(c for site, c in components.items() if site not in sites)
                    entries.append((term, output, tuple(rest)))
    monomials = sorted({rest for *_, rest in entries})
    table = np.zeros((len(strings), 1 + size + size**2, len(monomials)))
    for term, output, monomial in entries:
        table[term, output, monomials.index(monomial)] += 1 / cell
    return _padded(monomials, size), table


@cache
def flip_table(
    strings: tuple[str, ...], cell: int
) -> tuple[list[tuple[int, ...]], np.ndarray, np.ndarray, np.ndarray]:
    """The clusters, and for each way to flip one: the term, the cluster and the factors."""
    ways = []
    for term, components in _placements(strings, cell):
        for count in range(1, len(components) + 1):
            for flipped in combinations(components, count):
                cluster = tuple(site - flipped[0] // cell * cell for site in flipped)
                factors = tuple(c + 3 * cell * (site in flipped) for site, c in components.items())
                ways.append((term, cluster, factors))
    clusters = sorted({way[1] for way in ways}, key=lambda cluster: (len(cluster), cluster))
    position = {cluster: index for index, cluster in enumerate(clusters)}
    terms, targets = np.array([(term, position[cluster]) for term, cluster, _ in ways]).T
    return clusters, terms, targets, _padded([way[2] for way in ways], 6 * cell)


def _padded(rows: list[tuple[int, ...]], filler: int) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + (filler,) * (width - len(row)) for row in rows])


@cache
def _starts(cell: int) -> tuple[np.ndarray, np.ndarray]:
    """Starting states, and which of them are uniform."""
    corners = np.array(list(product([1, -1], repeat=3))) + np.array([0.11, 0.07, 0.03])
    axes = np.concatenate([np.eye(3)[::-1], -np.eye(3)[::-1]])
    starts = np.repeat(np.concatenate([axes, corners])[:, None], cell, axis=1)
    uniform = len(starts)
    if cell > 1:
        staggered = corners[:4, None] * (-1.0) ** np.arange(cell)[None, :, None]
        scattered = np.random.default_rng(0).normal(size=(14 * (cell - 1), cell, 3))
        starts = np.concatenate([starts, staggered + 0.2 * scattered[:4], scattered])
    starts /= np.linalg.norm(starts, axis=-1, keepdims=True)
    return starts, np.arange(len(starts)) < uniform
