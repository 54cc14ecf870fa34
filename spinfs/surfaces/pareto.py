"""What a symbolic regression returns: the best equation of each size, and ways to choose one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from spinfs.surfaces.expressions import evaluate, rounded

CRITERIA = ("best", "highest_score")


@dataclass(frozen=True)
class Fit:
    """One equation, ``target = expression``, with its weighted mean squared error `loss`.

    `complexity` counts operators, inputs and constants as PySR wrote them. `score` is the fall in
    log(loss) for each unit of complexity added since the row before. A template fit has neither.

    >>> h = sympy.Symbol("h")
    >>> Fit("gamma", sympy.sqrt(1 - h**2), loss=0.0).predict({"h": [0.6]})
    array([0.8])
    """

    target: str
    expression: sympy.Expr
    loss: float
    complexity: int | None = None
    score: float | None = None

    @property
    def equation(self) -> sympy.Expr:
        """The expression that is 0 on the fitted surface."""
        return sympy.Symbol(self.target) - self.expression

    def predict(self, points: Mapping[str, Any]) -> np.ndarray:
        """The target at `points`; NaN outside the expression's domain."""
        return evaluate(self.expression, points)

    def __repr__(self) -> str:
        return f"{self.target} = {rounded(self.expression)}   (loss {self.loss:.3g})"


@dataclass(frozen=True)
class ParetoFront:
    """PySR's table, from the simplest equation to the most accurate. Index it or print it.

    >>> h = sympy.Symbol("h")
    >>> rows = (Fit("y", sympy.S.One, 1.0, 1, 0.0), Fit("y", h**2, 0.1, 2, 2.3))
    >>> ParetoFront(rows, version="0.16.8").best
    y = h**2   (loss 0.1)
    """

    rows: tuple[Fit, ...]
    version: str  # of PySR

    @property
    def best(self) -> Fit:
        """The highest score among the rows whose loss is within 1.5 times the least."""
        ceiling = 1.5 * min(row.loss for row in self.rows)
        return max((row for row in self.rows if row.loss <= ceiling), key=_score)

    @property
    def highest_score(self) -> Fit:
        """The highest score of all, whatever the loss."""
        return max(self.rows, key=_score)

    def choose(self, criterion: str) -> Fit:
        check_criterion(criterion)
        return getattr(self, criterion)

    def __getitem__(self, index: int) -> Fit:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        lines = [f"complexity       loss   score  {self.rows[0].target} ="]
        for row in self.rows:
            marks = ", ".join(name for name in CRITERIA if self.choose(name) is row)
            note = f"   <- {marks}" if marks else ""
            numbers = f"{row.complexity:10d} {row.loss:10.3e} {_score(row):7.3f}"
            lines.append(f"{numbers}  {rounded(row.expression)}{note}")
        return "\n".join(lines)


def check_criterion(criterion: str) -> None:
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be one of {CRITERIA}, not {criterion!r}.")


def _score(row: Fit) -> float:
    return row.score or 0.0


@dataclass(frozen=True)
class Study:
    """`fronts[value]` holds a Pareto front for each data set drawn at that value of `variable`."""

    variable: str
    fronts: dict[float, tuple[ParetoFront, ...]]

    def values(self, quantity: str, criterion: str = "best") -> np.ndarray:
        """The chosen equations' "loss", "score" or "complexity", of shape (values, repeats)."""
        chosen = [[front.choose(criterion) for front in row] for row in self.fronts.values()]
        return np.array([[getattr(fit, quantity) for fit in row] for row in chosen])

    def __repr__(self) -> str:
        """Means over the repeats, with the equation of least loss."""
        lines = [f"{self.variable:>8} criterion      complexity       loss   score  equation"]
        for index, (value, fronts) in enumerate(self.fronts.items()):
            for criterion in CRITERIA:
                size, loss, score = (
                    self.values(quantity, criterion)[index].mean()
                    for quantity in ("complexity", "loss", "score")
                )
                fit = min((front.choose(criterion) for front in fronts), key=lambda fit: fit.loss)
                numbers = f"{size:10.1f} {loss:10.3e} {score:7.3f}"
                lines.append(f"{value:8g} {criterion:14} {numbers}  {rounded(fit.expression)}")
        return "\n".join(lines)
