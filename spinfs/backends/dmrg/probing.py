"""Further searches, for ground states that the first one cannot see.

A search finds one state and its images under uniform symmetries. Edge modes, decoupled sublattices
and classical frustration give more, and competing terms can leave it in a local minimum.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from spinfs.backends.dmrg import mps
from spinfs.backends.dmrg.ground_space import outside
from spinfs.backends.dmrg.problem import Problem
from spinfs.backends.dmrg.search import Limits, Outcome, Steps, search
from spinfs.backends.dmrg.symmetries import pauli_symmetries, spin_matrix

MAX_GROUND_STATES = 8
# Spins are turned by about this angle: far enough to leave the state, too little to make domains.
_KICK = 0.5
# With this much weight outside the known states, a state is another one, or may hold another one.
_NEW_WEIGHT, _SUSPECT_WEIGHT = 1e-3, 1e-8
# Below this quantum share, the gaps may be only as large as the share.
_NEARLY_CLASSICAL = 0.05
# Searches that end this close together, yet apart, show a mode too slow for sweeps to relax.
_SOFT_GAP = 1e-4


def search_and_probe(problem: Problem, limits: Limits) -> Steps:
    """Search, then start again from elsewhere until that leads to nothing new.

    An outcome with an energy but no states has too many ground states.
    """
    noticeable = 2 * limits.tolerance
    if 0 < problem.quantum_share < _NEARLY_CLASSICAL:
        finer = max(limits.tolerance * problem.quantum_share, 4 * limits.degenerate)
        limits = replace(limits, tolerance=min(finer, limits.tolerance))
    best = yield from search(problem, limits, problem.start)
    if not best.ground_space or not _needs_probes(problem, best, limits):
        return best
    rng = np.random.default_rng(0)
    flips = _flips(problem) or []
    states = _closure([], best.ground_space, flips)
    for attempt in range(3 * MAX_GROUND_STATES):
        if len(states) > MAX_GROUND_STATES and not _is_ferromagnet(problem, best, limits):
            break
        # The first attempt forgets the state altogether, in case another phase lies lower.
        start = _kick(states[-1], _KICK, rng) if attempt else _kick(problem.start, np.pi, rng)
        found = yield from _search_beyond(problem, limits, start, states, best.energy)
        if found.ground_space and noticeable < abs(found.energy - best.energy) < _SOFT_GAP:
            return Outcome([], stalled=True)
        if found.ground_space and found.energy < best.energy - limits.tolerance:
            best, states = found, _closure([], found.ground_space, flips)
            continue
        if np.isnan(found.energy):
            return found
        known = len(states)
        if found.energy < best.energy + limits.tolerance and not _is_ferromagnet(
            problem, best, limits
        ):
            states = _closure(states, found.ground_space, flips)
        if attempt and len(states) == known:
            return Outcome(states, best.energy)
    return Outcome([], best.energy)


def _search_beyond(
    problem: Problem, limits: Limits, start: np.ndarray, states: list[np.ndarray], energy: float
) -> Steps:
    """A search for a state as low as the known ones, but outside their span."""
    found = yield from search(problem, limits, start, energy + _SOFT_GAP)
    if not (found.ground_space and abs(found.energy - energy) < limits.tolerance):
        return found
    weight, amplitudes = outside(found.ground_space[0], states)
    if weight < _SUSPECT_WEIGHT:
        return found
    # Relaxing the new part by itself tells another ground state from a mere error.
    new_part = mps.combine([found.ground_space[0], *states], np.append(1, -amplitudes))
    return (yield from search(problem, limits, new_part, energy + _SOFT_GAP))


def _needs_probes(problem: Problem, best: Outcome, limits: Limits) -> bool:
    """A chain of neighbours with plain order and some entanglement has no hidden ground states."""
    competing = any(len(string) > 2 for string in problem.present)
    flips = _flips(problem)
    hidden = flips is None or len(flips) > 2  # Uniform flips have two generators at most.
    soft = problem.has_defect or problem.quantum_share < _NEARLY_CLASSICAL
    return competing or hidden or soft or _is_classical(problem, best, limits)


def _flips(problem: Problem) -> list[np.ndarray] | None:
    return pauli_symmetries(problem.present, len(problem.start), MAX_GROUND_STATES)


def _is_classical(problem: Problem, best: Outcome, limits: Limits) -> bool:
    return best.energy > problem.classical_energy - limits.tolerance


def _is_ferromagnet(problem: Problem, best: Outcome, limits: Limits) -> bool:
    """If it is isotropic too, its purest states are the rotations of one, which are averaged."""
    isotropic = bool(problem.present) and len(problem.rotations) > 3
    return isotropic and _is_classical(problem, best, limits)


def _closure(
    known: list[np.ndarray], found: list[np.ndarray], flips: list[np.ndarray]
) -> list[np.ndarray]:
    """`known`, with whatever is new among `found` and its images under `flips`."""
    states, waiting = list(known), list(found)
    while waiting and len(states) <= MAX_GROUND_STATES:
        state = waiting.pop(0)
        if not states or outside(state, states)[0] > _NEW_WEIGHT:
            states.append(state)
            waiting += [mps.rotate(state, flip) for flip in flips]
    return states


def _kick(state: np.ndarray, angle: float, rng: np.random.Generator) -> np.ndarray:
    real = np.isrealobj(state)
    angles = angle * rng.normal(size=(len(state), 3)) * ([0, 1, 0] if real else 0.7)
    spins = spin_matrix(Rotation.from_rotvec(angles))
    return mps.rotate(state, spins.real if real else spins)
