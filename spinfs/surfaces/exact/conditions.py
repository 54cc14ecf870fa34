"""Where on its equation's zero set a branch really is factorized.

An equation also has solutions at which the product state is excited, or not real. Inequalities
that tell these apart are first sought among expressions at hand, then fitted to the boundary, and
in either case accepted only if the ground state agrees just inside and just outside of them.
"""

from collections.abc import Callable, Sequence

import numpy as np
import sympy

from spinfs.surfaces.exact.boundary import boundary_guesses
from spinfs.surfaces.exact.inequalities import (
    Sides,
    at_hand,
    cuts_between,
    inequality,
    separating,
)
from spinfs.surfaces.exact.zero_set import ZeroSet
from spinfs.surfaces.results import UNRESOLVED

Judge = Callable[[np.ndarray], np.ndarray]

_PAIRS = 48


def find_conditions(
    zeros: ZeroSet,
    rows: np.ndarray,
    verdicts: np.ndarray,
    judge: Judge,
    neighbours: Sequence[sympy.Expr],
    margin: float,
) -> tuple[sympy.Basic, ...]:
    """Inequalities that hold on those `rows` whose verdict is true, and on no others.

    `judge` gives the verdict on further rows, and is trusted from `margin` off a boundary.
    `neighbours` are the other branches' equations.
    """
    if verdicts.all():
        return ()
    slack = margin / 10
    candidates = list(at_hand(zeros, neighbours))
    if zeros.dimension == 0 and len(zeros.symbols) == 1:
        candidates += cuts_between(rows[:, 0], zeros.symbols[0])
    for fit_boundary in (False, True):
        if fit_boundary:
            inner, outer = _bisect(zeros, *_straddling(zeros, rows, verdicts), judge, margin / 1e3)
            candidates += boundary_guesses(zeros, (inner + outer) / 2, margin / 10)
        # Each refuted choice leaves counterexamples, which steer the next one.
        for _ in range(3):
            if (chosen := separating(candidates, zeros, rows, verdicts, slack)) is None:
                break
            sides = Sides(chosen, zeros, slack)
            tests = _near_boundary(zeros, rows, verdicts, sides.admit, margin)
            rows, verdicts = np.vstack([rows, tests]), np.append(verdicts, judge(tests))
            if sides.agree(rows, verdicts):
                chosen = _for_either_sign(chosen, zeros, rows, verdicts, judge, slack)
                return tuple(map(inequality, chosen))
    return (UNRESOLVED,)


def satisfied(
    conditions: Sequence[sympy.Basic], zeros: ZeroSet, rows: np.ndarray, margin: float
) -> np.ndarray:
    """Which rows meet the conditions, or miss them by less than `margin`."""
    known = [condition.gts - condition.lts for condition in conditions if condition != UNRESOLVED]
    return Sides(known, zeros, margin).admit(rows)


def _straddling(
    zeros: ZeroSet, rows: np.ndarray, verdicts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a factorized row and another, near each other and spread along the boundary."""
    inner, outer = rows[verdicts], rows[~verdicts]
    distances = np.linalg.norm(
        (inner[:, None] - outer[None]) / zeros.space.width[None, None], axis=-1
    )
    pairs = {(i, j) for i, j in enumerate(distances.argmin(axis=1))}
    pairs |= {(i, j) for j, i in enumerate(distances.argmin(axis=0))}
    first, second = np.array(sorted(pairs, key=lambda pair: distances[pair])[:_PAIRS]).T
    return inner[first], outer[second]


def _bisect(
    zeros: ZeroSet, inner: np.ndarray, outer: np.ndarray, judge: Judge, gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Close each pair to within `gap` along the zero set. Pairs on separate sheets are dropped."""
    closed = [(inner[:0], outer[:0])]
    previous = np.full(len(inner), np.inf)
    while len(inner):
        distance = np.linalg.norm((inner - outer) / zeros.space.width[None], axis=1)
        closed.append((inner[distance <= gap], outer[distance <= gap]))
        middle, found = zeros.project((inner + outer) / 2)
        going = found & (distance > gap) & (distance < 0.9 * previous)
        inner, outer, middle, previous = (a[going] for a in (inner, outer, middle, distance))
        inside = judge(middle)[:, None]
        inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
    inners, outers = zip(*closed, strict=True)
    return np.vstack(inners), np.vstack(outers)


def _near_boundary(
    zeros: ZeroSet, rows: np.ndarray, verdicts: np.ndarray, predict: Judge, margin: float
) -> np.ndarray:
    """Rows about `margin` to either side of the boundary that `predict` draws."""
    inner, outer = _bisect(zeros, *_straddling(zeros, rows, verdicts), predict, margin)
    beyond, found = zeros.project(
        zeros.space.clip(np.vstack([2 * inner - outer, 2 * outer - inner]))
    )
    return beyond[found]


def _for_either_sign(
    chosen: list[sympy.Expr],
    zeros: ZeroSet,
    rows: np.ndarray,
    verdicts: np.ndarray,
    judge: Judge,
    slack: float,
) -> list[sympy.Expr]:
    """γ² − d² in place of γ − d, if the chain agrees that the signs do not matter."""
    terms = sympy.Add.make_args(chosen[0])
    linear = chosen[0].is_polynomial() and sympy.total_degree(chosen[0]) == 1
    if len(chosen) != 1 or len(terms) != 2 or not linear:
        return chosen
    squared = [sympy.Add(*(-(t**2) if t.could_extract_minus_sign() else t**2 for t in terms))]
    sides, sample = Sides(squared, zeros, slack), rows[:: max(1, len(rows) // 24)]
    flips = [
        [-1 if s == flipped else 1 for s in zeros.symbols] for flipped in squared[0].free_symbols
    ]
    images = (sample[None] * np.array(flips)[:, None]).reshape(-1, len(zeros.symbols))
    if not sides.agree(rows, verdicts) or not zeros.contains(images).all():
        return chosen
    try:
        return squared if sides.agree(images, judge(images)) else chosen
    except ValueError:  # the model is not defined there
        return chosen
