"""The Hamiltonian that a user gives to `classify` or `closed_form`, and how well it is known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._common.placement import fetch_to_host, is_traced
from .._common.precision import epsilon
from .._common.progress import progress_bar
from ..algebra import reshetikhin
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import mean_eigenvalue


def for_each(
    job: Callable[[np.ndarray], Any], H: np.ndarray, label: str, progress: bool | None
) -> list:
    """The job's results for a batch, as nested lists."""
    results = np.empty(H.shape[:-2], dtype=object)
    with progress_bar(results.size, label, progress) as bar:
        for index in np.ndindex(results.shape):
            results[index] = job(H[index])
            bar.update()
    return results.tolist()


def concrete_hamiltonian(H: Any, caller: str, max_dimension: int | None = None) -> np.ndarray:
    """H as a checked NumPy array, with no noise left on a multiple of the identity."""
    H = fetch_to_host(as_hamiltonian(H, max_dimension))
    if is_traced(H):
        raise TypeError(f"{caller} needs the values of H, so call it outside jit and vmap.")
    return reshetikhin.without_noise(H)


@dataclass(frozen=True)
class Accuracy:
    """How well one H is known, relative to its traceless part, and if it may then be integrable."""

    noise: float
    tolerance: float
    integrable: bool

    @classmethod
    def of(
        cls, H: np.ndarray, tolerance: float | None = None, rounding: float | None = None
    ) -> Accuracy:
        """`rounding` is by default that of H's type or, if coarser, of the working precision."""
        if tolerance is not None and not 0 < tolerance <= 1e-2:
            raise ValueError(f"tolerance must be above 0 and at most 0.01, not {tolerance}.")
        rounding, double = rounding or epsilon(H), H.astype(complex)
        allowed = tolerance or (1e-10 if rounding < 1e-10 else 3e-6)
        passing = 10 * tolerance if tolerance else reshetikhin.default_tolerance(H)
        limit = reshetikhin.tolerance(double, min(passing, 10 * allowed), rounding)
        widened = reshetikhin.tolerance(double, allowed, rounding)
        size = reshetikhin.unit_traceless(double)[1]
        noise = rounding * (1 + abs(mean_eigenvalue(double)) / size) if size else rounding
        noise = min(max(noise, (tolerance or 0) / 300), widened)
        return cls(float(noise), float(widened), bool(reshetikhin.residual(double) <= limit))
