"""Reshetikhin's test, on one Hamiltonian or millions."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import jax
import numpy as np

from .._common.batch import CpuSizes, Kernel, run_batch
from .._common.placement import Origin, fetch_to_host, is_traced, select_elements, unwrap_scalars
from .._common.precision import epsilon
from .._common.store import PathLike
from ..algebra import reshetikhin
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import Array, site_dimension
from .explanation import Explanation, explain

MAX_DIMENSION = 16


@dataclass(frozen=True)
class _Test(Kernel):
    broadcasts = True

    def init(self, member: Array, shared: Array, key: jax.Array) -> tuple[Array, Array]:
        base, rounding = shared
        return reshetikhin.residual(member, rounding), reshetikhin.tolerance(member, base, rounding)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False, eq=False)
class Integrability:
    """The outcome of `integrability`, with the batch's shape. Printing a failure explains it.

    Attributes:
        residual: the size of what breaks the condition, for the traceless part of H at norm 1.
        tolerance: the largest residual that passes.
        hamiltonian: the H that was tested.
    """

    residual: Array
    tolerance: Array
    hamiltonian: Array
    origin: Origin = field(default=Origin(), metadata={"static": True})

    KIND: ClassVar[str] = "integrability"

    @property
    def passes(self) -> Array:
        """True where H meets Reshetikhin's condition."""
        return self.residual <= self.tolerance

    def explain(self) -> Explanation:
        """Say how far one failing H is from passing, and whether another density would pass."""
        if np.ndim(self.residual):
            raise ValueError("Explain one member of the batch at a time: result[i].explain().")
        host = fetch_to_host(self)
        return explain(np.asarray(host.hamiltonian), float(host.residual), float(host.tolerance))

    def __getitem__(self, index: Any) -> Integrability:
        return select_elements(self, index, np.shape(self.residual))

    def __bool__(self) -> bool:
        return bool(fetch_to_host(self.passes))

    def __repr__(self) -> str:
        if is_traced(self) or not hasattr(self.residual, "ndim"):
            return f"Integrability(residual={self.residual!r})"
        device = self.origin.describe_result(self.residual)
        if self.residual.ndim:
            pass_count = fetch_to_host(self.passes).sum()
            return f"Integrability({pass_count} of {self.residual.size} pass; {device})"
        residual = fetch_to_host(self.residual)
        return f"Integrability(passes={bool(self)}, residual={residual:.2g}; {device})"

    def __str__(self) -> str:
        single = not is_traced(self) and getattr(self.residual, "ndim", None) == 0
        return str(self.explain()) if single else repr(self)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return dict(vars(self)), {}

    @classmethod
    def from_saved(cls, arrays: dict[str, Any], metadata: dict[str, Any]) -> Integrability:
        return cls(**arrays)


def integrability(
    H: Any,
    *,
    tolerance: float | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Integrability:
    """Test whether H can have a regular difference-form R-matrix, with no training.

    The test is Reshetikhin's condition, [Q₂, Q₃] = 0. It does not depend on H's units or on a
    multiple of the identity. A failure does not mean that the chain is not integrable: Hubbard's
    fails. It also depends on the density, and `.explain()` looks for one that passes.

    Args:
        H: densities of shape (..., d*d, d*d), in any form that `as_hamiltonian` takes.
        tolerance: the largest passing residual; by default 1e-11, or 3e-6 for 32-bit input.

    >>> bool(integrability({"XX": 1.0, "YY": 0.6, "ZZ": 0.3}).passes)
    True
    >>> integrability({"ZZ": 1.0, "X": 0.5, "Z": [0.0, 0.3]}).passes
    array([ True, False])
    """
    H = as_hamiltonian(H, MAX_DIMENSION)
    if tolerance is None:
        tolerance = reshetikhin.default_tolerance(H)
    elif not tolerance > 0:
        raise ValueError(f"The tolerance must be positive, not {tolerance}.")
    three_site_entries = site_dimension(H) ** 6
    residual, limit = run_batch(
        _Test(),
        H,
        H.shape[:-2],
        shared=np.array([tolerance, epsilon(H)]),
        cpu_sizes=CpuSizes(
            max(64, 2**19 // three_site_entries), max(1, 2**11 // three_site_entries)
        ),
        label="integrability",
        progress=progress,
        checkpoint=checkpoint,
    )
    return unwrap_scalars(Integrability(residual, limit, H, Origin.from_result(residual)))
