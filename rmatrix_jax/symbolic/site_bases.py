"""One-site bases in which a Hamiltonian is easier to work with."""

import numpy as np

from ..algebra.gauge import change_basis
from ..algebra.tensors import dagger, kron, site_dimension, trace_first, trace_last, traceless

_BALANCING_STEPS = 100


def balancing_basis(H: np.ndarray) -> np.ndarray:
    """A basis in which H's traceless part is nearly as small as it gets, by gradient descent.

    A skewed basis inflates the norm, which hides the true scale of u and costs digits.
    """
    d, h = site_dimension(H), traceless(H)
    basis, step = np.eye(d, dtype=complex), d / 8
    for _ in range(_BALANCING_STEPS):
        h = h / (np.linalg.norm(h) or 1)
        commutator = h @ dagger(h) - dagger(h) @ h
        gradient = trace_first(commutator, d) + trace_last(commutator, d)
        if np.linalg.norm(gradient) < 0.02 or np.linalg.cond(basis) > 30:
            break
        slopes, axes = np.linalg.eigh(gradient)
        move = axes * np.exp(-step * slopes) @ dagger(axes)
        if np.linalg.norm(moved := change_basis(h, move)) < 1:
            h, basis = moved, basis @ np.linalg.inv(move)
        else:
            step /= 2
    return basis


def charge_basis(h: np.ndarray, noise: float) -> np.ndarray | None:
    """The eigenvectors of a generic conserved one-site charge of h, in which h is sparse.

    h has norm 1. None if the identity is its only charge, or the charge has too few eigenvectors.
    """
    d = site_dimension(h)
    units = np.eye(d * d).reshape(-1, d, d)
    totals = kron(units, np.eye(d)) + kron(np.eye(d), units)
    _, values, vectors = np.linalg.svd((totals @ h - h @ totals).reshape(d * d, -1).T, False)
    charges = vectors[values < 1e3 * noise].conj()
    generic = np.random.default_rng(0).normal(size=len(charges)) @ charges
    basis = np.linalg.eig(generic.reshape(d, d)).eigenvectors
    return basis if len(charges) > 1 and np.linalg.cond(basis) < 100 else None
