"""Which entries of R a network learns, and which of them are tied together."""

import math
from typing import Any

import numpy as np

from .._common.precision import full_precision
from ..algebra.tensors import Array, namespace, permutation

Labels = tuple[tuple[int, ...], ...]

NAMED = {
    "4-vertex": [[1, 0, 0, 0], [0, 0, 2, 0], [0, 3, 0, 0], [0, 0, 0, 4]],
    "6-vertex": [[1, 0, 0, 0], [0, 2, 3, 0], [0, 4, 5, 0], [0, 0, 0, 6]],
    "7-vertex": [[1, 0, 0, 7], [0, 2, 3, 0], [0, 4, 5, 0], [0, 0, 0, 6]],
    "8-vertex": [[1, 0, 0, 7], [0, 2, 3, 0], [0, 4, 5, 0], [8, 0, 0, 6]],
    "16-vertex": np.arange(1, 17).reshape(4, 4).tolist(),
    "xxz": [[1, 0, 0, 0], [0, 2, 3, 0], [0, 3, 2, 0], [0, 0, 0, 1]],
    "xyz": [[1, 0, 0, 4], [0, 2, 3, 0], [0, 3, 2, 0], [4, 0, 0, 1]],
}


def as_labels(pattern: Any) -> Labels:
    """A name from `NAMED`, a boolean mask of R's free entries, or a matrix of integer labels.

    Label 0 is a zero entry. Entries with one label are equal, and label −k is minus label k.

    >>> as_labels("xxz")[1]
    (0, 2, 3, 0)
    """
    if isinstance(pattern, str):
        if pattern not in NAMED:
            raise ValueError(f"No pattern is named {pattern!r}. The names are {', '.join(NAMED)}.")
        pattern = NAMED[pattern]
    labels = np.asarray(pattern)
    side = len(labels) if labels.ndim else 0
    if labels.shape != (side, side) or side < 4 or math.isqrt(side) ** 2 != side:
        raise ValueError(f"A pattern has shape (d*d, d*d), such as 4×4, not {labels.shape}.")
    if labels.dtype == bool:
        labels = labels * labels.cumsum().reshape(labels.shape)
    if labels.dtype.kind not in "iu":
        raise ValueError("A pattern holds booleans, or integers that label tied entries.")
    if not holds(labels, permutation(math.isqrt(side))):
        raise ValueError(
            "The pattern cannot hold R(0) = P. It describes R, not H, and a mask must be boolean: "
            "integer entries are labels, and equal labels are tied."
        )
    return tuple(map(tuple, labels.tolist()))


def generators(labels: Any) -> np.ndarray:
    """One matrix for each free entry, so that R is their linear combination."""
    labels = np.asarray(labels)
    distinct = np.unique(np.abs(labels[labels != 0]))[:, None, None]
    return np.sign(labels)[None] * (np.abs(labels)[None] == distinct)


@full_precision
def holds(labels: Any, matrices: Array) -> Array:
    """Whether all the matrices have the pattern's zeros and ties."""
    xp, basis = namespace(matrices), generators(labels)
    unit = basis / np.abs(basis).sum((1, 2), keepdims=True)
    inside = xp.tensordot(xp.tensordot(matrices, unit, ((-2, -1), (1, 2))), basis, 1)
    outside = abs(matrices - inside).max((-2, -1))
    return (outside <= 1e-6 * abs(matrices).max((-2, -1))).all()
