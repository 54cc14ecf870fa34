"""What is measured in the states that a search found, by the rule of `spinfs.degeneracy`."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from rmatrix_jax._common.precision import by_precision
from spinfs.backends.contract import Request
from spinfs.backends.dmrg import mps
from spinfs.backends.dmrg.problem import Problem
from spinfs.backends.dmrg.symmetries import SPIN
from spinfs.degeneracy import purest

# A state with less weight than this outside the others' span adds only its errors to it.
_DEPENDENT = 1e-5

Mixture = list[tuple[float, np.ndarray]]


class Measured(NamedTuple):
    pairs: np.ndarray
    entropies: np.ndarray
    state: Any  # None unless it is wanted


def measure(problem: Problem, states: list[np.ndarray], request: Request) -> Measured | None:
    """The results in the user's axes, or None if the purest states cannot be told."""
    if not states:
        return None
    chosen = _choose(states if request.pairs or request.cuts or request.keep_state else states[:1])
    if chosen is None:
        return None
    state, mixture = chosen
    pairs = _symmetric_pairs(problem, mixture, request.pairs)
    # A continuous symmetry has more images than a search can hold.
    turns = [np.kron(*[problem.turn_back @ spin] * 2) for spin in problem.rotations]
    pairs = np.mean([turn @ pairs @ turn.conj().T for turn in turns], axis=0)
    entropies = mps.measure(state, (), request.cuts)[1]
    kept = mps.rotate(state, problem.turn_back) if request.keep_state else None
    return Measured(pairs, entropies, kept)


def outside(state: np.ndarray, states: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """A unit state's weight outside the span of `states`, and the amplitudes of its part inside."""
    gram = np.array([[mps.overlap(bra, ket) for ket in states] for bra in states])
    overlaps = np.array([mps.overlap(bra, state) for bra in states])
    amplitudes = np.linalg.pinv(gram, _DEPENDENT, hermitian=True) @ overlaps
    return 1 - np.vdot(overlaps, amplitudes).real, amplitudes


def _symmetric_pairs(
    problem: Problem, mixture: Mixture, pairs: tuple[tuple[int, int], ...]
) -> np.ndarray:
    """The pairs' matrices, averaged over the exact sign changes.

    That also removes a slight breaking of symmetry, which costs too little energy to be seen.
    """
    last = len(problem.start) - 1
    mirrored = [(last - j, last - i) for i, j in pairs]
    needed = {pair: n for n, pair in enumerate(dict.fromkeys([*pairs, *mirrored]))}
    found = np.sum([w * mps.measure(state, list(needed), ())[0] for w, state in mixture], axis=0)
    plain, swap = found[[needed[pair] for pair in pairs]], [0, 2, 1, 3]
    reflected = found[[needed[pair] for pair in mirrored]][:, swap][:, :, swap]
    images = [plain]
    for symmetry in problem.symmetries.values():
        if symmetry.exact:
            source, turn = reflected if symmetry.mirrors else plain, np.kron(*[symmetry.spin] * 2)
            images.append(turn @ (source.conj() if symmetry.conjugates else source) @ turn.conj().T)
    return np.mean(images, axis=0)


def _choose(states: list[np.ndarray]) -> tuple[np.ndarray, Mixture] | None:
    """One purest state, and the mixture of them all as weights and states."""
    if len(states) == 1:
        return states[0], [(1.0, states[0])]
    size, tolerance = len(states), by_precision(1e-6, 1e-3)
    matrices = np.zeros((size, size, len(states[0]), 2, 2), complex)
    for a, b in combinations_with_replacement(range(size), 2):
        matrices[a, b] = mps.site_matrices(states[a], states[b])
        matrices[b, a] = matrices[a, b].conj().swapaxes(1, 2)
    purities = (np.abs(matrices) ** 2).sum(axis=(3, 4)).mean(axis=2)
    if np.abs(purities - purities[0, 0] * np.eye(size)).max() < tolerance**2:
        # No one spin connects the states, so a superposition is never purer than they are.
        return states[0], [(1 / size, state) for state in states]

    values, vectors = np.linalg.eigh(np.trace(matrices[:, :, 0], axis1=2, axis2=3))
    basis = vectors[:, values > _DEPENDENT] / np.sqrt(values[values > _DEPENDENT])
    spins = basis.conj().T @ np.einsum("abnst,kts->nkab", matrices, SPIN) @ basis
    found = purest(spins, tolerance)
    if found is None:
        return None
    weights, members = np.linalg.eigh(found.mixture)
    mixture = [
        (weight, mps.combine(states, np.real_if_close(basis @ member)))
        for weight, member in zip(weights, members.T, strict=True)
    ]
    return mps.combine(states, basis @ found.state), mixture
