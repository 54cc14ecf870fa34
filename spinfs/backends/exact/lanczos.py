"""The lowest level of many Hamiltonians at once, which share the cost of reading their matrices."""

import numpy as np
from scipy.linalg import lapack

from spinfs.backends.exact.terms import Terms

MAX_STEPS = 2000
_RESIDUAL = 4e-13  # per site, for couplings whose sizes sum to 1
_STEPS_PER_CHECK = 6
# A random start has this small a share of its usual weight on a level once in ten million times.
_UNLIKELY_WEIGHT = 1e-14
# Beyond this the Krylov vectors are not kept, but made again.
_BASIS_BYTES = 4e8


def lowest_levels(
    terms: Terms, couplings: np.ndarray, ceilings: np.ndarray, known: np.ndarray, with_vectors: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each member's lowest level apart from its `known` states (count, size, members).

    Returns:
        The energies and the vectors (size, members). The energy is infinite where it is above the
        member's ceiling, and NaN where it did not converge.
    """
    members, tolerance = len(couplings), _RESIDUAL * terms.sector.sites
    energies, running = np.full(members, np.nan), np.ones(members, bool)
    alphas, betas, weights = np.zeros((3, MAX_STEPS, members))
    krylov = _Krylov(terms, couplings, known, _BASIS_BYTES * with_vectors)
    # The Lanczos polynomials at the ceiling bound the start's weight on all levels below it.
    bounded = np.isfinite(ceilings)
    points, previous, value = np.where(bounded, ceilings, 0), np.zeros(members), 1.0 * bounded
    for step in range(MAX_STEPS):
        alphas[step, krylov.lanes], betas[step, krylov.lanes] = krylov.advance()
        following = (alphas[step] - points) * value - betas[step - 1] * previous
        # A change of sign shows a level below the ceiling.
        alive = running & (following > 0)
        previous, value = value * alive, following * alive / np.maximum(betas[step], tolerance)
        above = value**2 > terms.size / _UNLIKELY_WEIGHT
        energies[above], running[above] = np.inf, False
        regular = step > 20 and step % _STEPS_PER_CHECK == 0
        for n in np.flatnonzero(running & ((betas[step] < tolerance) | (regular & (value == 0)))):
            energy, ritz = _lowest_ritz(alphas[: step + 1, n], betas[: step + 1, n])
            if abs(ritz[-1]) * betas[step, n] < tolerance:
                energies[n], weights[: step + 1, n], running[n] = energy, ritz, False
        if not running.any():
            break
        if 4 <= running.sum() < 0.75 * len(krylov.lanes):
            krylov.narrow(running[krylov.lanes])

    vectors = np.zeros((terms.size, members), terms.dtype)
    if with_vectors and weights.any():
        if krylov.is_complete:
            krylov.combine(weights, into=vectors)
        else:
            krylov = _Krylov(terms, couplings, known, 0)
            for row in weights[: step + 1]:
                vectors += row * krylov.vector
                krylov.advance()
        _orthogonalise(vectors, known)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)
    return energies, vectors


class _Krylov:
    """Lanczos recurrences side by side, one in each column, and their vectors while room lasts."""

    def __init__(self, terms: Terms, couplings: np.ndarray, known: np.ndarray, room: float) -> None:
        self.terms, self.couplings, self.known = terms, couplings, known
        self.lanes, self.apply = np.arange(len(couplings)), terms.action(couplings)
        # The last search's start has no weight on the rest of a degenerate level: take a new one.
        start = np.random.default_rng(len(known)).normal(size=(terms.size, 1))
        self.vector = np.tile(start, len(couplings)).astype(terms.dtype)
        _orthogonalise(self.vector, known)
        self.vector /= np.linalg.norm(self.vector, axis=0)
        self.previous, self.beta = np.zeros_like(self.vector), np.zeros(len(couplings))
        # One allocation, whose pages are touched only as far as they are needed
        self.kept = np.empty(int(room / terms.dtype.itemsize), terms.dtype)
        self.stretches = [(self.lanes, 0)]  # the lanes, and where in `kept` their vectors start
        self.used = 0

    @property
    def is_complete(self) -> bool:
        return self.used <= len(self.kept)

    def advance(self) -> tuple[np.ndarray, np.ndarray]:
        """The current vector's diagonal element, and its link to the next."""
        vector, spare = self.vector, self.previous
        self.used += vector.size
        if self.is_complete:
            self.kept[self.used - vector.size : self.used] = vector.ravel()
        following = self.apply(vector)
        following -= np.multiply(self.beta, spare, out=spare)
        alpha = _inner(vector, following).real
        following -= np.multiply(alpha, vector, out=spare)
        _orthogonalise(following, self.known)
        self.beta = np.sqrt(_inner(following, following).real)
        following *= 1 / np.maximum(self.beta, 1e-100)
        self.previous, self.vector = vector, following
        return alpha, self.beta

    def narrow(self, chosen: np.ndarray) -> None:
        """Go on with the chosen lanes only."""
        arrays = (self.lanes, self.beta, self.vector, self.previous, self.known)
        narrowed = (array.compress(chosen, axis=-1) for array in arrays)
        self.lanes, self.beta, self.vector, self.previous, self.known = narrowed
        self.apply = self.terms.action(self.couplings[self.lanes])
        self.stretches.append((self.lanes, self.used))

    def combine(self, weights: np.ndarray, into: np.ndarray) -> None:
        stops = [start for _, start in self.stretches[1:]] + [self.used]
        for (lanes, start), stop in zip(self.stretches, stops, strict=True):
            basis = self.kept[start:stop].reshape(-1, self.terms.size, len(lanes))
            into[:, lanes] += np.einsum("sdv,sv->dv", basis, weights[: len(basis)].take(lanes, 1))
            weights = weights[len(basis) :]


def _inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("dv,dv->v", left.conj(), right)


def _orthogonalise(vectors: np.ndarray, known: np.ndarray) -> None:
    for state in known:
        vectors -= _inner(state, vectors) * state


def _lowest_ritz(diagonal: np.ndarray, links: np.ndarray) -> tuple[float, np.ndarray]:
    _, values, vectors, _ = lapack.dstemr(diagonal, links.copy(), 2, 0.0, 0.0, 1, 1)
    return values[0], vectors[:, 0]
