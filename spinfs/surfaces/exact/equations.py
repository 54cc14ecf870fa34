"""The exact equations, in the model's parameters, of the branch through one point."""

from collections.abc import Iterator

import numpy as np
import sympy

from rmatrix_jax._common.polynomial import Polynomial
from rmatrix_jax._common.relations import relations_by_degree
from spinfs.surfaces.exact.eigenstates import STATE_SIZE
from spinfs.surfaces.exact.rational import rational_polynomial
from spinfs.surfaces.exact.variety import Variety
from spinfs.surfaces.forms import normalised

# A fit takes half as many points again as it has monomials, and its cost grows with their cube.
_CLOUD_SIZES = (140, 520, 1300, 2800)


def branch_equations(
    variety: Variety, row: np.ndarray, max_degree: int, rng: np.random.Generator
) -> tuple[sympy.Expr, ...] | None:
    """As few expressions as cut out the branch near `row`, or None if no polynomials do.

    A branch that fills a whole region has no equations.
    """
    couplings = variety.couplings
    slopes = [
        [sympy.diff(atom, symbol) for symbol in couplings.symbols] for atom in couplings.atoms
    ]
    at_row = dict(zip(couplings.symbols, map(sympy.Float, row), strict=True))
    tangents = np.array(sympy.Matrix(slopes).xreplace(at_row).evalf(), complex).real
    tangents = np.nan_to_num(tangents) / variety.scales[:, None]
    tangents /= np.linalg.norm(tangents, axis=0, keepdims=True).clip(1e-300)

    def conditions_on_parameters(normals: np.ndarray) -> int:
        if not len(normals):
            return 0
        unit = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-300)
        return int(np.linalg.matrix_rank(unit @ tangents, tol=1e-6 if variety.simple else 2e-3))

    codimension = conditions_on_parameters(variety.normals)
    if codimension == 0:
        return ()
    variables = [sympy.Dummy() for _ in couplings.atoms]
    origin = variety.origin[None, :-STATE_SIZE]
    equations: list[sympy.Expr] = []
    normals = np.empty((0, len(variables)))
    for relations, points in _relations(variety, max_degree, rng):
        # All of one degree are read: at a root of high multiplicity, `codimension` is too low.
        for relation in relations:
            widened = np.vstack([normals, relation.gradient(origin).real])
            if conditions_on_parameters(widened) == len(equations):
                continue
            if (exact := rational_polynomial(relation, variety, points, variables)) is None:
                return None
            at_origin = dict(zip(variables, origin[0] * variety.scales, strict=True))
            own = normalised(_vanishing_factor(exact, at_origin), variables)
            equations.append(own.xreplace(dict(zip(variables, couplings.atoms, strict=True))))
            normals = widened
        if len(equations) >= codimension:
            return tuple(equations)
    return None


def _vanishing_factor(polynomial: sympy.Expr, values: dict[sympy.Symbol, float]) -> sympy.Expr:
    def nearness(factor: sympy.Expr) -> float:
        terms = [float(term.xreplace(values)) for term in sympy.Add.make_args(factor)]
        return abs(sum(terms)) / (sum(map(abs, terms)) if len(terms) > 1 else 1.0)

    factors = [factor for factor, _ in sympy.factor_list(polynomial)[1]]
    return min(factors, key=nearness) if len(factors) > 1 else factors[0]


def _relations(
    variety: Variety, max_degree: int, rng: np.random.Generator
) -> Iterator[tuple[list[Polynomial], np.ndarray]]:
    """The branch's relations by rising degree, each with the points that it was fitted to."""
    points, done = None, 0
    for size in _CLOUD_SIZES:
        points = variety.walk(size, points, rng)
        if len(points) < size:
            return
        cone = np.column_stack([points[:, :-STATE_SIZE], np.ones(len(points))])
        tolerance = 1e-11 if variety.simple else 3e-6
        batches = relations_by_degree(cone, max_degree=max_degree, tolerance=tolerance)
        for degree, relations in enumerate(batches, 1):
            if degree > done:
                done = degree
                yield [Polynomial(r.exponents[:, :-1], r.coefficients) for r in relations], points
        if done == max_degree:
            return
