"""What `explore` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._common.placement import Origin
from .ansatz import Ansatz
from .family import Family
from .variety import Variety

Saved = tuple[dict[str, np.ndarray], dict[str, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Exploration:
    """The integrable Hamiltonians found in an ansatz. Print it to see the families' relations.

    Attributes:
        hamiltonians: every family's members, then special points such as crossings.
        families: those that `solve` confirmed, largest first.
        unconfirmed: families that pass Reshetikhin's test but for which `solve` found no R.
        unplaced: Hamiltonians that pass the test but were not traced to any family.
        starts: the number of random starts.
        last_discovery: the number of starts by which every family had been found.
    """

    ansatz: Ansatz
    hamiltonians: np.ndarray
    families: tuple[Family, ...]
    unconfirmed: tuple[Family, ...]
    unplaced: np.ndarray
    starts: int
    last_discovery: int
    seed: int
    origin: Origin = Origin()

    KIND: ClassVar[str] = "exploration"

    @property
    def orbits(self) -> list[list[Family]]:
        """The families, grouped by their `orbit`."""
        numbers = dict.fromkeys(family.orbit for family in self.families)
        return [[family for family in self.families if family.orbit == n] for n in numbers]

    def holding(self, H: Any, tolerance: float | None = None) -> list[Family]:
        """The families that contain one Hamiltonian, as it stands: no gauge is tried."""
        verdicts = [family.contains(H, tolerance) for family in self.families]
        if any(np.ndim(verdict) for verdict in verdicts):
            raise ValueError("Give one Hamiltonian. For a batch, call `family.contains`.")
        return [family for family, held in zip(self.families, verdicts, strict=True) if held]

    def __repr__(self) -> str:
        return (
            f"Exploration(families: {len(self.families)}, orbits: {len(self.orbits)}, "
            f"Hamiltonians: {len(self.hamiltonians)}, starts: {self.starts}; "
            f"{self.origin.describe_result(self.hamiltonians)})"
        )

    def __str__(self) -> str:
        lines = [repr(self)]
        for number, family in enumerate(self.families):
            lines.append(f"[{number}] {family}")
        lines += [f"Unconfirmed: {family}" for family in self.unconfirmed]
        if not self.families:
            lines.append("No family was found.")
        if len(self.unplaced):
            lines.append(
                f"{len(self.unplaced)} integrable points lie on none of these: see `unplaced`."
            )
        if 2 * self.last_discovery > self.starts:
            lines.append("Families were still turning up at the end: raise `starts` to find more.")
        return "\n".join(lines)

    def to_saved(self) -> Saved:
        arrays, families = pack([each.to_saved() for each in (*self.families, *self.unconfirmed)])
        arrays |= {
            "operators": self.ansatz.operators,
            "basis": self._basis,
            "hamiltonians": self.hamiltonians,
            "unplaced": self.unplaced,
        }
        return arrays, {
            "names": self.ansatz.names,
            "hermitian": self.ansatz.hermitian,
            "families": families,
            "numbers": [self.starts, self.last_discovery, self.seed],
        }

    @property
    def _basis(self) -> np.ndarray:
        """The families' coordinates, which another LAPACK might choose differently."""
        families = (*self.families, *self.unconfirmed)
        return (families[0].component.variety if families else Variety(self.ansatz)).basis

    @classmethod
    def from_saved(cls, arrays: dict[str, np.ndarray], metadata: dict[str, Any]) -> Exploration:
        ansatz = Ansatz(tuple(metadata["names"]), arrays["operators"], metadata["hermitian"])
        variety = Variety(ansatz, arrays["basis"])
        families = [
            Family.from_saved(variety, *each) for each in unpack(arrays, metadata["families"])
        ]
        return cls(
            ansatz,
            arrays["hamiltonians"],
            tuple(family for family in families if family.confirmed),
            tuple(family for family in families if not family.confirmed),
            arrays["unplaced"],
            *metadata["numbers"],
        )


def pack(parts: Sequence[Saved]) -> tuple[dict[str, np.ndarray], list[dict[str, Any]]]:
    """Many objects' arrays under names that do not collide, and their metadata."""
    arrays = {
        f"{name}_{number}": array
        for number, (named, _) in enumerate(parts)
        for name, array in named.items()
    }
    return arrays, [{**metadata, "arrays": list(named)} for named, metadata in parts]


def unpack(arrays: dict[str, np.ndarray], metadata: Sequence[dict[str, Any]]) -> list[Saved]:
    return [
        ({name: arrays[f"{name}_{number}"] for name in each["arrays"]}, each)
        for number, each in enumerate(metadata)
    ]
