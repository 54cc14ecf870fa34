"""Save and load results, as plain arrays with versioned metadata."""

import dataclasses
import pkgutil
from typing import Any

import numpy as np

from ._common import store
from ._common.placement import Origin, fetch_to_host

# Named, not imported, so that loading one kind does not import the libraries of all the others.
_CLASSES = {
    "solution": "solver.solution:Solution",
    "walk": "search.walkers:Walk",
    "integrability": "search.integrability:Integrability",
    "exploration": "search.exploration:Exploration",
    "nearest integrable Hamiltonian": "search.nearest:Nearest",
}


def save(path: store.PathLike, result: Any) -> None:
    """Write a result to exactly this path, as a NumPy .npz archive with no pickle in it.

    The write is atomic: an interrupted one leaves any earlier file whole.
    """
    if getattr(result, "KIND", None) not in _CLASSES:
        raise TypeError(
            f"A {type(result).__name__} cannot be saved. Call save(path, result) with one of: "
            f"{', '.join(_CLASSES)}."
        )
    arrays, metadata = result.to_saved()
    arrays.pop("origin", None)
    device = result.origin.describe_result(next(iter(arrays.values())))
    store.write(path, result.KIND, fetch_to_host(arrays), metadata | {"device": device})


def load(path: store.PathLike) -> Any:
    """Read a result that `save` wrote."""
    kind, arrays, metadata = store.read(path)
    if kind not in _CLASSES:
        raise ValueError(
            f"{path} holds a {kind}, which is not a result. To resume from a checkpoint, repeat "
            "the call that wrote it."
        )
    scalars_unwrapped = {name: np.asarray(array)[()] for name, array in arrays.items()}
    result_class = pkgutil.resolve_name(f"{__package__}.{_CLASSES[kind]}")
    result = result_class.from_saved(scalars_unwrapped, metadata)
    return dataclasses.replace(result, origin=Origin(metadata.get("device", "")))
