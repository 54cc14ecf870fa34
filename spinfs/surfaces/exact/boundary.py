"""Short polynomials that vanish on a piece of a branch's boundary.

Boundary points come from bisecting verdicts, so they have few digits, some are far off, and they
lie on several pieces. Every small set of monomials is therefore fitted to small sets of points,
and a fit counts if many other points lie on it too. These are guesses for the ground state to test.
"""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import sympy

from rmatrix_jax._common.polynomial import build_monomial, monomial_values
from spinfs.surfaces.exact.inequalities import with_factors
from spinfs.surfaces.exact.zero_set import ZeroSet

_MOST_TERMS = 4
_MOST_MONOMIALS = 21
_MOST_GUESSES = 24
_TRIALS = 8
_LARGEST_DENOMINATOR = 64
# Some p/q is close to any number. It counts if p q times its relative error is below this.
_COINCIDENCE = 1e-4


def boundary_guesses(zeros: ZeroSet, boundary: np.ndarray, tolerance: float) -> list[sympy.Expr]:
    """Candidates, for points that are within `tolerance` of the ranges from the boundary."""
    if not len(boundary):
        return []
    powers = [p for p in product(range(3), repeat=len(zeros.symbols)) if sum(p) <= 2]
    exponents = np.array(sorted(powers, key=sum)[:_MOST_MONOMIALS])
    values = monomial_values(exponents, boundary)
    moves = np.diag(tolerance * zeros.space.width)
    changes = np.stack([monomial_values(exponents, boundary + m[None]) - values for m in moves])
    scales = abs(values).max(axis=0) + abs(changes).max(axis=(0, 1))
    values, changes = values / scales[None], changes / scales[None, None]
    monomials = [build_monomial(zeros.symbols, row) for row in exponents.tolist()]

    rng, guesses, pieces = np.random.default_rng(0), [], set()
    # A curve's boundary is single points, through which any longer polynomial could be laid.
    most_terms = 2 if zeros.dimension == 1 else _MOST_TERMS
    for size in range(2, min(most_terms, len(exponents), len(boundary) + 1) + 1):
        terms = np.array(list(combinations(range(len(exponents)), size)))
        chosen = np.array(
            [rng.choice(len(boundary), size - 1, replace=False) for _ in range(_TRIALS)]
        )
        # Axes: set of terms, trial, point, term.
        systems = values[chosen[None, :, :, None], terms[:, None, None, :]]
        fits = np.linalg.svd(systems)[2][..., -1, :]
        errors = abs(np.einsum("psk,stk->stp", values[:, terms], fits))
        allowed = np.linalg.norm(np.einsum("mpsk,stk->mstp", changes[:, :, terms], fits), axis=0)
        on = errors <= allowed
        # Any fit passes through its own points. Only a boundary of single points has no others.
        needed = 1 if zeros.dimension == 1 else size + 2
        for index in np.flatnonzero(on.sum(axis=2).max(axis=1) >= needed):
            for members in on[index][on[index].sum(axis=1) >= needed]:
                fit = np.linalg.svd(values[members][:, terms[index]])[2][-1]
                piece = index, size, members.tobytes()
                if piece not in pieces and abs(fit).min() > 1e-3:
                    pieces.add(piece)
                    own = terms[index]
                    limits = np.linalg.norm(changes[:, members][:, :, own] @ fit, axis=0)
                    numbers = _simplest(fit, values[members][:, own], limits, scales[own])
                    guess = sympy.Add(
                        *(n * monomials[t] for n, t in zip(numbers, own, strict=True))
                    )
                    guesses.append((-members.sum(), guess))
    # Exact ones first, then those that more points lie on.
    ranked = sorted(guesses, key=lambda guess: (guess[1].has(sympy.Float), guess[0]))
    best = list(dict.fromkeys(expression for _, expression in ranked))[:_MOST_GUESSES]
    return [factor for expression in best for factor in with_factors(expression)]


def _simplest(
    fit: np.ndarray, values: np.ndarray, limits: np.ndarray, scales: np.ndarray
) -> list[sympy.Number]:
    """The unscaled coefficients: simple fractions if those fit too, and otherwise decimals."""
    ratios = fit / scales * (unit := scales[-1] / fit[-1])
    fractions = [Fraction(ratio).limit_denominator(_LARGEST_DENOMINATOR) for ratio in ratios]
    fits = (abs(values @ (np.array(fractions, float) * scales / unit)) <= limits).all()
    error, denominator = abs(fractions[0] - ratios[0]), fractions[0].denominator
    if fits and (len(fit) > 2 or error * denominator**2 < _COINCIDENCE):
        return list(map(sympy.Rational, fractions))
    return [*(sympy.Float(f"{ratio:.6g}") for ratio in ratios[:-1]), sympy.S.One]
