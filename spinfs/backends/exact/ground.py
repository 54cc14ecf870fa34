"""Ground spaces, and what is measured in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from rmatrix_jax._common.paulis import PAULIS
from spinfs.backends.contract import Measurement, Request, Status
from spinfs.backends.exact.lanczos import lowest_levels
from spinfs.backends.exact.sectors import Sector
from spinfs.backends.exact.symmetries import Frame, possible_sectors
from spinfs.backends.exact.terms import terms_in
from spinfs.degeneracy import MAX_DEGENERACY, purest

_DENSE_SIZE = 80
_SPINS = np.array([PAULIS[letter] for letter in "XYZ"])


class Level(NamedTuple):
    energy: float
    sector: Sector
    vector: np.ndarray


def measure_ground(
    frame: Frame, couplings: np.ndarray, request: Request, gap: float, into: Measurement
) -> None:
    """Fill `into` for members whose couplings' sizes sum to 1."""
    assert request.sites is not None
    sectors = frame.sectors(request.sites, request.periodic)
    needs_state = request.keep_state or bool(request.cuts)
    # A partner that is degenerate only to rounding changes the purest state, but not its pairs.
    possible = possible_sectors(frame, couplings, sectors) | needs_state
    search = _Search(frame, couplings, gap, needs_state or bool(request.pairs))
    for sector, members in zip(sectors, possible.T, strict=True):
        search.add_next(sector, np.flatnonzero(members))
    into.energy[:] = search.lowest
    into.status[:] = Status.OK
    if search.with_vectors:
        search.complete()
        places = {s: terms_in(frame.strings, s).basis.locate(slice(None)) for s in search.sectors()}
        for n in np.flatnonzero(np.isfinite(search.lowest)):
            states = []
            for _, sector, vector in search.levels[n]:
                states.append(vector[places[sector][0]] * places[sector][1])
                states += [states[-1].conj()] if frame.has_conjugate(sector) else []
            mixed = len({level.sector for level in search.levels[n]}) < len(search.levels[n])
            _measure(np.array(states), mixed, request, gap, into, int(n))
    into.status[np.isnan(search.lowest)] = Status.UNCONVERGED


class _Search:
    """The levels found so far that lie within `gap` of each member's lowest."""

    def __init__(self, frame: Frame, couplings: np.ndarray, gap: float, with_vectors: bool) -> None:
        self.frame, self.couplings, self.gap = frame, couplings, gap
        self.with_vectors = with_vectors
        self.lowest = np.full(len(couplings), np.inf)
        self.levels: list[list[Level]] = [[] for _ in couplings]

    def sectors(self) -> list[Sector]:
        return sorted({level.sector for levels in self.levels for level in levels}, key=str)

    def add_next(self, sector: Sector, members: np.ndarray, known: int = 0) -> None:
        """Look for one more level of the members, which have `known` in this sector already."""
        if not len(members) or not (terms := terms_in(self.frame.strings, sector)).size:
            return
        couplings = self.couplings[members]
        if terms.size > _DENSE_SIZE:
            vectors = np.array([self._vectors(n, sector) for n in members])
            vectors = vectors.reshape(len(members), known, terms.size).transpose(1, 2, 0).copy()
            ceilings = self.lowest[members] + self.gap
            found = lowest_levels(terms, couplings, ceilings, vectors, self.with_vectors)
            for n, energy, vector in zip(members, found[0], found[1].T, strict=True):
                self._keep(n, Level(energy, sector, vector))
        elif not known:
            matrices = terms.dense(couplings)
            lowest = np.linalg.eigvalsh(matrices)[:, 0]
            low = lowest <= self.lowest[members] + self.gap
            self.lowest[members] = np.minimum(self.lowest[members], lowest)
            for n, matrix in zip(members[low & self.with_vectors], matrices[low], strict=False):
                energies, vectors = np.linalg.eigh(matrix)
                for k in np.flatnonzero(energies <= energies[0] + self.gap):
                    self._keep(n, Level(energies[k], sector, vectors[:, k]))

    def complete(self) -> None:
        """One Lanczos run sees one state of a degenerate level, so search again beside it."""
        for sector in self.sectors():
            for known in range(1, MAX_DEGENERACY + 1):
                members = [
                    n
                    for n, levels in enumerate(self.levels)
                    if len(levels) <= MAX_DEGENERACY and len(self._vectors(n, sector)) == known
                ]
                if not members:
                    break
                self.add_next(sector, np.array(members), known)

    def _vectors(self, member: int, sector: Sector) -> list[np.ndarray]:
        return [level.vector for level in self.levels[member] if level.sector == sector]

    def _keep(self, member: int, level: Level) -> None:
        self.lowest[member] = lowest = np.minimum(self.lowest[member], level.energy)
        candidates = [*self.levels[member], level]
        kept = [each for each in candidates if each.energy <= lowest + self.gap]
        self.levels[member] = kept[: MAX_DEGENERACY + 1]


def _measure(
    states: np.ndarray, mixed: bool, request: Request, gap: float, into: Measurement, member: int
) -> None:
    """`mixed` says whether any two of the ground `states` share a sector."""
    if len(states) > MAX_DEGENERACY:
        into.status[member] = Status.TOO_DEGENERATE
        return
    pairs = np.array([pair_densities(state, request.pairs) for state in states])
    state = states[0]
    # The rule's mixture joins no two sectors, so its weights do not matter if these look alike.
    alike = not mixed and np.allclose(pairs, pairs[0], rtol=0, atol=1e-10)
    if len(states) > 1 and (not alike or request.keep_state or request.cuts):
        chosen = purest(_one_site_elements(states), tolerance=max(1e-7, gap))
        if chosen is None:
            into.status[member] = Status.TOO_DEGENERATE
            return
        state = chosen.state @ states
        weights, vectors = np.linalg.eigh(chosen.mixture)
        pairs = np.array([pair_densities(vector @ states, request.pairs) for vector in vectors.T])
        pairs = np.tensordot(weights, pairs, 1)[None]
    into.pairs[member] = pairs.mean(axis=0)
    into.entropies[member] = [_entropy(state, cut) for cut in request.cuts]
    if request.keep_state:
        into.state[member] = state


def pair_rows(array: np.ndarray, first: int, second: int) -> np.ndarray:
    """An array over all configurations, with the two sites' four as its rows."""
    split = array.reshape(2**first, 2, 2 ** (second - first - 1), 2, -1)
    return split.transpose(1, 3, 0, 2, 4).reshape(4, -1)


def pair_densities(state: np.ndarray, pairs: Sequence[tuple[int, int]]) -> np.ndarray:
    blocks = (pair_rows(state, *pair) for pair in pairs)
    return np.reshape([np.vecdot(rows[None], rows[:, None]) for rows in blocks], (-1, 4, 4))


def _one_site_elements(states: np.ndarray) -> np.ndarray:
    count, elements = len(states), []
    for site in range(states.shape[1].bit_length() - 1):
        rows = states.reshape(count, 2**site, 2, -1).swapaxes(1, 2).reshape(2 * count, -1)
        overlaps = (rows.conj() @ rows.T).reshape(count, 2, count, 2)
        elements.append(np.einsum("asbt,pst->pab", overlaps, _SPINS))
    return np.array(elements)


def _entropy(state: np.ndarray, cut: int) -> float:
    weights = np.linalg.svd(state.reshape(2**cut, -1), compute_uv=False) ** 2
    return max(entr(weights).sum() / np.log(2), 0.0)
