"""From the state of two sites to the numbers that users ask for.

A *Pauli table* holds a two-site density matrix as the real 4×4 array ⟨σ_a ⊗ σ_b⟩, with a and b
over I, X, Y, Z. All functions here take leading batch axes, and NumPy or JAX arrays.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.paulis import pauli_matrix
from rmatrix_jax._common.placement import namespace
from spinfs.chain import Array

LETTERS = "IXYZ"
_BASIS = np.array([pauli_matrix(a + b).ravel() for a in LETTERS for b in LETTERS])


class ParityPair(NamedTuple):
    """Two alike sites of a state that conserves parity along z: all that does not vanish."""

    z: Array
    xx: Array
    yy: Array
    xy: Array
    yx: Array
    zz: Array

    def table(self, axes: str = "XYZ") -> Array:
        """The Pauli table, in a frame where x, y and z are called `axes`."""
        x, y, z = tuple(axes)
        entries = {"II": jnp.ones_like(self.z), "I" + z: self.z, z + "I": self.z, z + z: self.zz}
        entries |= {x + x: self.xx, y + y: self.yy, x + y: self.xy, y + x: self.yx}
        flat = [entries.get(a + b, jnp.zeros_like(self.z)) for a in LETTERS for b in LETTERS]
        return jnp.stack(flat, axis=-1).reshape(*self.z.shape, 4, 4)

    def negativity(self) -> Array:
        """The partial transpose splits into two 2×2 blocks, so no eigensolver is needed."""
        pairing = root((self.xx - self.yy) ** 2 + (self.xy + self.yx) ** 2)
        hopping = root(4 * self.z**2 + (self.xx + self.yy) ** 2 + (self.xy - self.yx) ** 2)
        return _positive(jnp.maximum(pairing + self.zz, hopping - self.zz) - 1) / 4


def pauli_table(density: Array) -> Array:
    flat = density.reshape(*density.shape[:-2], 16)
    return _contract(flat, _BASIS.conj().T).real.reshape(density.shape)


def density_matrix(table: Array) -> Array:
    flat = table.reshape(*table.shape[:-2], 16)
    return _contract(flat, _BASIS / 4).reshape(table.shape)


def negativity(table: Array) -> Array:
    """The size of the partial transpose's negative eigenvalue; two qubits have at most one."""
    # Transposing the second spin flips the sign of its Y.
    signs = np.broadcast_to(np.array([1, 1, -1, 1], table.dtype), table.shape)
    xp = namespace(table)
    lowest = xp.linalg.eigvalsh(density_matrix(xp.nan_to_num(table) * signs))[..., 0]
    return xp.where(xp.isnan(table[..., 0, 0]), xp.nan, _positive(-lowest))


def logarithmic(negativity: Array) -> Array:
    """log₂(1 + 2N)."""
    return namespace(negativity).log1p(2 * negativity) / float(np.log(2))


def root(square: Array) -> Array:
    """The square root of the positive part, with a zero gradient where that vanishes."""
    vanishes = square <= 0
    return jnp.where(vanishes, 0, jnp.sqrt(jnp.where(vanishes, 1, square)))


def _positive(value: Array) -> Array:
    return namespace(value).where(value <= 0, 0, value)


def _contract(vectors: Array, matrix: np.ndarray) -> Array:
    matrix = matrix.astype(np.result_type(vectors.dtype, np.complex64))
    if namespace(vectors) is jnp:
        return jnp.einsum("...a,ab->...b", vectors, matrix, precision="highest")
    return vectors @ matrix
