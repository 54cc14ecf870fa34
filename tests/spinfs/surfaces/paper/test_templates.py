import numpy as np
import pytest
import sympy

from spinfs.surfaces import Fit, ParetoFront, evaluate, fit_template, limit
from spinfs.surfaces.expressions import parse


def test_the_papers_power_law(rng):
    a, b = rng.uniform(0.5, 2, (2, 200))
    fit = fit_template("2.1 * a^1.2 * b^2.3", {"a": a, "b": b, "z": 10 * a**2.5 * b**3.2}, "z")
    assert sorted(map(float, fit.expression.atoms(sympy.Float))) == pytest.approx([2.5, 3.2, 10])


def test_equation_12_is_polished_to_the_true_constant(rng):
    points = {"h": rng.uniform(0, 2.5, 500), "delta": rng.uniform(0, 1, 500)}
    points["gamma"] = evaluate("sqrt(max(0, (delta + 1)^2 - h^2))", points)
    rough = Fit("gamma", parse("sqrt(max(0, (delta + 0.9629)^2 - h^2))"), 0.01)
    (constant,) = fit_template(rough, points).expression.atoms(sympy.Float)
    assert float(constant) == pytest.approx(1, abs=1e-8)


def test_weights_give_a_weighted_mean():
    fit = fit_template("c", {"y": [0.0, 1.0]}, "y", weights=[1, 3])
    assert (float(fit.expression), fit.loss) == pytest.approx((0.75, 0.1875))


def test_an_undefined_template_is_refused():
    with pytest.raises(ValueError, match="undefined at 1 of 2"):
        fit_template("1.0 * sqrt(h)", {"h": [-1, 1], "y": [0, 1]}, "y")


def test_limits():
    reduced = limit("sqrt(1 - 0.99998 * min(1.0, h^2 + k^2))", k=0)
    assert evaluate(reduced, {"h": [0.6]}) == pytest.approx([np.sqrt(1 - 0.99998 * 0.36)])
    assert limit("h * sin(k) / k", k=0) == sympy.Symbol("h")


def test_best_and_highest_score_differ_as_in_the_papers_table_2():
    table = [(0.0119, 6, 0.528), (1.45e-5, 7, 6.71), (5.81e-6, 8, 0.918), (5e-6, 9, 0.15)]
    front = ParetoFront(tuple(Fit("y", sympy.S.One, *row) for row in table), "0.16.8")
    assert (front.best.complexity, front.highest_score.complexity) == (8, 7)
