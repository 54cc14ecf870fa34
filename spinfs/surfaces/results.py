"""What `discover` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from spinfs.surfaces.band import Band
from spinfs.surfaces.expressions import compile_formulas, rounded
from spinfs.surfaces.forms import masked, roots
from spinfs.surfaces.pareto import Fit, ParetoFront
from spinfs.surfaces.points import Points, check_name, count

# Stands among the conditions of a branch when no inequalities could be found for it.
UNRESOLVED = sympy.Symbol("is_factorized")

_LONGEST_SOLUTION = 160


@dataclass(frozen=True)
class Branch:
    """One irreducible piece of the factorized set: where `equations` are 0 and `conditions` hold.

    A surface has one equation, a line in three parameters has two, and a whole region has none.
    The conditions are those needed inside the ranges that were searched. If no inequalities could
    be found for them, they are the one symbol ``is_factorized``: test each point with that
    function. `points` are certified, unless the branch is a `fit` by PySR.
    """

    equations: tuple[sympy.Expr, ...]
    conditions: tuple[sympy.Basic, ...]
    points: Points
    fit: Fit | None = None

    @property
    def equation(self) -> sympy.Expr:
        """One expression that is 0 on the branch: for several equations, the sum of squares."""
        if len(self.equations) == 1:
            return self.equations[0]
        return sympy.Add(*(equation**2 for equation in self.equations))

    def solve(self, name: str) -> list[sympy.Expr]:
        """The equation solved for one parameter: those of its roots that the points lie on."""
        check_name(name, self.points, "The parameter to solve for")
        if self.fit is not None:
            if name != self.fit.target:
                raise ValueError(f"PySR fitted {self.fit.target}. Run it with target={name!r}.")
            return [self.fit.expression]
        symbol = sympy.Symbol(name)
        if len(self.equations) != 1 or not self.equation.has(symbol):
            raise ValueError(f"The branch {self} does not give {name} in terms of the others.")

        symbols = [sympy.Symbol(each) for each in self.points]
        rows, truth = np.column_stack(list(self.points.values())), self.points[name]
        solutions = sorted(roots(self.equation, symbol), key=sympy.count_ops)
        values = compile_formulas(solutions, symbols)(rows + 0j)
        # A root loses half its digits where it meets another.
        matches = abs(values - truth[:, None]) <= 1e-6 * (abs(truth).max() or 1.0)
        if matches.any(axis=1).mean() < 0.9:
            raise ValueError(f"{self.equation} = 0 has no closed form for {name}. Choose another.")
        needed, open_rows = [], matches.any(axis=1)
        while open_rows.any():
            needed.append(int(matches[open_rows].sum(axis=0).argmax()))
            open_rows &= ~matches[:, needed[-1]]
        return [solutions[index] for index in needed]

    def __repr__(self) -> str:
        if self.fit is not None:
            return repr(self.fit)
        text = ", ".join(f"{rounded(each, 12)} = 0" for each in self.equations)
        if UNRESOLVED in self.conditions:
            lead = f"{text}, but" if self.equations else "the ranges, but"
            return f"{lead} only in part: test each point with is_factorized"
        if self.conditions:
            lead = f"{text}, where" if self.equations else "the whole region where"
            return f"{lead} {' and '.join(rounded(each, 6) for each in self.conditions)}"
        return text or "everywhere"


@dataclass(frozen=True)
class Discovery:
    """The factorized set of a model. Print it for a summary.

    Attributes:
        branches: the main one first. That is the surface whose equation ties most parameters.
        points: every point found, whether or not an equation was found for it.
        message: what was found and how it was checked, in words.
        target: the parameter that the summary solves for.
        sites: the ring on which the points were certified; None for the infinite chain.
        evaluations: how many ground states were computed to find and check the branches.
        band: the infinite chain's intervals of zero negativity, which are sought unless a surface
            holds without conditions.
        front: PySR's whole table, if PySR was used.
    """

    branches: tuple[Branch, ...]
    points: Points
    message: str
    target: str
    sites: int | None
    evaluations: int
    band: Band | None = None
    front: ParetoFront | None = None

    @property
    def equation(self) -> sympy.Expr | None:
        """The main branch's equation, or None if no branch is a surface."""
        surface = self.branches and len(self.branches[0].equations) == 1
        return self.branches[0].equation if surface else None

    def solve(self, name: str | None = None) -> list[sympy.Expr]:
        """The main branch's equation solved for `name`, or else for `target`."""
        if self.equation is None:
            raise ValueError(f"There is no equation to solve. {self.message}")
        return self.branches[0].solve(name or self.target)

    def summary(self) -> dict[str, Any]:
        """The result as plain text and numbers, ready for JSON."""
        branches = [
            {
                "equations": list(map(str, branch.equations)),
                "conditions": list(map(str, branch.conditions)),
                "points": count(branch.points),
            }
            for branch in self.branches
        ]
        band = self.band and {
            "along": self.band.along,
            "edges": [
                [None if np.isnan(edge) else float(edge) for edge in pair]
                for pair in zip(self.band.lower, self.band.upper, strict=True)
            ],
            "at": {name: values.tolist() for name, values in self.band.at.items()},
        }
        return {
            "equation": None if self.equation is None else str(self.equation),
            "branches": branches,
            "band": band or None,
            "sites": self.sites,
            "evaluations": self.evaluations,
            "message": self.message,
        }

    def _solved_briefly(self) -> str:
        """The main branch solved for the target, if that is short."""
        if self.equation is None or self.equation.is_Symbol or self.front is not None:
            return ""
        polynomial, parts = masked(self.equation)
        target = sympy.Symbol(self.target)
        if any(part.has(target) for part in parts.values()):
            return ""
        if sympy.degree(polynomial, target) not in (1, 2):
            return ""
        text = " or ".join(f"{target} = {rounded(root, 12)}" for root in self.solve())
        return text if len(text) < _LONGEST_SOLUTION else ""

    def __repr__(self) -> str:
        lines = [*map(repr, self.branches), self.message]
        if solved := self._solved_briefly():
            lines[0] += f"\n    {solved}"
        if self.band:
            lines.append(f"Not factorized, but in .band: {self.band}.")
        return "\n".join(lines)
