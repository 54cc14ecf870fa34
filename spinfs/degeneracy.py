"""Which state a degenerate ground space stands for.

It is the one of greatest one-site purity. Its images under the chain's symmetries tie with it, so
the equal mixture of all the purest states is also the average over those symmetries.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common import precision
from rmatrix_jax._common.linear_algebra import svd
from spinfs.chain import Array

MAX_DEGENERACY = 32
_MAX_STEPS = 400


class Purest(NamedTuple):
    state: np.ndarray  # (k,): one of the purest states
    mixture: np.ndarray  # (k, k): the equal mixture of them all


def degenerate_gap(sites: int, epsilon: float) -> float:
    """Levels closer than this, in units of the sum of the couplings' sizes, count as one.

    Rounding the couplings by `epsilon` splits only levels that differ in a few spins. Unlike the
    arithmetic's error it does not grow with a long ring, whose true gaps it would then swallow.
    """
    return max(sites * max(1e-12, 2 * precision.epsilon()), 2 * min(sites, 24) * epsilon)


def purest(spins: np.ndarray, tolerance: float = 1e-7) -> Purest | None:
    """Apply the rule, or return None if the purest states are too many to count.

    Args:
        spins: ⟨a|σ|b⟩ of shape (sites, 3, k, k), in an orthonormal basis of the ground space.
        tolerance: the error of `spins`. Purities this close are a tie.
    """
    size = spins.shape[-1]
    operators = _principal(spins.reshape(-1, size, size) / np.sqrt(len(spins)), tolerance)
    if size == 1 or not len(operators):
        return Purest(np.eye(size)[0], np.eye(size) / size)
    starts = np.random.default_rng(0).normal(size=(24 * size, size, 2)).view(complex)[..., 0]
    states, purities = _ascend(operators, starts)
    best = states[purities > purities.max() - tolerance]
    densities = (best[:, :, None] * best[:, None, :].conj()).reshape(len(best), -1)
    orbits = densities @ _orbit_average(operators, tolerance).T
    mixtures = []
    while len(orbits):
        alike = np.linalg.norm(orbits - orbits[0], axis=1) < 0.02
        if alike.sum() == 1:  # a maximum that only one start found hints at others that none did
            return None
        mixtures.append(np.median(orbits[alike].view(float), axis=0).view(complex))
        orbits = orbits[~alike]
    mixture = np.mean(mixtures, axis=0).reshape(size, size)
    return Purest(states[purities.argmax()], mixture / np.trace(mixture))


def purest_weight(first: Array, second: Array, transverse: Array) -> Array:
    """The rule in closed form for two states of opposite parity: the first one's share.

    `first` and `second` are their magnetisations, and `transverse` is the squared size of the spin
    that an equal superposition has in the plane.
    """
    step = first - second
    curvature = 4 * transverse - step**2
    tolerance = jnp.finfo(step.dtype).eps ** 0.5
    peaked = curvature > tolerance
    summit = (second * step + 2 * transverse) / jnp.where(peaked, curvature, 1)
    lead = first**2 - second**2
    end = jnp.where(abs(lead) < tolerance, 0.5, lead > 0)
    return jnp.where(peaked, jnp.clip(summit, 0, 1), end)


def _principal(operators: np.ndarray, tolerance: float) -> np.ndarray:
    """The fewest Hermitian matrices whose squared expectations have the same sum."""
    size = operators.shape[-1]
    flat = np.ascontiguousarray(operators, complex).reshape(len(operators), -1).view(float)
    _, values, vectors = svd(flat, full_matrices=False)
    kept = np.ascontiguousarray((values[:, None] * vectors)[values**2 > tolerance / 100])
    return kept.view(complex).reshape(-1, size, size)


def _ascend(operators: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Local maxima of the purity. Each step takes the state most aligned with the present spins."""
    size = operators.shape[-1]
    flat = operators.reshape(len(operators), -1)

    def spins_of(states: np.ndarray) -> np.ndarray:
        outer = states.conj()[:, :, None] * states[:, None, :]
        return (outer.reshape(len(states), -1) @ flat.T).real

    def step(spins: np.ndarray) -> np.ndarray:
        return np.linalg.eigh((spins @ flat).reshape(-1, size, size))[1][..., -1]

    states = states / np.linalg.norm(states, axis=1, keepdims=True)
    moving = np.arange(len(states))
    for _ in range(_MAX_STEPS):
        start = spins_of(states[moving])
        once = spins_of(step(start))
        plain = step(once)
        twice = spins_of(plain)
        # Plain steps crawl on a nearly flat ridge, so extrapolate them as a geometric series.
        move, bend = once - start, twice - 2 * once + start
        speed = np.linalg.norm(move, axis=1, keepdims=True)
        length = np.clip(speed / (np.linalg.norm(bend, axis=1, keepdims=True) + 1e-15), 1, 1e6)
        leap = step(start + 2 * length * move + length**2 * bend)
        better = (spins_of(leap) ** 2).sum(axis=1) >= (twice**2).sum(axis=1) - 1e-15
        states[moving] = np.where(better[:, None], leap, plain)
        moving = moving[speed[:, 0] > 1e-14]
        if not len(moving):
            break
    # A maximum at a state of the basis, such as a polarised one, can be too flat to climb fully.
    nearest = np.eye(size)[abs(states).argmax(axis=1)]
    purities, there = ((spins_of(each) ** 2).sum(axis=1) for each in (states, nearest))
    snaps = (abs(states).max(axis=1) > 1 - 1e-5) & (there > purities - 1e-14)
    return np.where(snaps[:, None], nearest, states), purities


def _orbit_average(operators: np.ndarray, tolerance: float) -> np.ndarray:
    """The projector that averages a flattened density matrix over all turns that keep the purity.

    The purity is ⟨ψψ|T|ψψ⟩, so their generators K are the solutions of [K⊗1 + 1⊗K, T] = 0.
    """
    size = operators.shape[-1]
    identity = np.eye(size)
    form = np.einsum("nac,nbd->abcd", operators, operators)
    form = (form + form.swapaxes(2, 3)) / 2

    def contract(subscripts: str, *arrays: np.ndarray) -> np.ndarray:
        return np.einsum(subscripts, *arrays, optimize=True)

    # The squared norm of the commutator, as a quadratic form in K[p, q]* K[r, s]
    square = contract("abxy,xycd->abcd", form, form)
    traced = np.einsum("abcb->ac", square)
    gram = contract("pr,sq->pqrs", identity, traced) + contract("qs,pr->pqrs", identity, traced)
    gram += 2 * np.einsum("psqr->pqrs", square) - 4 * contract("pxry,syqx->pqrs", form, form)
    # The identity turns nothing, and rounding would mix it with a turn that nearly keeps T.
    gram += np.abs(gram).max() / size * np.multiply.outer(identity, identity)
    values, vectors = np.linalg.eigh(gram.reshape(size**2, -1))
    generators = vectors.T[values < tolerance**2 + 1e-13 * values[-1]].reshape(-1, size, size)

    # The average projects onto the matrices that commute with every generator and its adjoint.
    generators = np.concatenate([generators, generators.conj().swapaxes(1, 2)]) / np.sqrt(2)
    adjoints = generators.conj().swapaxes(1, 2)
    squares = contract("nab,nbc->ac", adjoints, generators)
    cross = contract("nac,ndb->abcd", adjoints, generators).reshape(size**2, -1)
    values, vectors = np.linalg.eigh(
        np.kron(squares, identity) + np.kron(identity, squares.T) - 2 * cross
    )
    fixed = vectors[:, values < 1e-6]
    return fixed @ fixed.conj().T
