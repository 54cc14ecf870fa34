"""Contractions of matrix product states, in NumPy.

A state is an array (sites, χ, 2, χ), padded with zeros, whose end bonds use index 0. No function
here assumes a canonical form.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import entr


def mirror(state: np.ndarray) -> np.ndarray:
    return state[::-1].swapaxes(1, 3)


def rotate(state: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Apply one 2×2 matrix to all spins, or one to each."""
    return matrices.reshape(-1, 1, 2, 2) @ state


def pad(state: np.ndarray, bond: int) -> np.ndarray:
    extra = (0, bond - state.shape[-1])
    return np.pad(state, [(0, 0)] * (state.ndim - 3) + [extra, (0, 0), extra])


def truncate(state: np.ndarray, bond: int) -> np.ndarray:
    """The state itself if its bonds are small enough, or else a close copy of norm 1."""
    if state.shape[1] <= bond:
        return state
    tensors = [state[0, :1], *state[1:-1], state[-1, ..., :1]]
    # The first pass makes the form canonical, so that the second sees the Schmidt values.
    for kept in (None, bond):
        carried = np.ones((1, 1))
        for site, tensor in enumerate(tensors):
            matrix = np.tensordot(carried, tensor, 1).reshape(2 * len(carried), -1)
            basis = np.linalg.svd(matrix, full_matrices=False)[0][:, :kept]
            carried = basis.conj().T @ matrix
            tensors[site] = basis.reshape(-1, 2, basis.shape[1])
        tensors = [tensor.swapaxes(0, 2) for tensor in reversed(tensors)]
    return stack(tensors)


def stack(tensors: Sequence[np.ndarray]) -> np.ndarray:
    """Tensors (left, 2, right) of any sizes as one state."""
    bond = max(len(tensor) for tensor in tensors)
    state = np.zeros((len(tensors), bond, 2, bond), np.result_type(*{t.dtype for t in tensors}))
    for padded, tensor in zip(state, tensors, strict=True):
        padded[: len(tensor), :, : tensor.shape[2]] = tensor
    return state


