"""One open chain, turned and scaled into the form in which DMRG is fastest."""

from collections.abc import Iterator
from functools import cache
from itertools import compress, permutations
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rmatrix_jax._common.precision import epsilon
from spinfs.backends.dmrg import mpo, mps
from spinfs.backends.dmrg.symmetries import Symmetry, free_rotations, sign_changes, spin_matrix

# Turning the start a little gives it weight in every symmetry sector.
_REAL_TILT, _TILT = spin_matrix(
    Rotation.from_rotvec(0.15 * np.array([[0, 1, 0], [0.48, 0.8, 0.36]]))
)


class Problem(NamedTuple):
    strings: tuple[str, ...]
    present: tuple[str, ...]  # the strings whose couplings are not zero
    scale: float  # the unit of energy
    mpo: np.ndarray
    has_parity: bool  # whether the product of all Z is conserved
    start: np.ndarray  # a product state; its type is real if real arithmetic will do
    classical_energy: float  # that of the best product state, from which `start` is tilted
    has_defect: bool  # whether that state breaks its own pattern, as at a domain wall
    quantum_share: float  # of the couplings, outside the terms along the strongest axis
    turn_back: np.ndarray  # the 2×2 matrix that takes a state to the user's axes
    symmetries: dict[int, Symmetry]
    rotations: list[np.ndarray]  # as `free_rotations` returns them


def unit_couplings(couplings: np.ndarray) -> tuple[np.ndarray, float]:
    scale = float(np.abs(couplings).sum()) or 1.0
    return couplings / scale, scale


def prepare(
    strings: tuple[str, ...], couplings: np.ndarray, bloch: np.ndarray, energy: float
) -> Problem:
    """Rename the axes so that a conserved parity is along Z and, if it can be, all is real."""
    couplings, scale = unit_couplings(couplings)

    def merits(frame: _Frame) -> tuple[bool, bool]:
        present = list(compress(frame.strings, couplings))
        # A real state cannot point along Y, and would hide an order in that direction.
        planar = np.abs(bloch @ frame.matrix[:, 1]).max() < np.sqrt(epsilon())
        real = planar and not any(string.count("Y") % 2 for string in present)
        return not any(map(mpo.changes_parity, present)), real

    frame = max(_frames(strings), key=merits)
    has_parity, real = merits(frame)
    couplings = couplings * frame.signs
    x, y, z = (bloch @ frame.matrix).T
    polar, azimuth = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    spins = np.stack([np.cos(polar / 2), np.sin(polar / 2) * np.exp(1j * azimuth)], axis=-1)
    start = mps.rotate(spins[:, None, :, None], _REAL_TILT if real else _TILT)
    return Problem(
        strings=frame.strings,
        present=tuple(compress(frame.strings, couplings)),
        scale=scale,
        mpo=mpo.build(frame.strings, couplings),
        has_parity=has_parity,
        start=start.real if real else start,
        classical_energy=energy,
        has_defect=_differ(bloch[2:], bloch[:-2]) and _differ(bloch[1:-1], bloch[1:2]),
        quantum_share=_quantum_share(frame.strings, couplings),
        turn_back=frame.spin,
        symmetries=sign_changes(frame.strings, couplings, real),
        rotations=free_rotations(frame.strings, couplings),
    )


def _quantum_share(strings: tuple[str, ...], couplings: np.ndarray) -> float:
    off_axis = [[bool(set(string) - {"I", axis}) for string in strings] for axis in "XYZ"]
    return float((off_axis @ np.abs(couplings)).min())


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    return bool((np.abs(first - second) > 1e-3).any())


class _Frame(NamedTuple):
    strings: tuple[str, ...]
    signs: np.ndarray
    matrix: np.ndarray  # its columns are the new axes
    spin: np.ndarray


@cache
def _frames(strings: tuple[str, ...]) -> list[_Frame]:
    return [_frame(strings, matrix) for matrix in _axis_orders()]


def _axis_orders() -> Iterator[np.ndarray]:
    for order in permutations(range(3)):
        matrix = np.eye(3)[:, order]
        yield matrix * np.linalg.det(matrix)


def _frame(strings: tuple[str, ...], matrix: np.ndarray) -> _Frame:
    letters = str.maketrans("XYZ", "".join("XYZ"[k] for k in np.abs(matrix).argmax(axis=1)))
    signs = np.array([np.sign(matrix.sum()) ** (len(s) - s.count("I")) for s in strings])
    renamed = tuple(string.translate(letters) for string in strings)
    return _Frame(renamed, signs, matrix, spin_matrix(Rotation.from_matrix(matrix)))
