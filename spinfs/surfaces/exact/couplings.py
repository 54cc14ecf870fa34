"""A model's couplings as polynomials with rational coefficients in a few *atoms*.

An atom is a parameter, or a part of a coupling that is no polynomial: 2^−α, cos θ, √2, or a
constant that is no simple fraction. Letting the atoms vary independently makes every surface
algebraic, and its equation follows on putting their formulas back.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import mpmath
import numpy as np
import sympy

from rmatrix_jax._common.polynomial import build_monomial, monomial_values
from spinfs.surfaces.exact.tracing import Formulas, candidate_formulas
from spinfs.surfaces.expressions import compile_formulas
from spinfs.surfaces.space import Space


@dataclass(frozen=True)
class Couplings:
    """The coupling of ``strings[t]`` is Σₘ coefficients[m, t] Πₐ atoms[a]^exponents[m, a]."""

    strings: tuple[str, ...]
    symbols: tuple[sympy.Symbol, ...]  # the free parameters
    atoms: tuple[sympy.Expr, ...]
    exponents: np.ndarray
    coefficients: np.ndarray  # of SymPy rationals

    def __call__(self, atoms: np.ndarray) -> np.ndarray:
        """The couplings for rows of atom values, which may be complex or mpmath numbers."""
        if atoms.dtype == object:
            exact = np.frompyfunc(lambda c: mpmath.mpf(c.p) / c.q, 1, 1)(self.coefficients)
            return monomial_values(self.exponents, atoms) @ exact
        return monomial_values(self.exponents, atoms) @ self._floats

    @cached_property
    def atom_values(self) -> Callable[[np.ndarray], np.ndarray]:
        """From rows of parameters to rows of atoms."""
        return compile_formulas(self.atoms, self.symbols)

    @cached_property
    def _floats(self) -> np.ndarray:
        return self.coefficients.astype(float)

    def natural_scales(self, atoms: np.ndarray) -> np.ndarray:
        """For each atom, the power of two by which it must move to change the chain markedly."""
        steps, here = 2.0 ** np.arange(-60, 61), self(atoms[None])
        scales = []
        for direction in np.eye(len(atoms)):
            with np.errstate(all="ignore"):
                moved = self(atoms[None] + steps[:, None] * direction[None])
                marked = abs(moved - here).max(axis=1) > 0.5 * abs(here).max()
            scales.append(steps[marked.argmax()] if marked.any() and not marked[0] else 1.0)
        return np.array(scales)


def read_couplings(space: Space) -> Couplings | None:
    """The model in exact form, checked against its own values, or None if it cannot be read."""
    rows = space.draw(32, np.random.default_rng(1))
    chain = space.chain(rows)
    truth = dict(zip(chain.strings, chain.columns, strict=True))
    # A model in jax.numpy gives 32-bit values when 64-bit mode is off.
    rounding = max(np.finfo(column.dtype).eps for column in chain.columns)
    tolerance = 200 * rounding * max(abs(column).max() for column in chain.columns)
    for formulas in candidate_formulas(space):
        couplings = _as_polynomials(formulas, space)
        values = dict(zip(couplings.strings, couplings(couplings.atom_values(rows)).T, strict=True))
        errors = [values.get(string, 0) - truth.get(string, 0) for string in values | truth]
        if all((abs(error) <= tolerance).all() for error in errors):
            return couplings
    return None


def _as_polynomials(formulas: Formulas, space: Space) -> Couplings:
    symbols = tuple(sympy.Symbol(name) for name in space.names)
    constants: dict[sympy.Symbol, sympy.Float] = {}
    floats = sorted(set().union(*(formula.atoms(sympy.Float) for formula in formulas.values())))
    exact = {number: _exact(float(number), constants) for number in floats}
    strings = tuple(sorted(formulas))
    # SymPy wants at least one variable, even if no coupling depends on any.
    expressions = [*(formulas[string].xreplace(exact) for string in strings), symbols[0]]
    polynomials, options = sympy.parallel_poly_from_expr(expressions, domain=sympy.QQ)
    tables = [polynomial.as_dict() for polynomial in polynomials[:-1]]
    monomials = sorted(set().union(*tables)) or [(0,) * len(options.gens)]
    exponents = np.array(monomials)

    position = {symbol: index for index, symbol in enumerate(symbols)}
    used = np.flatnonzero(exponents.any(axis=0)).tolist() or [0]
    used.sort(key=lambda index: position.get(options.gens[index], len(symbols)))
    atoms = [options.gens[index].xreplace(constants) for index in used]
    exponents, varying = exponents[:, used], exponents.any(axis=1)
    if 0 < varying.sum() < len(atoms):
        # Whole products, such as h cos θ and h sin θ, are fewer and give a far lower degree.
        atoms = [build_monomial(atoms, row) for row in exponents[varying].tolist()]
        exponents = np.eye(len(exponents), dtype=int)[:, varying]
    coefficients = [[table.get(m, sympy.S.Zero) for table in tables] for m in monomials]
    return Couplings(strings, symbols, tuple(atoms), exponents, np.array(coefficients, object))


def _exact(value: float, constants: dict[sympy.Symbol, sympy.Float]) -> sympy.Expr:
    """A fraction, the root of one, or a fraction of one of `constants`, which grow as needed."""
    if (fraction := _fraction(value, decimals=12)) is not None:
        return fraction
    if (square := _fraction(value**2, decimals=6)) is not None:
        return sympy.sqrt(square) * int(math.copysign(1, value))
    for symbol, constant in constants.items():
        if (ratio := _fraction(value / float(constant), decimals=6)) is not None:
            return ratio * symbol
    symbol = sympy.Dummy()
    constants[symbol] = sympy.Float(abs(value))
    return symbol * int(math.copysign(1, value))


def _fraction(value: float, decimals: int) -> sympy.Rational | None:
    """The short decimal or the simple fraction that `value` is, but for a few roundings."""
    for guess in Fraction(value).limit_denominator(10_000), Fraction(f"{value:.{decimals - 1}e}"):
        if math.isclose(guess, value, rel_tol=2e-15):
            return sympy.Rational(guess)
    return None
