"""Expressions as tests of which side of a boundary a point is on, and the choice among them."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np
import sympy

from spinfs.surfaces.exact.zero_set import ZeroSet
from spinfs.surfaces.expressions import compile_formulas
from spinfs.surfaces.forms import masked

_MOST_CONDITIONS = 4


class Sides:
    """The signs of expressions: 0 where a move by `slack` of the ranges could change them."""

    def __init__(self, expressions: Sequence[sympy.Expr], zeros: ZeroSet, slack: float):
        self._function = compile_formulas(expressions, zeros.symbols)
        self._moves = np.diag(slack * zeros.space.width)

    def signs(self, rows: np.ndarray) -> np.ndarray:
        values = self._function(rows)
        changes = [abs(self._function(rows + move[None]) - values) for move in self._moves]
        return np.where(abs(values) <= np.nansum(changes, axis=0), 0, np.sign(values))

    def admit(self, rows: np.ndarray) -> np.ndarray:
        """Where no expression is clearly negative."""
        return self.signs(rows).min(axis=1, initial=0) >= 0

    def agree(self, rows: np.ndarray, verdicts: np.ndarray) -> bool:
        """Whether the verdicts are true just where all are positive, close calls aside."""
        least = self.signs(rows).min(axis=1)
        return bool(np.where(verdicts, least >= 0, ~(least > 0)).all())


def separating(
    candidates: Sequence[sympy.Expr],
    zeros: ZeroSet,
    rows: np.ndarray,
    verdicts: np.ndarray,
    slack: float,
) -> list[sympy.Expr] | None:
    """A few candidates, with signs, that are all non-negative just where the verdict is true."""
    simplest = sorted(dict.fromkeys(candidates), key=lambda c: (c.has(sympy.Float), c.count_ops()))
    signed = [each for candidate in simplest for each in (candidate, -candidate)]
    signs = Sides(simplest, zeros, slack).signs(rows)
    signs = np.stack([signs, -signs], axis=-1).reshape(len(rows), -1)
    # One that vanishes all over the zero set would call every row a close call.
    allowed = (signs[verdicts] >= 0).all(axis=0) & (signs[verdicts] > 0).any(axis=0)
    if (enough := allowed & ~(signs[~verdicts] > 0).any(axis=0)).any():
        return [signed[enough.argmax()]]
    remaining = ~verdicts
    chosen: list[sympy.Expr] = []
    while remaining.any():
        gains = (1 - np.nan_to_num(signs[remaining], nan=-1)).sum(axis=0) * allowed
        if not gains.any() or len(chosen) == _MOST_CONDITIONS:
            return None
        chosen.append(signed[gains.argmax()])
        remaining = remaining & (signs[:, gains.argmax()] > 0)
    return chosen


def at_hand(zeros: ZeroSet, neighbours: Sequence[sympy.Expr]) -> Iterator[sympy.Expr]:
    """Likely boundaries: a zero parameter, another branch, or a meeting of this one's sheets."""
    yield from zeros.symbols
    pins = {equation: 0 for equation in zeros.equations if equation.is_Symbol}
    for neighbour in neighbours:
        yield from with_factors(sympy.S(neighbour.xreplace(pins)))
    # The signs of its derivatives tell a polynomial's real roots apart (Thom's lemma).
    for equation in zeros.equations:
        for symbol in zeros.symbols:
            derivative = equation
            for _ in range(3):
                derivative = derivative.diff(symbol)
                yield from with_factors(derivative)


def with_factors(expression: sympy.Expr) -> Iterator[sympy.Expr]:
    if expression.is_number:
        return
    yield expression.primitive()[1]
    polynomial, parts = masked(expression)
    if not polynomial.has(sympy.Float):
        for factor, _ in sympy.factor_list(polynomial)[1]:
            if not (restored := factor.xreplace(parts)).is_number:
                yield restored


def cuts_between(roots: np.ndarray, symbol: sympy.Symbol) -> list[sympy.Expr]:
    """A short decimal between neighbouring roots, and the span between any two of those."""
    cuts = []
    for below, above in pairwise(np.sort(roots)):
        middles = (f"{(below + above) / 2:.{digits}g}" for digits in range(1, 18))
        cuts.append(symbol - sympy.Rational(next(m for m in middles if below < float(m) < above)))
    return [*cuts, *(first * second for first, second in combinations(cuts, 2))]


def inequality(expression: sympy.Expr) -> sympy.Basic:
    """expression ≥ 0, with its negative terms moved across."""
    terms = sympy.Add.make_args(expression)
    smaller = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
    larger = expression + smaller
    if smaller.is_number or (larger.is_Symbol and not smaller.is_Symbol):
        return sympy.Ge(larger, smaller, evaluate=False)
    return sympy.Le(smaller, larger, evaluate=False)
