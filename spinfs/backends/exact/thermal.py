"""Thermal states, from the whole spectrum of every sector."""

import numpy as np

from spinfs.backends.contract import Measurement, Request, Status
from spinfs.backends.exact.ground import pair_rows
from spinfs.backends.exact.symmetries import Frame
from spinfs.backends.exact.terms import terms_in


def measure_thermal(
    frame: Frame,
    couplings: np.ndarray,
    betas: np.ndarray,
    request: Request,
    gap: float,
    into: Measurement,
) -> None:
    """Fill `into` for members whose couplings' sizes sum to 1."""
    assert request.sites is not None
    sectors = frame.sectors(request.sites, request.periodic)
    blocks = [terms for s in sectors if (terms := terms_in(frame.strings, s)).size]
    spectra = [np.linalg.eigh(terms.dense(couplings)) for terms in blocks]
    lowest = np.min([energies[:, 0] for energies, _ in spectra], axis=0)[:, None]
    partition, energy = np.zeros((2, len(couplings)))
    pairs = np.zeros(into.pairs.shape, complex)
    for terms, (energies, vectors) in zip(blocks, spectra, strict=True):
        doubled = frame.has_conjugate(terms.sector)
        # Rounding must not split a degenerate level, however large β is.
        above = np.where(energies - lowest > gap, energies - lowest, 0)
        weights = (1 + doubled) * np.exp(-betas[:, None] * above)
        partition += weights.sum(axis=1)
        energy += (weights * energies).sum(axis=1)
        density = (vectors * weights[:, None]) @ vectors.conj().swapaxes(1, 2)
        places = terms.basis.locate(slice(None))
        for index, pair in enumerate(request.pairs):
            positions, amplitudes = (pair_rows(array, *pair) for array in places)
            elements = density[:, positions[:, None], positions[None]]
            part = np.einsum("nabr,abr->nab", elements, amplitudes[:, None] * amplitudes.conj())
            pairs[:, index] += part.real if doubled else part
    into.pairs[:] = pairs / partition[:, None, None, None]
    into.energy[:] = energy / partition
    into.status[:] = Status.OK