def combine(states: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The weighted sum of states; the bond dimensions add up."""
    ends = np.cumsum([0, *(state.shape[1] for state in states)])
    total = np.zeros((len(states[0]), ends[-1], 2, ends[-1]), np.result_type(weights, *states))
    for state, weight, start, stop in zip(states, weights, ends, ends[1:], strict=False):
        total[1:-1, start:stop, :, start:stop] = state[1:-1]
        total[0, 0, :, start:stop] = weight * state[0, 0]
        total[-1, start:stop, :, 0] = state[-1, :, :, 0]
    return total


def project(state: np.ndarray, parity: int) -> np.ndarray:
    """The part of one parity, not normalised, in the two blocks that `sweep` describes."""
    blocks = np.stack([state, state], axis=1)
    blocks[0, 1] = blocks[-1, 1 - parity, :, 0] = blocks[-1, parity, :, 1] = 0
    return blocks


def join_blocks(blocks: np.ndarray) -> np.ndarray:
    """A state in one or two blocks as a plain one."""
    sites, count, bond = blocks.shape[:3]
    if count == 1:
        return blocks[:, 0]
    state = np.zeros((sites, bond, 2, 2, bond, 2), blocks.dtype)
    for parity, spin in np.ndindex(2, 2):
        state[:-1, :, parity, spin, :, parity ^ spin] = blocks[:-1, parity, :, spin]
        state[-1, :, parity, spin, 0, 0] = blocks[-1, parity, :, spin, 0]
    return state.reshape(sites, 2 * bond, 2, 2 * bond)


def overlap(bra: np.ndarray, ket: np.ndarray) -> complex:
    return _left_environments(bra, ket)[-1][0, 0]


def matrix_element(bra: np.ndarray, mpo: np.ndarray, ket: np.ndarray) -> complex:
    channels, rows, columns = len(mpo), bra.shape[1], ket.shape[1]
    operator = mpo.transpose(2, 1, 0, 3).reshape(2 * channels, 2 * channels)
    environment = _corner(rows, channels * columns)
    for above, below in zip(_adjoints(bra), ket.reshape(-1, columns, 2 * columns), strict=True):
        partial = (environment.reshape(-1, columns) @ below).reshape(rows, -1, columns)
        environment = above @ (operator @ partial).reshape(2 * rows, -1)
    return environment[0, (channels - 1) * columns]


def mean_square(state: np.ndarray, mpo: np.ndarray) -> float:
    """The expectation value of the operator's square."""
    environment = np.zeros((state.shape[1], len(mpo), len(mpo), state.shape[1]))
    environment[0, 0, 0, 0] = 1
    for tensor in state:
        environment = np.einsum(
            "avwb,bsd,wxts,vyut,auc->cyxd",
            *(environment, tensor, mpo, mpo, tensor.conj()),
            optimize=["einsum_path", (0, 1), (0, 3), (0, 2), (0, 1)],
        )
    return float(environment[0, -1, -1, 0].real)


def site_matrices(bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    """|ket><bra| traced over all sites but one: shape (sites, 2, 2)."""
    left, right = map(np.stack, _environments(bra, ket))
    sites = len(bra)
    closed = (left[:-1] @ ket.reshape(sites, ket.shape[1], -1)).reshape(sites, -1, ket.shape[1])
    closed = (closed @ right[1:].swapaxes(1, 2)).reshape(bra.shape)
    return np.einsum("nasb,natb->nst", closed, bra.conj())


def measure(
    state: np.ndarray, pairs: Sequence[tuple[int, int]], cuts: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Density matrices (pairs, 4, 4), and the entropy in bits to the left of each cut."""
    matrices = np.zeros((len(pairs), 2, 2, 2, 2), complex)
    if not pairs and not cuts:
        return matrices.reshape(0, 4, 4), np.zeros(0)
    left, right = _environments(state, state)
    # Pairs that share a site share one pass outwards from it.
    uses, last = Counter(site for pair in pairs for site in pair), len(state) - 1
    rightwards = {n: (i, j) for n, (i, j) in enumerate(pairs) if uses[i] >= uses[j]}
    leftwards = {n: (last - j, last - i) for n, (i, j) in enumerate(pairs) if n not in rightwards}
    for n, matrix in _pair_matrices(state, left, right, rightwards).items():
        matrices[n] = matrix
    for n, matrix in _pair_matrices(mirror(state), right[::-1], left[::-1], leftwards).items():
        matrices[n] = matrix.transpose(1, 0, 3, 2)
    entropies = np.array([_entropy(left[cut], right[cut]) for cut in cuts])
    return matrices.reshape(-1, 4, 4) / left[-1][0, 0].real, entropies


def _pair_matrices(
    state: np.ndarray,
    left: list[np.ndarray],
    right: list[np.ndarray],
    pairs: dict[int, tuple[int, int]],
) -> dict[int, np.ndarray]:
    partners: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for n, (i, j) in pairs.items():
        partners[i][j].append(n)
    matrices: dict[int, np.ndarray] = {}
    for i, wanted in partners.items():
        carried = _open_site(left[i], state[i])
        for j in range(i + 1, max(wanted) + 1):
            if j in wanted:
                closing = _open_site(right[j + 1], state[j].swapaxes(0, 2))
                matrices |= dict.fromkeys(wanted[j], np.einsum("stab,uvab->sutv", carried, closing))
            carried = np.add(*(spin.conj().T @ carried @ spin for spin in state[j].swapaxes(0, 1)))
    return matrices


def _open_site(environment: np.ndarray, tensor: np.ndarray) -> np.ndarray:
    """Take in a site without tracing it: (ket's spin, bra's spin, bra, ket)."""
    by_spin = tensor.swapaxes(0, 1)
    return by_spin.conj().swapaxes(1, 2)[None] @ (environment @ by_spin)[:, None]


def _entropy(left: np.ndarray, right: np.ndarray) -> float:
    values, vectors = np.linalg.eigh(left)
    root = vectors * np.sqrt(values.clip(0))
    weights = np.linalg.eigvalsh(root.conj().T @ right.T @ root).clip(0)
    return float(entr(weights / weights.sum()).sum() / np.log(2))


def _environments(bra: np.ndarray, ket: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each of the sites + 1 bonds, the contraction (bra, ket) of all on its left and right."""
    return _left_environments(bra, ket), _left_environments(mirror(bra), mirror(ket))[::-1]


def _left_environments(bra: np.ndarray, ket: np.ndarray) -> list[np.ndarray]:
    rows, columns = bra.shape[1], ket.shape[1]
    environments = [_corner(rows, columns)]
    for above, below in zip(_adjoints(bra), ket.reshape(-1, columns, 2 * columns), strict=True):
        environments.append(above @ (environments[-1] @ below).reshape(2 * rows, columns))
    return environments


def _adjoints(state: np.ndarray) -> np.ndarray:
    return state.reshape(len(state), -1, state.shape[-1]).conj().swapaxes(1, 2)


def _corner(rows: int, columns: int) -> np.ndarray:
    corner = np.zeros((rows, columns))
    corner[0, 0] = 1
    return corner
