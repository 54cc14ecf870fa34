"""The symmetries that a chain's strings show, and the sectors that can hold its ground state."""

from itertools import product
from typing import NamedTuple

import numpy as np

from spinfs.backends.exact.sectors import Sector, all_sectors

# The spin rotation that turns X into Y, Y into Z and Z into X
_CYCLE = np.array([[1 - 1j, -1 - 1j], [1 - 1j, 1 + 1j]]) / 2


class Frame(NamedTuple):
    """The chain with its axes renamed, so that a conserved parity is along Z."""

    strings: tuple[str, ...]
    turn_back: np.ndarray  # the 2×2 matrix that takes a state to the user's axes

    @property
    def has_parity(self) -> bool:
        return not any((string.count("X") + string.count("Y")) % 2 for string in self.strings)

    @property
    def is_real(self) -> bool:
        return not any(string.count("Y") % 2 for string in self.strings)

    def sectors(self, sites: int, periodic: bool) -> list[Sector]:
        """All sectors but those that are the complex conjugate of an earlier one."""
        mirror = all(string == string[::-1] for string in self.strings)
        sectors = all_sectors(sites, periodic, self.has_parity, mirror)
        return [s for s in sectors if not (self.is_real and 2 * s.momentum > sites)]

    def has_conjugate(self, sector: Sector) -> bool:
        return self.is_real and not sector.is_real


def best_frame(strings: tuple[str, ...]) -> Frame:
    frames = []
    for turns, axes in enumerate(("XYZ", "YZX", "ZXY")):
        renamed = tuple(string.translate(str.maketrans(axes, "XYZ")) for string in strings)
        frames.append(Frame(renamed, np.linalg.matrix_power(_CYCLE, turns)))
    return max(frames, key=lambda frame: (frame.has_parity, frame.is_real))


def possible_sectors(frame: Frame, couplings: np.ndarray, sectors: list[Sector]) -> np.ndarray:
    """Which sectors (columns) can hold a ground state of each member (rows).

    If rotations about Z make every hop and flip lower the energy, and neighbours do hop or single
    spins flip, then by the Perron–Frobenius theorem all ground states are combinations of positive
    vectors with the lattice's symmetry. Otherwise no sector is ruled out.
    """
    possible = np.ones((len(couplings), len(sectors)), bool)
    given = dict(zip(frame.strings, couplings.T, strict=True))
    quantum = {string.replace("Y", "X") for string in given if set(string) - set("IZ")}
    simple = all(s.count("X") <= 2 and "Z" not in s for s in quantum)
    if not (simple and frame.is_real):
        return possible
    zero, sites, periodic = np.zeros(len(couplings)), sectors[0].sites, sectors[0].periodic
    # Turning every second spin must not break the lattice's symmetry by more than a sign.
    can_stagger = frame.has_parity and not (periodic and sites % 2)
    for stagger, pairing in product((1, -1) if can_stagger else (1,), (1, -1)):
        field = given.get("X", zero)
        positive = (field == 0) | (pairing == 1)
        connected = abs(field) > 1e-3
        for string in quantum - {"X"}:
            xx, yy = given.get(string, zero), given.get(string.replace("X", "Y"), zero)
            sign = stagger ** (len(string) - 1)
            positive &= (sign * (xx + yy) <= 0) & (pairing * sign * (xx - yy) <= 0)
            connected |= (string == "XX") & (abs(xx + yy) > 1e-3)
        possible[positive & connected] = [_is_positive(s, stagger == -1) for s in sectors]
    return possible


def _is_positive(sector: Sector, staggered: bool) -> bool:
    """Whether the sector holds vectors that are positive, up to a sign on every second spin."""
    alternates = staggered and sector.parity == 1
    if sector.periodic:
        return sector.momentum == alternates * sector.sites // 2 and sector.reflection >= 0
    return sector.reflection != (1 if alternates and sector.sites % 2 == 0 else -1)
