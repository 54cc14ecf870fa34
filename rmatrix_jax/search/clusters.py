"""Unsupervised sorting of integrable Hamiltonians, with scikit-learn."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.stats import kurtosis
lazy from sklearn.cluster import AgglomerativeClustering
lazy from sklearn.decomposition import FastICA
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.manifold import TSNE

from .._common.placement import fetch_to_host
from .._common.precision import by_precision
from ..algebra import reshetikhin
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import dagger

# Tangent spaces that differ in one whole direction are √2 apart.
_SAME_CLUSTER = 0.7


@dataclass(frozen=True, repr=False, eq=False)
class Clusters:
    """The outcome of `cluster`, with one row for each Hamiltonian.

    Attributes:
        labels: 0, 1, … by cluster.
        tsne: a map in two dimensions of the tangent spaces.
        ica: the two most heavy-tailed independent components of the entries.
    """

    labels: np.ndarray
    tsne: np.ndarray
    ica: np.ndarray

    def __repr__(self) -> str:
        return f"Clusters(sizes {np.bincount(self.labels).tolist()})"


def cluster(hamiltonians: Any, *, count: int | None = None, seed: int = 0) -> Clusters:
    """Group integrable Hamiltonians by the directions in which they stay integrable.

    Nearness alone would cut across families where they meet, but their tangent spaces differ
    there too. A strongly curved family can fall into several clusters; `explore` is exact.

    Args:
        hamiltonians: at least four, of shape (n, d*d, d*d).
        count: the number of clusters, if it is known.
    """
    H = fetch_to_host(as_hamiltonian(hamiltonians))
    if H.ndim != 3 or len(H) < 4:
        raise ValueError(f"Give at least four Hamiltonians, of shape (n, d*d, d*d), not {H.shape}.")
    if (reshetikhin.residual(H) > reshetikhin.tolerance(H, reshetikhin.default_tolerance(H))).any():
        raise ValueError("All the Hamiltonians must be integrable: use `nearest_integrable` first.")
    unit = reshetikhin.unit_traceless(H)[0]
    used = (np.abs(unit).max(0) > 1e-9) | np.eye(H.shape[-1], dtype=bool)
    directions = np.eye(used.size).reshape(-1, *used.shape)[used.ravel()]
    tangents = _real_rows(np.stack([_tangent_projector(each, directions) for each in unit]))
    threshold = _SAME_CLUSTER if count is None else None
    grouping = AgglomerativeClustering(count, distance_threshold=threshold, linkage="single")
    labels = grouping.fit_predict(tangents)

    entries = _real_rows(unit)
    rank = np.linalg.matrix_rank(entries - entries.mean(0, keepdims=True), 1e-6)
    if not rank:  # Copies of one model in other units: both maps are a single point.
        return Clusters(labels, np.zeros((len(H), 2)), np.zeros((len(H), 2)))
    with warnings.catch_warnings():
        # Directions in which the cloud is Gaussian never settle, and are not the ones kept.
        warnings.simplefilter("ignore", ConvergenceWarning)
        sources = FastICA(rank, random_state=seed).fit_transform(entries)
    ica = np.pad(sources[:, np.argsort(-kurtosis(sources))[:2]], ((0, 0), (0, max(2 - rank, 0))))
    # The entries separate points whose tangent spaces are equal, which t-SNE needs.
    embedding = TSNE(perplexity=min(30, len(H) / 4), random_state=seed, init="random")
    return Clusters(labels, embedding.fit_transform(np.hstack([tangents, 0.1 * entries])), ica)


def _tangent_projector(H: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # The obstruction is cubic, so this difference is its exact derivative.
    ahead, behind, cubic = map(
        reshetikhin.obstruction, (H[None] + directions, H[None] - directions, directions)
    )
    jacobian = ((ahead - behind) / 2 - cubic).reshape(len(directions), -1).T
    _, sizes, rows = np.linalg.svd(jacobian, full_matrices=False)
    free = rows[sizes < by_precision(1e-7, 1e-3, H)]
    return dagger(free) @ free


def _real_rows(matrices: np.ndarray) -> np.ndarray:
    rows = matrices.reshape(len(matrices), -1)
    return np.hstack([rows.real, rows.imag])
