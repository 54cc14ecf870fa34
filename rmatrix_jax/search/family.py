"""One family of integrable Hamiltonians, as `explore` returns it."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algebra import reshetikhin
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import site_dimension
from .component import Component
from .variety import Variety


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """An irreducible piece of the integrable Hamiltonians in an ansatz. Print it for a summary.

    Attributes:
        hamiltonians: members that lie on no other family, with shape (n, d*d, d*d).
        hits: how many random starts ended on it. Few hits mean that its like are easily missed.
        orbit: a number shared by the families that differ only by relabelling the states,
            transposing, swapping the sites or conjugating.
        error: the Yang-Baxter error that `solve` reached on the first member; NaN if it failed.
        name: for d = 2, the class that `classify` gives the first member; otherwise None.
    """

    component: Component
    hamiltonians: np.ndarray
    hits: int
    orbit: int
    error: float = np.nan
    name: str | None = None

    @property
    def dimension(self) -> int:
        """The number of parameters with scale, shift and gauge: complex, or real if Hermitian."""
        return self.component.dimension + self.component.variety.ansatz.allows_shift

    @property
    def confirmed(self) -> bool:
        """Whether `solve` found the R-matrix of the first member."""
        return not np.isnan(self.error)

    @functools.cached_property
    def relations(self) -> list[Any]:
        """SymPy polynomials in the couplings' names that vanish on the family."""
        return self.component.ideal.expressions(self.component.variety.ansatz.names)

    @property
    def relations_found(self) -> bool:
        """Whether the relations impose all the conditions that the dimension calls for."""
        return self.component.ideal.cuts_out

    @property
    def exact(self) -> bool:
        """Whether all their coefficients were recognised; otherwise some are floats."""
        return self.component.ideal.exact

    @property
    def couplings(self) -> dict[str, np.ndarray]:
        """The members' couplings, by name."""
        ansatz = self.component.variety.ansatz
        return dict(zip(ansatz.names, ansatz.couplings(self.hamiltonians).T, strict=True))

    def draw(self, count: int = 1, seed: int | None = None) -> np.ndarray:
        """Fresh random members, with shape (count, d*d, d*d)."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"count must be a positive whole number, not {count!r}.")
        rng = np.random.default_rng(seed)
        return self.component.hamiltonians(self.component.draw(count, rng), rng)

    def contains(self, H: Any, tolerance: float | None = None) -> np.ndarray:
        """Whether H is in the ansatz, integrable, and obeys the relations; no gauge is tried.

        The tolerance is relative to H's traceless part: by default 1e-9, or 1e-5 for 32 bits.
        """
        variety = self.component.variety
        H = np.asarray(as_hamiltonian(H))
        if site_dimension(H) != variety.ansatz.d:
            raise ValueError(
                f"H has sites of dimension {site_dimension(H)}, but the family has "
                f"d = {variety.ansatz.d}."
            )
        if tolerance is None:
            tolerance = 1e-9 if np.finfo(H.dtype).eps < 1e-10 else 1e-5
        flat = H.reshape(-1, *H.shape[-2:]).astype(complex)
        unit, size = reshetikhin.unit_traceless(flat)
        # Where the ansatz fixes the trace, the trace must be right too.
        whole = unit if variety.ansatz.allows_shift else flat / size.clip(1e-300)[:, None, None]
        points = variety.points(unit)
        outside = np.linalg.norm(variety.ansatz.projection(whole) - whole, axis=(1, 2))
        misfits = [outside, self.component.misfit(points), reshetikhin.residual(flat)]
        return (np.max(misfits, axis=0) <= tolerance).reshape(H.shape[:-2])[()]

    def __repr__(self) -> str:
        name = f"{self.name}, " if self.name else ""
        return f"Family({name}dimension {self.dimension}, {len(self.hamiltonians)} members)"

    def __str__(self) -> str:
        lines = [repr(self), *(f"  {relation} = 0" for relation in self.relations)]
        if not self.relations_found:
            lines.append("  Not all of its relations were found: use its members, or `draw`.")
        elif not self.relations:
            lines.append("  No relations: the whole ansatz is integrable.")
        if not self.exact:
            lines.append("  Some coefficients were not recognised, and are given as floats.")
        if not self.confirmed:
            lines.append("  It passes Reshetikhin's test, but `solve` found no R-matrix.")
        return "\n".join(lines)

    def to_saved(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays, component = self.component.to_saved()
        arrays |= {"hamiltonians": self.hamiltonians, "error": np.asarray(self.error)}
        return arrays, {**component, "hits": self.hits, "orbit": self.orbit, "name": self.name}

    @classmethod
    def from_saved(
        cls, variety: Variety, arrays: dict[str, np.ndarray], metadata: dict[str, Any]
    ) -> Family:
        return cls(
            Component.from_saved(variety, arrays, metadata),
            arrays["hamiltonians"],
            metadata["hits"],
            metadata["orbit"],
            float(arrays["error"]),
            metadata["name"],
        )
