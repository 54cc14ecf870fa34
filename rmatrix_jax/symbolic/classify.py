"""Name the class of a two-state Hamiltonian."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algebra.gauge import Gauge
from ..algebra.tensors import site_dimension
from .common_names import common_names
from .given import Accuracy, concrete_hamiltonian, for_each
from .matching import Match, find_matches


@dataclass(frozen=True, eq=False)
class Classification:
    """What `classify` found.

    Attributes:
        matches: one catalogue model for each class that H belongs to, in the order of
            `catalogue.CLASSES`. Each has `name`, `parameters`, `gauge`, `residual`, and the
            `hamiltonian` and `R(u)` that they give in H's own basis.
        common_names: the everyday names that apply, such as "XXZ", most specific first.
        integrable: whether H passes Reshetikhin's test, even if it has no name.
    """

    matches: tuple[Match, ...]
    common_names: tuple[str, ...]
    integrable: bool

    @property
    def name(self) -> str | None:
        """The first class that matches, or None."""
        return self.matches[0].name if self.matches else None

    @property
    def names(self) -> tuple[str, ...]:
        """All classes that match."""
        return tuple(match.name for match in self.matches)

    @property
    def common_name(self) -> str | None:
        """The most specific everyday name, or None."""
        return self.common_names[0] if self.common_names else None

    @property
    def parameters(self) -> Mapping[str, Any] | None:
        """The parameters of the class `name`."""
        return self.matches[0].parameters if self.matches else None

    @property
    def gauge(self) -> Gauge | None:
        """The transformation from the standard form with those parameters to H."""
        return self.matches[0].gauge if self.matches else None

    def __repr__(self) -> str:
        if not self.matches:
            return (
                "Integrable but unnamed: H passes Reshetikhin's test and matches no class."
                if self.integrable
                else "No class: H has no regular difference-form R-matrix."
            )
        first = self.matches[0]
        everyday = f" ({', '.join(self.common_names)})" if self.common_names else ""
        values = ", ".join(f"{key} = {value:.6g}" for key, value in first.parameters.items())
        lines = [f"Class {first.name}{everyday} with {values}"]
        if steps := _describe(first.gauge):
            lines.append(f"  then {', '.join(steps)}")
        if len(self.matches) > 1:
            lines.append(f"  also in {', '.join(self.names[1:])}")
        return "\n".join(lines)


def _describe(gauge: Gauge) -> list[str]:
    rows = "; ".join(" ".join(f"{entry:.6g}" for entry in row) for row in gauge.basis)
    steps = {
        "transposed": gauge.transpose,
        "sites swapped": gauge.swap,
        f"in the basis [{rows}]": not np.allclose(gauge.basis, np.eye(2), rtol=0, atol=1e-12),
        f"shifted by {gauge.shift:.6g}": gauge.shift != 0,
    }
    return [step for step, taken in steps.items() if taken]


def classify(H: Any, *, tolerance: float | None = None, progress: bool | None = None) -> Any:
    """Find the classes of the catalogue that a 4×4 density belongs to, in any gauge.

    Args:
        H: one density, or a batch, which gives nested lists of results.
        tolerance: how far H may lie from a class, relative to its traceless part. The default is
            1e-10, or 3e-6 for 32-bit input. Raise it for an H that is known to fewer digits.
        progress: whether a batch shows a progress bar; by default on a terminal, after a second.

    Returns:
        A `Classification`. Its `name` is None where no class fits.

    >>> found = classify({"XX": 1.0, "YY": 1.0, "ZZ": 0.5})
    >>> found
    Class 6v1 (XXZ) with a1 = 0.5, b1 = -0.5, b2 = -0.5, c1 = 2, c2 = 2
      also in 8v1
    >>> classify({"XX": 1.0, "YY": 1.0, "ZZ": 0.5, "Z": 1.0})
    No class: H has no regular difference-form R-matrix.
    """
    H = concrete_hamiltonian(H, "classify")
    if site_dimension(H) != 2:
        raise ValueError(
            f"Only d = 2 has classes, and this H has d = {site_dimension(H)}. "
            "`integrability` and `closed_form` take larger sites."
        )
    if H.ndim > 2:
        return for_each(lambda h: classify(h, tolerance=tolerance), H, "classify", progress)
    accuracy = Accuracy.of(H, tolerance)
    if not accuracy.integrable:
        return Classification((), (), integrable=False)
    matches = find_matches(H.astype(complex), accuracy.tolerance, accuracy.noise)
    sharpness = min(accuracy.tolerance, 300 * max([accuracy.noise, *(m.residual for m in matches)]))
    return Classification(tuple(matches), common_names(matches, 10 * sharpness), integrable=True)
