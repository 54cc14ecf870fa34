"""Bases of definite parity, momentum and reflection.

A configuration is an integer whose highest bit is site 0, and whose set bits are spins with Z = −1.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np


class Sector(NamedTuple):
    sites: int
    periodic: bool
    parity: int | None  # of the number of down spins; None where it is not conserved
    momentum: int  # in units of 2π / sites; 0 on an open chain
    reflection: int  # ±1, or 0 where it is not used

    @property
    def is_real(self) -> bool:
        return 2 * self.momentum % self.sites == 0


class Orbits(NamedTuple):
    """The configurations, grouped by the lattice symmetries."""

    representatives: np.ndarray  # the least configuration of each orbit
    stabilisers: np.ndarray  # (orbits, symmetries): which symmetries leave that one alone
    orbit: np.ndarray  # of every configuration
    symmetry: np.ndarray  # the one that takes every configuration to its representative


class Basis:
    """One state for each orbit that the sector admits."""

    def __init__(self, sector: Sector) -> None:
        self.orbits = _orbits(sector.sites, sector.periodic, sector.reflection != 0)
        shifts = np.arange(sector.sites if sector.periodic else 1)
        phases = np.exp(-2j * np.pi * sector.momentum * shifts / sector.sites)
        phases = phases.real.round() if sector.is_real else phases
        self.phases = np.kron([1, sector.reflection] if sector.reflection else [1], phases)
        allowed = ~self.orbits.stabilisers[:, abs(self.phases - 1) > 1e-9].any(axis=1)
        if sector.parity is not None:
            allowed &= np.bitwise_count(self.orbits.representatives) % 2 == sector.parity
        self.configurations = self.orbits.representatives[allowed]
        self.size = len(self.configurations)
        self.positions = np.where(allowed, np.cumsum(allowed) - 1, 0).astype(np.int32)
        self.norms = allowed * np.sqrt(self.orbits.stabilisers.sum(axis=1) / len(self.phases))

    def locate(self, configurations: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The basis state that holds each configuration, and its amplitude there, or zero."""
        orbit = self.orbits.orbit[configurations]
        amplitudes = self.norms[orbit] * self.phases[self.orbits.symmetry[configurations]]
        return self.positions[orbit], amplitudes


def all_sectors(sites: int, periodic: bool, parity: bool, mirror: bool) -> Iterator[Sector]:
    """Every sector, for a chain that may conserve `parity` and have a `mirror` symmetry."""
    for momentum in range(sites if periodic else 1):
        for down in (0, 1) if parity else (None,):
            sector = Sector(sites, periodic, down, momentum, 0)
            for reflection in (1, -1) if mirror and sector.is_real else (0,):
                yield sector._replace(reflection=reflection)


@lru_cache(maxsize=4)
def _orbits(sites: int, periodic: bool, mirror: bool) -> Orbits:
    every = np.arange(2**sites, dtype=np.int32)
    least, symmetry = every.copy(), np.zeros(len(every), np.int8)
    for index, image in enumerate(_images(every, sites, periodic, mirror)):
        np.putmask(symmetry, image < least, index)
        np.minimum(least, image, out=least)
    first = least == every
    representatives = every[first]
    fixed = [
        image == representatives for image in _images(representatives, sites, periodic, mirror)
    ]
    orbit = (np.cumsum(first, dtype=np.int32) - 1)[least]
    return Orbits(representatives, np.stack(fixed, axis=1), orbit, symmetry)


def _images(states: np.ndarray, sites: int, periodic: bool, mirror: bool) -> Iterator[np.ndarray]:
    """All shifts of the configurations, and then of their mirror images."""
    originals = [states]
    if mirror:
        # A ring is mirrored about site 0, which keeps its two sublattices apart.
        targets = (sites - (2 if periodic else 1) - np.arange(sites)) % sites
        moved = ((states >> bit & 1) << int(target) for bit, target in enumerate(targets))
        originals.append(sum(moved, np.zeros_like(states)))
    for image in originals:
        for _ in range(sites if periodic else 1):
            yield image
            image = image >> 1 | (image & 1) << (sites - 1)
