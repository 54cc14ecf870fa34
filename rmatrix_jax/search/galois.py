"""Points of the family that results from changing the sign of a square root in another's relations.

Reshetikhin's equations have rational coefficients, so in a rational ansatz that is a family too,
although no map of Hamiltonians leads to it and the random starts may be slow to find it.
"""

import numpy as np

from .._common.linear_algebra import svd
from .._common.polynomial import Polynomial
from .component import Component
from .descent import RESIDUAL
from .tracking import correct, frames
from .variety import unit

_STARTS = 16
_STEPS = 60


def conjugate_points(component: Component, rng: np.random.Generator) -> np.ndarray:
    """One integrable point for each square root in the relations, where one is found."""
    ideal, variety = component.ideal, component.variety
    points = [component.points[:0]]
    numbers = [number for each in ideal.linear + ideal.nonlinear for number in each.numbers or ()]
    roots = {part.radicand for each in numbers for part in (each.real, each.imag) if part.multiple}
    for radicand in sorted(roots) if ideal.exact and ideal.cuts_out else ():
        linear, forms, nonlinear = (
            [_conjugate(each, radicand) for each in group] for group in ideal.groups.values()
        )
        ends = _zeros(component, linear, forms, nonlinear, rng)
        ends, norms = correct(variety.equations, unit(ends.real if variety.real else ends), steps=6)
        if len(ends := ends[norms < RESIDUAL]):
            here = frames(variety.equations, ends)
            points.append(ends[None, np.lexsort((-here.margin, here.nullity, ~here.clear))[0]])
    return np.concatenate(points)


def _conjugate(polynomial: Polynomial, radicand: int) -> Polynomial:
    multiples = [
        [float(part.multiple) * (part.radicand == radicand) for part in (each.real, each.imag)]
        for each in polynomial.numbers or ()
    ]
    change = 2 * np.sqrt(radicand) * (np.array(multiples) @ [1, 1j])
    return Polynomial(polynomial.exponents, polynomial.coefficients - change)


def _zeros(
    component: Component,
    linear: list[Polynomial],
    forms: list[Polynomial],
    nonlinear: list[Polynomial],
    rng: np.random.Generator,
) -> np.ndarray:
    """Points that obey the relations, by Gauss-Newton from random ones that obey the linear."""
    variety = component.variety
    conditions = np.array([np.zeros(variety.size), *(f(variety.to_couplings) for f in linear)])
    span = svd(conditions)[2][-len(component.span) :].conj()
    x = unit(variety.normal(rng, _STARTS, variety.size) @ span.conj().T)
    to_forms = np.array([form(span @ variety.to_couplings) for form in forms])
    for _ in range(_STEPS if nonlinear else 0):
        values = x @ to_forms.T
        residual = np.stack([each(values) for each in nonlinear], axis=1)[..., None]
        matrix = np.stack([each.gradient(values) for each in nonlinear], axis=1) @ to_forms
        matrix = matrix - (matrix @ x[..., None]) * x[:, None, :].conj()
        adjoint = matrix.conj().swapaxes(1, 2)
        damping = 0.1 * np.linalg.norm(residual, axis=1, keepdims=True) + 1e-12
        normal = adjoint @ matrix + damping * np.eye(len(span))[None]
        x = unit(x - np.linalg.solve(normal, adjoint @ residual)[..., 0])
    return x @ span
