import numpy as np
import pytest
import sympy
from sympy import I, Rational, sqrt

from rmatrix_jax.symbolic.constants import exact_readings, roots_in_field, tidy


@pytest.mark.parametrize(
    "number",
    [1 + sqrt(2), sqrt(6) + sqrt(10) + sqrt(15) + I, 2 + sqrt(1 + 2 * I), sqrt(5 + sqrt(3)) - 1],
)
def test_reciprocals_have_no_root_in_a_denominator(number):
    reciprocal = tidy(1 / number)
    assert all(power.exp > 0 for power in reciprocal.atoms(sympy.Pow))
    assert tidy(reciprocal * number - 1) == 0


def test_hidden_zeros_are_found_and_small_numbers_kept():
    assert tidy(sqrt(3 + 2 * sqrt(2)) - 1 - sqrt(2)) == 0
    assert tidy(sympy.cos(1) ** 2 + sympy.sin(1) ** 2 - 1 + Rational(1, 10**30)) != 0


def test_roots_outside_the_field_are_left_out():
    x = sympy.Symbol("x")
    assert roots_in_field(sympy.Poly((x - sqrt(2)) * (x**2 - 3), x).all_coeffs()) == [sqrt(2)]


def test_only_simple_entries_are_read_as_exact(rng):
    simple = np.array([[0.3, 1j / 3], [0.75**0.5, 0]])
    (reading,) = exact_readings(simple, simple)
    assert reading.tolist() == [[Rational(3, 10), I / 3], [sqrt(3) / 2, 0]]
    noise = rng.normal(size=(2, 2))
    assert not list(exact_readings(noise, noise))
