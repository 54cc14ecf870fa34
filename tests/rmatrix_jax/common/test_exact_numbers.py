import numpy as np
import pytest
from sympy import I, Rational, sqrt

from rmatrix_jax._common.exact_numbers import recognise


@pytest.mark.parametrize(
    "number",
    [
        Rational(0),
        Rational(-381, 1000),
        Rational(1234, 9973),
        I * 7,
        (1 + sqrt(5)) / 2,
        Rational(3, 10) - 7 * sqrt(2) / 10,
        -sqrt(91) / 10,
        (-1 + sqrt(-3)) / 2,
        sqrt(2) + I * (2 - sqrt(3)),
    ],
)
def test_simple_numbers_are_found_through_noise(number):
    found = recognise(complex(number) + 4e-13 - 3e-13j, 1e-12)
    assert found.to_sympy() == number.expand()
    assert complex(found) == pytest.approx(complex(number), abs=1e-15)


@pytest.mark.parametrize("value", [np.pi, 1 + np.e * 1j, 2 ** (1 / 3), 0.5 + 1e-9, np.nan, np.inf])
def test_other_numbers_are_refused(value):
    assert recognise(value, 1e-12) is None


@pytest.mark.parametrize("tolerance", [1e-5, 1e-9, 1e-13])
def test_random_numbers_rarely_pass(tolerance, rng):
    assert sum(recognise(x, tolerance) is not None for x in rng.uniform(0.1, 3, 500)) <= 5
