"""Ground states of chains whose terms all lie along one axis.

Every configuration of least energy is a purest state, so the degeneracy rule mixes them equally.
That needs no search, and holds however many they are.
"""

from functools import reduce

import numpy as np

from rmatrix_jax._common.paulis import PAULIS
from spinfs.backends.contract import Measurement, Request, Status
from spinfs.backends.exact.ground import pair_rows
from spinfs.backends.exact.terms import masks
from spinfs.chain import is_classical


def measure_classical(
    strings: tuple[str, ...], couplings: np.ndarray, request: Request, gap: float, into: Measurement
) -> None:
    """Fill `into` for classical members whose couplings' sizes sum to 1."""
    sites = request.sites or 0
    configurations = np.arange(2**sites, dtype=np.int32)
    sums = np.zeros((len(strings), 2**sites), np.int8)
    for term in np.flatnonzero(couplings.any(axis=0)):
        for mask in masks(strings[term], "XYZ", sites, request.periodic):
            sums[term] += 1 - 2 * (np.bitwise_count(configurations & mask) & 1).view(np.int8)
    for n, row in enumerate(couplings):
        energies = np.einsum("t,tc->c", row, sums)
        lowest = energies <= energies.min() + gap
        axis = next(axis for axis in "ZXY" if is_classical(strings, row, axis))
        spins = np.linalg.eigh(-PAULIS[axis])[1]  # along the axis, then against it
        both = np.kron(spins, spins)
        for index, pair in enumerate(request.pairs):
            weights = pair_rows(lowest, *pair).sum(axis=1) / lowest.sum()
            into.pairs[n, index] = (both * weights) @ both.conj().T
        if request.keep_state:
            bits = lowest.argmax() >> np.arange(sites)[::-1] & 1
            into.state[n] = reduce(np.kron, spins.T[bits])
        into.energy[n], into.entropies[n], into.status[n] = energies.min(), 0, Status.OK
