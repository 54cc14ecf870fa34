"""From sorted points to families: members, order, orbits, confirmation by `solve`, and names."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..solver.solve import solve
from ..symbolic.classify import classify
from .component import ON_FAMILY, Component
from .descent import RESIDUAL
from .family import Family
from .images import Images
from .sorting import NEAR_FAMILY, Sorter

# Every family gets this many general members, however few starts ended on it.
_DRAWN = 32
_SOLVE_ATTEMPTS = 4
_BLOCK = 4096


def assemble(
    sorter: Sorter, batches: Sequence[np.ndarray], rng: np.random.Generator, progress: bool | None
) -> tuple[np.ndarray, tuple[Family, ...], tuple[Family, ...], np.ndarray]:
    """All the Hamiltonians, the confirmed families, the others, and the unplaced points."""
    variety = sorter.variety
    orbits = _orbits(sorter.components, sorter.images)
    keys = [(-each.dimension, each.ideal.sort_key) for each in sorter.components]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    numbers = {orbit: number for number, orbit in enumerate(dict.fromkeys(orbits[order]))}
    order.sort(key=lambda index: numbers[orbits[index]])
    components = [sorter.components[index] for index in order]
    members, special = _members(components, np.concatenate(batches), rng)
    families = [
        Family(sorter.components[index], each, sorter.hits[index], numbers[orbits[index]])
        for index, each in zip(order, members, strict=True)
    ]
    families = _confirmed(families, progress)
    if variety.ansatz.d == 2:
        families = [
            dataclasses.replace(each, name=classify(each.hamiltonians[0]).name) for each in families
        ]
    unplaced = variety.ansatz.hamiltonian(variety.couplings(sorter.unplaced, rng)) + 0j
    return (
        np.concatenate([unplaced[:0], *(each.hamiltonians for each in families), *special]),
        tuple(each for each in families if each.confirmed),
        tuple(each for each in families if not each.confirmed),
        unplaced,
    )


def _orbits(components: Sequence[Component], images: Images) -> np.ndarray:
    """A label for each component, shared by those that are images of each other."""
    if not components:
        return np.zeros(0, int)
    moved = [images(component.points[0]) for component in components]
    sources = np.repeat(np.arange(len(components)), [len(each) for each in moved])
    points = np.concatenate(moved)
    dimensions = np.array([component.dimension for component in components])
    linked = np.zeros((len(components),) * 2, bool)
    for index, component in enumerate(components):
        held = component.misfit(points) < 100 * ON_FAMILY
        linked[index, sources[held & (dimensions[sources] == component.dimension)]] = True
    return connected_components(linked, directed=False)[1]


def _members(
    components: Sequence[Component], points: np.ndarray, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each component's Hamiltonians, drawn ones first, and those that lie on or near several."""
    members = [[each.hamiltonians(each.draw(_DRAWN, rng), rng)] for each in components]
    special = []
    for block in np.array_split(points, 1 + len(points) // _BLOCK) if components else ():
        misfits = np.array([component.misfit(block) for component in components])
        alone = (misfits < NEAR_FAMILY).sum(axis=0) == 1
        closest = misfits.argmin(axis=0)
        for index in np.unique(closest):
            chosen = closest == index
            H = components[index].hamiltonians(block[chosen], rng)
            accurate = components[index].variety.residuals(H) < 5 * RESIDUAL
            members[index].append(H[accurate & alone[chosen]])
            special.append(H[accurate & ~alone[chosen]])
    return [np.concatenate(each) for each in members], special


def _confirmed(families: list[Family], progress: bool | None) -> list[Family]:
    """The families with a member that `solve` solves, where there is one, put first."""
    families = families.copy()
    for attempt in range(_SOLVE_ATTEMPTS):
        waiting = [index for index, family in enumerate(families) if not family.confirmed]
        if not waiting:
            break
        tried = np.stack([families[index].hamiltonians[attempt] for index in waiting])
        solution = solve(tried, progress=progress)
        for index, solved, error in zip(waiting, solution.solved, solution.error, strict=True):
            if solved:
                members = families[index].hamiltonians
                members[[0, attempt]] = members[[attempt, 0]]
                families[index] = dataclasses.replace(families[index], error=float(error))
    return families
