"""The symmetries of an open chain, as maps of matrix product states."""

from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rmatrix_jax._common.paulis import PAULIS
from spinfs.backends.dmrg import mps

# A symmetry that is broken only this weakly can still let the state tunnel.
_NEARLY = 1e-3
_EXACT = 1e-13
_TIME_REVERSAL = np.array([[0.0, 1.0], [-1.0, 0.0]])
SPIN = np.stack([PAULIS[letter] for letter in "XYZ"])

Strings = tuple[str, ...]


class Symmetry(NamedTuple):
    spin: np.ndarray  # applied to each spin after any conjugation
    conjugates: bool
    mirrors: bool
    exact: bool

    def __call__(self, state: np.ndarray) -> np.ndarray:
        state = mps.mirror(state) if self.mirrors else state
        return mps.rotate(state.conj() if self.conjugates else state, self.spin)


PARITY = Symmetry(np.diag([1.0, -1.0]), conjugates=False, mirrors=False, exact=True)


def spin_matrix(rotation: Rotation) -> np.ndarray:
    """The 2×2 matrices that rotate a spin's Bloch vector."""
    quaternion = rotation.as_quat()
    return np.tensordot(quaternion, np.concatenate([-1j * SPIN, np.eye(2)[None]]), 1)


def sign_changes(strings: Strings, couplings: np.ndarray, real: bool) -> dict[int, Symmetry]:
    """The sign changes of the principal axes that keep H, with or without a reflection.

    The keys are such that a product's is the xor of its factors'.
    """
    axes, probes = _principal_axes(strings, couplings), _probes(strings)
    signs = np.array(list(product([1, -1], repeat=3)))
    turned = probes @ (axes * signs[:, None] @ axes.T)[:, None]
    backwards = tuple(string[::-1] for string in strings)
    energies = np.concatenate(
        [_classical_energies(s, couplings, turned) for s in (strings, backwards)]
    )
    violations = np.abs(energies - energies[0]).max(axis=1)
    half_turns, group = np.tensordot(axes.T, SPIN, 1), {}
    for code in np.flatnonzero(violations <= _NEARLY)[1:].tolist():
        mirrors, flips = code >= 8, signs[code % 8]
        conjugates = flips.prod() < 0
        # Conjugation leaves a real state alone, so those symmetries only repeat the others.
        if real and conjugates:
            continue
        # Time reversal flips all three axes, and a half turn two.
        kept = flips == flips.prod()
        spin = np.eye(2) if kept.all() else half_turns[kept.argmax()]
        spin = spin @ _TIME_REVERSAL if conjugates else spin
        spin = max(spin.real, spin.imag, key=np.linalg.norm) if real else spin
        if np.linalg.norm(spin) ** 2 > 2 - _EXACT:
            group[code] = Symmetry(spin, conjugates, mirrors, violations[code] < _EXACT)
    return group


def free_rotations(strings: Strings, couplings: np.ndarray) -> list[np.ndarray]:
    """Spin matrices whose mean, on a pair, is that over all continuous rotations that keep H."""
    probes = _probes(strings)
    # A step along the imaginary axis gives the derivative free of rounding.
    turned = probes + 1e-20j * np.cross(np.eye(3)[:, None, None], probes)
    torques = 1e20 * _classical_energies(strings, couplings, turned).imag
    axes, sizes, _ = np.linalg.svd(torques)
    if sizes[-1] > _EXACT:
        return [np.eye(2)]
    if sizes[0] < _EXACT:
        return list(spin_matrix(Rotation.create_group("T")))
    return [spin_matrix(Rotation.from_rotvec(2 * np.pi / 3 * n * axes[:, -1])) for n in range(3)]


@lru_cache(maxsize=16)
def pauli_symmetries(strings: Strings, sites: int, most: int) -> list[np.ndarray] | None:
    """Generators (sites, 2, 2) of the Pauli strings that commute with every term.

    They include flips of one sublattice and edge modes. None stands for more than `most`.
    """
    # Bits 2i and 2i + 1 stand for X and Z on site i. A term's mask has those that anticommute.
    commuting: list[int] = []
    for last in range(sites):
        commuting += [1 << 2 * last, 2 << 2 * last]
        for string in (string for string in strings if len(string) <= last + 1):
            placed = enumerate(string, last + 1 - len(string))
            mask = sum("IZXY".index(letter) << 2 * site for site, letter in placed)
            odd = [bits for bits in commuting if (bits & mask).bit_count() % 2]
            commuting = [bits for bits in commuting if bits not in odd]
            commuting += [bits ^ odd[0] for bits in odd[1:]]
        # Later terms can remove only as many as the last few sites have bits.
        if len(commuting) > most + 2 * max(map(len, strings), default=0) * (last < sites - 1):
            return None
    letters = np.array([PAULIS["I"], PAULIS["X"], PAULIS["Z"], PAULIS["X"] @ PAULIS["Z"]]).real
    return [letters[[bits >> 2 * site & 3 for site in range(sites)]] for bits in commuting]


@cache
def _probes(strings: Strings) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(4, max(map(len, strings)), 3))


def _principal_axes(strings: Strings, couplings: np.ndarray) -> np.ndarray:
    """The eigenvectors of a matrix that turns with the spins, and so commutes with symmetries."""
    vectors, matrix = np.zeros(3), np.zeros((3, 3))
    for string, coupling in zip(strings, couplings, strict=True):
        indices = tuple("XYZ".index(letter) for letter in string if letter != "I")
        if len(indices) == 1:
            vectors[indices] = coupling
        elif len(indices) == 2:
            matrix[indices] += coupling / np.sqrt(len(string))
    twist = matrix - matrix.T
    return np.linalg.eigh(matrix + matrix.T + np.outer(vectors, vectors) + twist @ twist)[1]


def _classical_energies(strings: Strings, couplings: np.ndarray, spins: np.ndarray) -> np.ndarray:
    """The sum of the terms that start on the first of some classical spins (..., sites, 3)."""
    spins = np.concatenate([spins, np.ones_like(spins[..., :1])], axis=-1)
    span = spins.shape[-2]
    letters = [["XYZI".index(letter) for letter in string.ljust(span, "I")] for string in strings]
    return spins[..., np.arange(span), letters].prod(axis=-1) @ couplings
