import json

import numpy as np
import pytest
import sympy

from rmatrix_jax._common.polynomial import Polynomial
from rmatrix_jax._common.relations import find_relations, relations_by_degree

x, y, z, w = sympy.symbols("x y z w")


def expressions(relations):
    return [
        relation.expression([x, y, z, w][: relation.exponents.shape[1]]) for relation in relations
    ]


def complex_normal(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def test_a_real_surface_with_noise_gets_its_exact_equation(rng):
    gamma, delta = rng.random((2, 200))
    h = np.sqrt((1 + delta) ** 2 - 3 * gamma**2 / 7)
    points = np.stack([h, gamma, delta], axis=1) + 1e-12 * rng.normal(size=(200, 3))
    (relation,) = find_relations(points)
    assert relation.exact
    assert expressions([relation]) == [sympy.expand(7 * x**2 + 3 * y**2 - 7 * (1 + z) ** 2)]


def test_multiples_of_lower_relations_are_not_listed_again(rng):
    s, t = complex_normal(rng, 2, 200)
    twisted_cubic = np.stack([s**3, s**2 * t, s * t**2, t**3], axis=1)
    for weights in (None, np.arange(4.0)):
        found = relations_by_degree(twisted_cubic, max_degree=4, tolerance=1e-9, weights=weights)
        linear, quadrics, cubics, quartics = found
        assert linear == cubics == quartics == []
        assert set(expressions(quadrics)) == {x * z - y**2, x * w - y * z, y * w - z**2}


def test_the_degree_rises_until_the_codimension_is_reached(rng):
    t = rng.normal(size=100)
    curve = np.stack([2 * t + 1, t, t**3, 0 * t], axis=1)
    found = find_relations(curve, codimension=3)
    assert expressions(found) == [w, x - 2 * y - 1, y**3 - z]


def test_algebraic_coefficients_are_exact_and_others_are_marked(rng):
    t = complex_normal(rng, 60)
    (cube_root,) = find_relations(np.stack([t, np.exp(2j * np.pi / 3) * t], 1), homogeneous=True)
    root = (-1 + sympy.sqrt(-3)) / 2
    assert sympy.expand(expressions([cube_root])[0].subs(y, root * x)) == 0
    (inexact,) = find_relations(np.stack([t, np.pi * t**2], 1))
    assert not inexact.exact
    for relation in (cube_root, inexact):
        copy = Polynomial.from_json(json.loads(json.dumps(relation.to_json())))
        assert expressions([copy]) == expressions([relation])


@pytest.mark.parametrize("width", [0.01, 1.0, 5.0])
def test_a_transcendental_curve_has_no_relation(rng, width):
    t = width * rng.random(400)
    assert find_relations(np.stack([t, np.exp(t)], axis=1), max_degree=8) == []


def test_one_point_off_the_curve_refutes_the_relation(rng):
    for stray in range(10):
        t = rng.normal(size=30)
        points = np.stack([t, t**2], axis=1)
        points[stray, 1] += 1e-3
        assert find_relations(points, max_degree=2) == []


def test_bad_points_are_refused():
    with pytest.raises(ValueError, match="finite"):
        find_relations([[1.0, np.nan]])
