"""Reshetikhin's condition within an ansatz, as explicit cubic equations.

A point is a row of components in an orthonormal basis of the ansatz's traceless parts: complex
ones, or real ones for a Hermitian ansatz. The points that solve the equations form a cone, and its
irreducible components are the families.
"""

import functools
from dataclasses import dataclass
from itertools import combinations_with_replacement, permutations

import numpy as np

from .._common.linear_algebra import multiply_matrices, svd
from ..algebra.reshetikhin import obstruction
from ..algebra.tensors import Array, dagger, traceless
from .ansatz import Ansatz, orthonormal

MAX_COUPLINGS = 48
MAX_DIMENSION = 6
_MAX_TABLE_ENTRIES = 3 * 10**7


def jacobian(table: Array, products: Array) -> Array:
    """The Jacobian at x, given the symmetric `products` xᵢxⱼ. It is linear in them."""
    count = products.shape[-1]
    pairs = products[..., *np.triu_indices(count)]
    flat = multiply_matrices(pairs, table.reshape(len(table), -1))
    return flat.reshape(*pairs.shape[:-1], *table.shape[1:])


@dataclass(frozen=True, eq=False)
class Equations:
    """Homogeneous cubics, held as their Jacobian's coefficients: (pairs, equations, unknowns).

    Their norm is that of the obstruction. The rows of `span` are the unknowns' directions among
    the ansatz's points.
    """

    table: np.ndarray
    span: np.ndarray

    @classmethod
    def on_span(cls, basis: np.ndarray, span: np.ndarray, *, real: bool) -> Equations:
        matrices = np.tensordot(span, basis, 1)
        count = len(span)
        triples = np.array(list(combinations_with_replacement(range(count), 3)))
        mixture = np.tensordot(np.random.default_rng(0).normal(size=(3, count)), matrices, 1)
        support = np.abs(obstruction(mixture)).max(axis=0) > 1e-12
        if len(triples) * support.sum() > _MAX_TABLE_ENTRIES:
            raise ValueError(
                f"{count} couplings give too many equations here ({support.sum()}): impose a "
                "symmetry, or choose a basis in which the operators are sparse."
            )
        chunks = np.array_split(triples, 1 + len(triples) * support.size // 10**6)
        values = np.concatenate([_polarised(matrices[chunk.T])[:, support] for chunk in chunks])
        # A Hermitian matrix has the norm of the sum of its real and imaginary parts.
        values = values.real + values.imag if real else values
        _, sizes, directions = svd(values, full_matrices=False)
        independent = values @ directions[sizes > 1e-10].conj().T
        # One vanishing equation stands for none, so that no array is empty.
        independent = independent if independent.size else np.zeros((len(triples), 1))
        cubic = np.zeros((count, count, count, independent.shape[1]), independent.dtype)
        for order in permutations(triples.T):
            cubic[order] = independent
        first, second = np.triu_indices(count)
        table = np.where(first == second, 3, 6)[:, None, None] * cubic[first, second]
        return cls(np.ascontiguousarray(table.swapaxes(1, 2)), span)

    @property
    def unknowns(self) -> int:
        return len(self.span)

    def linearise(self, jets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residuals and Jacobians at a batch of points, or of jets.

        A jet of depth k is a point followed by 2ᵏ − 1 more rows: the coefficients of the products
        of k numbers whose squares vanish. The first is a tangent vector. Where the equations have
        a multiple root, those of a deep enough jet have a simple one (deflation).
        """
        parts = jets.reshape(len(jets), jets.shape[1] // self.unknowns, self.unknowns)
        size = parts.shape[1]
        subsets = [[part for part in range(size) if part & whole == part] for whole in range(size)]
        blocks = [
            jacobian(self.table, parts[:, within].swapaxes(1, 2) @ parts[:, within[::-1]])
            for within in subsets
        ]
        matrix = blocks[0]
        if size > 1:
            zero = np.zeros_like(matrix)
            matrix = np.block(
                [
                    [blocks[whole ^ part] if part in within else zero for part in range(size)]
                    for whole, within in enumerate(subsets)
                ]
            )
        return (matrix @ jets[..., None])[..., 0] / 3, matrix


def _polarised(matrices: np.ndarray) -> np.ndarray:
    """The symmetric trilinear form that equals the obstruction on three equal arguments."""
    a, b, c = matrices
    signs = ((1, 1), (1, -1), (-1, 1), (-1, -1))
    return np.sum([s * t * obstruction(a + s * b + t * c) for s, t in signs], axis=0) / 24


class Variety:
    """An ansatz's points, their equations, and their translation to couplings and matrices."""

    def __init__(self, ansatz: Ansatz, basis: np.ndarray | None = None) -> None:
        if len(ansatz.names) > MAX_COUPLINGS or ansatz.d > MAX_DIMENSION:
            raise ValueError(
                f"The ansatz has {len(ansatz.names)} couplings at d = {ansatz.d}, and the limits "
                f"are {MAX_COUPLINGS} and d = {MAX_DIMENSION}: impose a pattern or a symmetry."
            )
        self.ansatz = ansatz
        self.real = ansatz.hermitian
        self.basis = (
            orthonormal(traceless(ansatz.basis), real=self.real) if basis is None else basis
        )
        self.size = len(self.basis)
        identity = np.eye(ansatz.d**2)
        lifted = self.basis
        if not ansatz.allows_shift:  # The ansatz then fixes each point's trace.
            overlaps = self.points(ansatz.basis)
            lifted = np.tensordot(np.linalg.inv(overlaps), ansatz.basis, 1)
        self.to_couplings = _without_rounding(ansatz.couplings(lifted), ansatz)
        self.shift = _without_rounding(ansatz.couplings(identity), ansatz) * ansatz.allows_shift

    @functools.cached_property
    def equations(self) -> Equations:
        return self.restricted(np.eye(self.size))

    def restricted(self, span: np.ndarray) -> Equations:
        return Equations.on_span(self.basis, span, real=self.real)

    def points(self, H: np.ndarray) -> np.ndarray:
        components = np.tensordot(H, dagger(self.basis).T, 2)
        return components.real if self.real else components

    def residuals(self, H: np.ndarray) -> np.ndarray:
        """Reshetikhin's residual of Hamiltonians in the ansatz."""
        return np.linalg.norm(self.equations.linearise(unit(self.points(H)))[0], axis=1)

    def couplings(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The couplings of the points, at a random scale and, if the ansatz allows, shift."""
        scales = rng.uniform(0.7, 1.4, (len(points), 1)) * rng.choice([-1, 1], (len(points), 1))
        shifts = self.normal(rng, len(points), 1) / self.ansatz.d
        return scales * points @ self.to_couplings + shifts * self.shift[None]

    def normal(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """Normal random numbers of the points' type."""
        if self.real:
            return rng.normal(size=shape)
        return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)

    def sub_patterns(self, zeros: np.ndarray) -> np.ndarray:
        """For each row of `zeros`, the projector on the points where those couplings can vanish."""
        scales = np.linalg.norm(self.ansatz.operators, axis=(1, 2))
        rows = zeros[:, :, None] * (self.to_couplings * scales[None]).T[None]
        shift = unit(zeros * (self.shift * scales)[None])[:, :, None]
        rows = rows - shift * (dagger(shift) @ rows)
        gram = dagger(rows) @ rows
        sizes, directions = np.linalg.eigh(gram.real if self.real else gram)
        return (directions * (sizes < 1e-11)[:, None, :]) @ dagger(directions)


def unit(rows: np.ndarray) -> np.ndarray:
    """The rows at norm 1, except those that vanish."""
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-150)


def _without_rounding(couplings: np.ndarray, ansatz: Ansatz) -> np.ndarray:
    sizes = np.abs(couplings) * np.linalg.norm(ansatz.operators, axis=(1, 2))
    return np.where(sizes < 1e-14, 0, couplings)
