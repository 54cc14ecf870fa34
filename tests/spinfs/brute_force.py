"""Independent truth for small chains: whole matrices built with `np.kron`."""

from functools import reduce

import numpy as np

from rmatrix_jax._common.paulis import PAULIS


def hamiltonian(chain, sites, boundary="periodic"):
    total = np.zeros((2**sites, 2**sites), complex)
    for string, coupling in chain.items():
        for start in range(sites if boundary == "periodic" else sites - len(string) + 1):
            letters = np.roll(list(string.ljust(sites, "I")), start)
            total += coupling * reduce(np.kron, [PAULIS[letter] for letter in letters])
    return total


def gibbs(chain, sites, boundary="periodic", beta=None):
    """The energy and the density matrix; without `beta`, the ground states' equal mixture."""
    energies, vectors = np.linalg.eigh(hamiltonian(chain, sites, boundary))
    above = energies - energies[0]
    weights = 1.0 * (above < 1e-10) if beta is None else np.exp(-beta * above)
    weights /= weights.sum()
    return weights @ energies, (vectors * weights) @ vectors.conj().T


def pair_of(density, first, second):
    between = 2 ** (second - first - 1)
    shape = (2**first, 2, between, 2, len(density) // (2**first * 4 * between))
    return np.einsum("iajbkicjdk->abcd", density.reshape(shape * 2)).reshape(4, 4)


def log_negativity(pair):
    transposed = pair.reshape(2, 2, 2, 2).transpose(0, 3, 2, 1).reshape(4, 4)
    return np.log2(abs(np.linalg.eigvalsh(transposed)).sum())
