"""The equations that make a product state of period two an eigenstate, and their solutions.

The state is an eigenstate when H flips no cluster of its spins. Each spin has two coordinates, in
a stereographic chart, so the amplitudes are rational functions with rational coefficients. They
therefore extend to complex values, and to any precision.
"""

import numpy as np

from spinfs.factorized import product_state
from spinfs.product import flip_table
from spinfs.surfaces.exact.couplings import Couplings
from spinfs.surfaces.exact.newton import find_roots
from spinfs.surfaces.space import Space

Signs = tuple[int, ...]

STATE_SIZE = 4
# Turns the chart, so that the one direction that it misses is far from every axis and diagonal.
_TURN = np.array([[43, -2, 46], [26, 53, -22], [-38, 34, 37]])
_TURN_NORM = 63


def amplitudes(
    strings: tuple[str, ...], couplings: np.ndarray, state: np.ndarray, signs: Signs = (1, 1)
) -> np.ndarray:
    """The real and imaginary parts of every flip amplitude, continued analytically.

    A spin whose sign is −1 points against the direction that its coordinates give.
    """
    clusters, terms, targets, factors = flip_table(strings, 2)
    order = np.argsort(targets, kind="stable")
    boundaries = np.searchsorted(targets[order], np.arange(len(clusters)))
    first, second, bloch = _frames(state)
    second, bloch = (vector * np.repeat(signs, 3)[:, None] for vector in (second, bloch))
    weights = couplings.T[terms[order]]

    def summed(flipped: np.ndarray) -> np.ndarray:
        values = np.concatenate([bloch, flipped, np.ones_like(bloch[:1])])
        return np.add.reduceat(weights * values[factors[order]].prod(axis=1), boundaries).T

    raising = summed(first + 1j * second)
    if state.dtype.kind == "f":
        return np.concatenate([raising.real, raising.imag], axis=1)
    lowering = summed(first - 1j * second)
    return np.concatenate([(raising + lowering) / 2, (raising - lowering) / 2j], axis=1)


def chart(bloch: np.ndarray) -> np.ndarray:
    """The coordinates (count, 4) of Bloch vectors (count, 2, 3)."""
    turned = np.asarray(bloch, float) @ _TURN / _TURN_NORM
    return (turned[..., :2] / np.maximum(1 + turned[..., 2:], 1e-6)).reshape(-1, STATE_SIZE)


def central_signs(bloch: np.ndarray) -> Signs:
    """The signs that put one state (2, 3) near the chart's centre, where short steps go far."""
    return tuple(1 if height >= 0 else -1 for height in bloch @ _TURN[:, 2])


def find_eigenstates(
    space: Space, couplings: Couplings | None, starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Rows of parameters at which some product state is an eigenstate, from `starts` searches."""
    rows = _starting_rows(space, starts, rng)
    bloch = np.array(product_state(space.chain(rows), progress=False).bloch, float)
    # A quarter start from arbitrary states, which reach surfaces that lie far from the start.
    scattered = rng.normal(size=bloch[::4].shape)
    scattered[::2, 1] = scattered[::2, 0]
    bloch[::4] = scattered / np.linalg.norm(scattered, axis=-1, keepdims=True)

    def residual(x: np.ndarray) -> np.ndarray:
        if couplings is None:
            chain = space.chain(x[:, :-STATE_SIZE])
            strings, values = chain.strings, np.stack(chain.columns, axis=-1)
        else:
            strings, values = (
                couplings.strings,
                couplings(couplings.atom_values(x[:, :-STATE_SIZE])),
            )
        sizes = np.linalg.norm(values, axis=1, keepdims=True)
        return amplitudes(strings, values / sizes, x[:, -STATE_SIZE:])

    def lengths(x: np.ndarray) -> np.ndarray:
        spins = x[:, -STATE_SIZE:].reshape(-1, 2, 2)
        radians = np.repeat((1 + (spins**2).sum(axis=-1)) / 2, 2, axis=1)
        return np.column_stack([np.tile(space.width, (len(x), 1)), radians])

    open_ends = np.full(STATE_SIZE, np.inf)
    bounds = np.append(space.low, -open_ends), np.append(space.high, open_ends)
    roots = find_roots(residual, np.hstack([rows, chart(bloch)]), lengths=lengths, bounds=bounds)
    return space.tidy(roots.x[roots.converged, :-STATE_SIZE])


def _starting_rows(space: Space, count: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform draws, a third of them pulled towards zero, where a wide range hides its surface."""
    rows = space.draw(64 * count, rng)
    nearest_zero = space.clip(np.zeros((1, len(space.names))))
    shrink = 10 ** -(3 * rng.random(rows[::3].shape) ** 2)
    rows[::3] = nearest_zero + (rows[::3] - nearest_zero) * shrink
    rows = rows[space.in_region(rows)]
    if not len(rows):
        raise ValueError("where excludes every point of the ranges. Widen the one or the other.")
    return rows[np.arange(count) % len(rows)]


def _frames(state: np.ndarray) -> list[np.ndarray]:
    """Two tangent vectors and the Bloch vector, each with rows (spin, component)."""
    u, v = state.T[0::2], state.T[1::2]
    uu, vv, uv, u2, v2 = u * u, v * v, 2 * u * v, 2 * u, 2 * v
    norm = ((1 + uu + vv) * _TURN_NORM)[:, None]
    vectors = (1 - uu + vv, -uv, -u2), (-uv, 1 + uu - vv, -v2), (u2, v2, 1 - uu - vv)
    return [(_TURN @ np.stack(vector, axis=1) / norm).reshape(6, -1) for vector in vectors]
