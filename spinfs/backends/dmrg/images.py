"""The images of a state under the chain's symmetries.

In an ordered phase DMRG settles in a state that breaks a symmetry. Its energy and its variance
stop moving, yet it lies above the true ground state by the tunnelling between it and its image.
"""

from typing import NamedTuple

import numpy as np

from rmatrix_jax._common.precision import by_precision
from spinfs.backends.dmrg import mps
from spinfs.backends.dmrg.problem import Problem
from spinfs.backends.dmrg.symmetries import Symmetry


class Image(NamedTuple):
    state: np.ndarray
    overlap: float  # its modulus
    gain: float  # how far below the state's own energy the best combination of the two lies
    splitting: float  # between the two levels that they span
    weights: np.ndarray  # of the state and the image in that combination


def same_state(overlap: complex) -> bool:
    return bool(1 - abs(overlap) < by_precision(1e-5, 1e-3))


def image(problem: Problem, state: np.ndarray, energy: float, symmetry: Symmetry) -> Image | None:
    """A normalised state beside its image, or None if the symmetry leaves it as it is."""
    other = symmetry(state)
    overlap = mps.overlap(state, other)
    if same_state(overlap):
        return None
    hopping = mps.matrix_element(state, problem.mpo, other) - energy * overlap
    bias = 0.0 if symmetry.exact else mps.matrix_element(other, problem.mpo, other).real - energy
    # The state, and the image's part orthogonal to it.
    basis = np.array([[1, -overlap], [0, 1]]) / np.array([1, np.sqrt(1 - abs(overlap) ** 2)])
    shifted = np.array([[0, hopping], [np.conj(hopping), bias]])
    levels, vectors = np.linalg.eigh(basis.conj().T @ shifted @ basis)
    return Image(other, abs(overlap), -levels[0], levels[1] - levels[0], basis @ vectors[:, 0])


def distinct_images(problem: Problem, state: np.ndarray, energy: float) -> list[Image]:
    """One image for each class of symmetries that act alike on the state."""
    images, classes, unbroken = [], [0], {0}
    for code, symmetry in problem.symmetries.items():
        if any(code ^ known in unbroken for known in classes):
            continue
        found = image(problem, state, energy, symmetry)
        if found is None:
            unbroken |= {code ^ known for known in unbroken}
        else:
            images.append(found)
            classes.append(code)
    # An unbroken symmetry that came late can show two earlier images to be the same.
    firsts = {min(code ^ known for known in unbroken): n for n, code in enumerate(classes[1:])}
    return [images[n] for n in firsts.values()]
