"""The way from one chain's classical start to its checked ground state.

`search` is a generator: it yields the runs that it wants and is sent their fits. So the same
decisions serve the JAX kernel, which batches the runs of many chains, and quimb.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spinfs.backends.dmrg import mps
from spinfs.backends.dmrg.images import Image, distinct_images, image
from spinfs.backends.dmrg.problem import Problem
from spinfs.backends.dmrg.sweep import Fit
from spinfs.backends.dmrg.symmetries import PARITY

# Total bond dimensions. Each is compiled once, so there are few.
BONDS = (8, 16, 32, 64, 80, 128, 192, 256, 384, 512, 768, 1024)
MAX_BOND = 256
_MAX_RUNS = 12
# Up to here sweeps are so cheap that they aim well below the tolerance.
_CHEAP_BOND, _CHEAP_GAIN = 16, 100
# Doubling the cheapest bond dimension seldom gains more than this.
_DOUBLING_GAIN = 1e4


@dataclass(frozen=True)
class Limits:
    tolerance: float  # on the total energy, in the problem's units
    degenerate: float  # levels closer than this count as one
    max_bond: int


class Run(NamedTuple):
    problem: Problem
    state: np.ndarray  # (sites, blocks, χ, 2, χ), with χ at most bond / blocks
    bond: int
    goal: float
    rival: float = np.inf


class Outcome(NamedTuple):
    ground_space: list[np.ndarray]  # normalised states that span it; none after a failure
    energy: float = np.nan
    stalled: bool = False  # a failure that was not for want of a larger bond dimension


Steps = Generator[list[Run], list[Fit], Outcome]


def search(problem: Problem, limits: Limits, state: np.ndarray, rival: float = np.inf) -> Steps:
    """Descend from `state`. A search that clearly stays above `rival` ends with no states."""
    bond = _next_bond(problem, limits, 0)
    assert bond is not None
    state = mps.truncate(state, bond)
    truncations: dict[int, float] = {}
    for _ in range(_MAX_RUNS):
        goal = _goal(limits, bond)
        (fit,) = yield [Run(problem, state[:, None], bond, goal, rival)]
        if fit.loses_to(rival):
            return Outcome([], fit.energy)
        state = fit.state[:, 0]
        larger = _next_bond(problem, limits, bond)
        # The first run sets the pattern of order, and is taken only if it is close to exact.
        first = bond == BONDS[0] and larger is not None
        converged = fit.error < (goal if first else limits.tolerance)
        if first and not converged and fit.error < _DOUBLING_GAIN * limits.tolerance:
            bond = larger or bond
            continue
        images = distinct_images(problem, state, fit.energy)
        tunnelling = [found for found in images if _tunnels(found, limits)]
        if converged and not tunnelling:
            return Outcome(_ground_space(state, images, limits), fit.energy)
        if converged and len(images) == 1 and _barely_tunnels(images[0], limits):
            cat = mps.combine([state, images[0].state], images[0].weights)
            return Outcome([cat], fit.energy - images[0].gain)
        if problem.has_parity and _parity_helps(problem, state, fit, images, limits):
            return (yield from _search_sectors(problem, limits, state, max(2 * bond, 32), fit))
        truncations[bond] = fit.truncation
        if not converged and fit.truncation > truncations.get(bond // 4, np.inf) / 2:
            break  # The size is not what holds it back.
        if tunnelling:
            best = max(tunnelling, key=lambda found: found.gain)
            state = mps.combine([state, best.state], best.weights)
        if tunnelling or fit.truncation > goal / 2:
            grown = _next_bond(problem, limits, max(bond, state.shape[1] - 1))
            if grown is None and not tunnelling and fit.truncation > limits.tolerance:
                return Outcome([])
            bond = grown or bond
            state = mps.truncate(state, bond)
    return Outcome([], stalled=True)


def _search_sectors(
    problem: Problem, limits: Limits, state: np.ndarray, bond: int, best: Fit
) -> Steps:
    """Solve both parities, each until it is converged or clearly the higher one."""
    bond = _next_bond(problem, limits, bond - 1) or min(bond, limits.max_bond)
    # The nudge gives a state of definite parity a part in the other sector.
    angles = 1e-4 * np.random.default_rng(0).normal(size=(len(state), 1, 1))
    state = mps.rotate(state, np.eye(2) + angles * np.array([[0, -1], [1, 0]]))
    state = mps.truncate(state, bond // 2)
    sectors = [(Fit(mps.project(state, parity), np.inf, np.inf, np.inf), bond) for parity in (0, 1)]
    lowest = best.energy
    for _ in range(_MAX_RUNS):
        finished = [(fit, bond) for fit, bond in sectors if fit.error < limits.tolerance]
        waiting = [(fit, bond) for fit, bond in sectors if not fit.error < limits.tolerance]
        fits = yield [
            Run(problem, fit.state, bond, _goal(limits, bond // 2), lowest) for fit, bond in waiting
        ]
        lowest = min(lowest, *(fit.energy for fit in fits))
        sectors = [(fit, bond) for fit, bond in finished if not fit.loses_to(lowest)]
        for fit, (_, bond) in zip(fits, waiting, strict=True):
            if fit.loses_to(lowest + limits.tolerance):
                continue
            if fit.error >= limits.tolerance and fit.truncation > limits.tolerance / 2:
                grown = _next_bond(problem, limits, bond)
                if grown is None and fit.truncation > limits.tolerance:
                    return Outcome([])
                bond = grown or bond
            sectors.append((fit, bond))
        if all(fit.error < limits.tolerance for fit, _ in sectors):
            return _compare_sectors(problem, limits, [fit for fit, _ in sectors], lowest)
    return Outcome([], stalled=True)


def _compare_sectors(problem: Problem, limits: Limits, fits: list[Fit], lowest: float) -> Outcome:
    energy = min((fit.energy for fit in fits), default=np.inf)
    if energy > lowest + limits.tolerance:
        return Outcome([], stalled=True)
    states = [mps.join_blocks(f.state) for f in fits if f.energy - energy < limits.degenerate]
    images = distinct_images(problem, states[0], energy)
    if any(found.gain > limits.tolerance for found in images):
        return Outcome([], stalled=True)
    return Outcome(_ground_space(states[0], images, limits) + states[1:], energy)


def _parity_helps(
    problem: Problem, state: np.ndarray, fit: Fit, images: list[Image], limits: Limits
) -> bool:
    """Not if parity is broken for good, nor while some other symmetry is the broken one."""
    found = image(problem, state, fit.energy, PARITY)
    if found is None:
        return all(other.overlap > 0.5 for other in images)
    return _tunnels(found, limits) or found.overlap > 1e-3


def _tunnels(found: Image, limits: Limits) -> bool:
    # Between nearly equal states the gain is only that of a further sweep.
    return found.gain > (limits.degenerate / 2 if found.overlap < 0.99 else limits.tolerance)


def _barely_tunnels(found: Image, limits: Limits) -> bool:
    """The sum of the state and its image is then as good as a search in its sector would be."""
    return found.gain < limits.tolerance / 10 and found.overlap < 1e-6


def _ground_space(state: np.ndarray, images: list[Image], limits: Limits) -> list[np.ndarray]:
    return [state, *(found.state for found in images if found.splitting < limits.degenerate)]


def _goal(limits: Limits, bond: int) -> float:
    return limits.tolerance / (_CHEAP_GAIN if bond <= _CHEAP_BOND else 1)


def _next_bond(problem: Problem, limits: Limits, bond: int) -> int | None:
    """None if the limit is reached, or if `bond` already holds every state of the chain."""
    if bond >= min(limits.max_bond, 2 ** (len(problem.start) // 2)):
        return None
    return min(next((size for size in BONDS if size > bond), 2 * bond), limits.max_bond)
