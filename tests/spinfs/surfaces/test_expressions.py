import numpy as np
import pytest
import sympy

from spinfs.surfaces import density_weights, evaluate, subsample
from spinfs.surfaces.expressions import parse


def test_names_that_sympy_or_numpy_would_claim():
    points = {"gamma": [1.0], "E": [2.0], "N": [3.0], "beta": [4.0], "sqrt": [5.0]}
    assert evaluate("gamma + E * N - sqrt(beta) + sqrt", points) == [10.0]


def test_pysr_notation():
    found = parse("(square(x0) - -0.5) * cube(min(x0, 1.0e-1))", {"x0": sympy.Symbol("h")})
    assert evaluate(found, {"h": [2.0]}) == pytest.approx([4.5e-3])


@pytest.mark.parametrize("text", ["print(1)", "h.real", "[h]", "h +", "'h'", "max(h)"])
def test_only_formulas_are_read(text):
    with pytest.raises(ValueError, match="Cannot read"):
        parse(text)


def test_subsamples_keep_rows_together_and_repeat():
    points = {"a": np.arange(100.0), "b": -np.arange(100.0)}
    first, second = (subsample(points, 60, seed=3) for _ in range(2))
    assert len(set(first["a"])) == 60
    np.testing.assert_array_equal(first["a"], -second["b"])
    with pytest.raises(ValueError, match="Cannot draw 101"):
        subsample(points, 101)


def test_density_weights_even_out_a_crowded_half(rng):
    h = np.append(rng.uniform(0, 1, 4000), rng.uniform(1, 2, 1000))
    weights = density_weights({"h": h, "gamma": h})
    assert weights[:4000].sum() == pytest.approx(weights[4000:].sum(), rel=0.05)
