"""A chain's terms as sparse matrices in one sector, shared by all members of a sweep.

Strings that differ only in X against Y flip the same spins. They are merged into *moves*, such as
hopping and pair creation for XX and YY, so that each matrix element is stored and visited once.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import product

import numpy as np
import scipy.sparse

from spinfs.backends.exact.sectors import Basis, Sector

Action = Callable[[np.ndarray], np.ndarray]

_GROUP_SIZE = 4  # n strings make up to 2ⁿ⁻¹ moves
_CACHE_BYTES = 1e9
_built: dict[tuple[tuple[str, ...], Sector], Terms] = {}
_building = threading.Lock()


class Terms:
    def __init__(self, strings: tuple[str, ...], sector: Sector) -> None:
        self.sector, self.basis = sector, Basis(sector)
        self.size = self.basis.size
        self.classical = [t for t, string in enumerate(strings) if set(string) <= set("IZ")]
        self.diagonals = np.zeros((self.size, len(self.classical)))
        for column, term in enumerate(self.classical):
            for mask in self._masks(strings[term], "Z"):
                self.diagonals[:, column] += 1 - 2 * self._odd(mask)
        moves = [move for group in flip_groups(strings) for move in self._moves(strings, group)]
        # The moves' matrices on top of one another, and their amplitudes for unit couplings
        empty = scipy.sparse.csr_array((0, self.size))
        self.stack = scipy.sparse.vstack([empty, *(matrix for matrix, _ in moves)], format="csr")
        self.amplitudes = np.reshape([row for _, row in moves], (-1, len(strings)))
        self.dtype = np.result_type(self.stack.dtype, self.amplitudes.dtype)

    def action(self, couplings: np.ndarray) -> Action:
        """H on vectors (size, members), each under its own row of `couplings`."""
        diagonal = self.diagonals @ couplings[:, self.classical].T
        amplitudes = self.amplitudes @ couplings.T

        def apply(vectors: np.ndarray) -> np.ndarray:
            # Seen as twice as many real vectors, complex ones need no complex copy of the matrix.
            moved = (self.stack @ vectors.view(self.stack.dtype)).view(vectors.dtype)
            moved = moved.reshape(len(amplitudes), *vectors.shape)
            result = np.einsum("mdv,mv->dv", moved, amplitudes)
            result += diagonal * vectors
            return result

        return apply

    def dense(self, couplings: np.ndarray) -> np.ndarray:
        """H as matrices (members, size, size)."""
        flat = (self._flattened @ (self.amplitudes @ couplings.T)).T.astype(self.dtype, order="C")
        flat[:, :: self.size + 1] += couplings[:, self.classical] @ self.diagonals.T
        return flat.reshape(len(couplings), self.size, self.size)

    @cached_property
    def _flattened(self) -> scipy.sparse.coo_array:
        return self.stack.reshape(len(self.amplitudes), self.size**2).T

    def _moves(
        self, strings: tuple[str, ...], group: list[int]
    ) -> Iterator[tuple[scipy.sparse.csr_array, np.ndarray]]:
        first, rows = strings[group[0]], self.basis.configurations[:, None]
        columns, values = self.basis.locate(rows ^ self._masks(first, "XY"))
        values *= (1 - 2 * self._odd(self._masks(first, "YZ"))) / self.basis.locate(rows)[1]
        differs = [self._odd(self._masks(strings[t], "Y") ^ self._masks(first, "Y")) for t in group]
        for pattern in product((0, 1), repeat=len(group) - 1):
            present = values != 0
            for odd, wanted in zip(differs[1:], pattern, strict=True):
                present &= odd == wanted
            if present.any():
                starts = np.append(0, present.sum(axis=1).cumsum()).astype(np.int32)
                parts = (values[present], columns[present], starts)
                matrix = scipy.sparse.csr_array(parts, shape=(self.size, self.size))
                matrix.sum_duplicates()
                row = np.zeros(len(strings), complex)
                for term, flips_sign in zip(group, (0, *pattern), strict=True):
                    row[term] = (-1) ** flips_sign * (-1j) ** strings[term].count("Y")
                yield matrix, row if row.imag.any() else row.real

    def _masks(self, string: str, letters: str) -> np.ndarray:
        return masks(string, letters, self.sector.sites, self.sector.periodic)

    def _odd(self, masks: np.ndarray) -> np.ndarray:
        overlaps = np.bitwise_and.outer(self.basis.configurations, masks)
        return (np.bitwise_count(overlaps) & 1).view(np.int8)


def masks(string: str, letters: str, sites: int, periodic: bool) -> np.ndarray:
    """The bits under `letters`, for each place that the string can take."""
    starts = np.arange(sites if periodic else sites - len(string) + 1)
    offsets = np.array([n for n, letter in enumerate(string) if letter in letters], int)
    bits = sites - 1 - (starts[:, None] + offsets) % sites
    return (1 << bits).sum(axis=1).astype(np.int32)


def terms_in(strings: tuple[str, ...], sector: Sector) -> Terms:
    """The terms, from a cache that drops its oldest entries when it grows too large."""
    with _building:
        if (strings, sector) not in _built:
            while len(_built) > 512 or sum(map(_bytes, _built.values())) > _CACHE_BYTES:
                del _built[next(iter(_built))]
            _built[strings, sector] = Terms(strings, sector)
        return _built[strings, sector]


@cache
def flip_groups(strings: tuple[str, ...]) -> list[list[int]]:
    """The indices of the strings that flip spins, in groups that differ only in X against Y."""
    groups = defaultdict(list)
    for term, string in enumerate(strings):
        if "X" in (pattern := string.replace("Y", "X")):
            groups[pattern].append(term)
    return [g[n : n + _GROUP_SIZE] for g in groups.values() for n in range(0, len(g), _GROUP_SIZE)]


def _bytes(terms: Terms) -> int:
    arrays = (terms.stack.data, terms.stack.indices, terms.stack.indptr, terms.diagonals)
    return sum(array.nbytes for array in (*arrays, terms.basis.norms, terms.basis.positions))
