import math

import jax.numpy as jnp
import numpy as np
import pytest
import sympy

import rmatrix_jax as rj
from rmatrix_jax.symbolic import catalogue

P, ONE = rj.permutation(2), np.eye(4)
EPSILON = [[0, 1], [-1, 0]]


def six_vertex(u, eta=0.7):
    """The textbook weights, which take real u only and have R(0) = sin(η) P."""
    a, b, c = math.sin(u + eta), math.sin(u), math.sin(eta)
    return [[a, 0, 0, 0], [0, b, c, 0], [0, c, b, 0], [0, 0, 0, a]]


def test_a_textbook_solution():
    report = rj.check_r_matrix(six_vertex, crossing=(EPSILON, 0.9), eta=0.9)
    assert report and report.regular and report.unitary and report.crossing_symmetric
    expected = (P * (1 - ONE) + np.diag([1, 0, 0, 1]) * np.cos(0.9)) / np.sin(0.9)
    np.testing.assert_allclose(report.hamiltonian, expected, atol=1e-11)
    assert "FAILS" not in repr(report)


@pytest.mark.parametrize("crossing", [(EPSILON, 0.6), (np.eye(2), 0.7)])
def test_wrong_crossing_data_fail(crossing):
    report = rj.check_r_matrix(six_vertex, crossing=crossing)
    assert report.solves and report.crossing_symmetric is False
    assert "crossing: FAILS" in repr(report)


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_either_convention_is_recognised(name, rng):
    member = catalogue.random_member(name, rng, condition=3)
    swap = rj.permutation(round(len(member.hamiltonian) ** 0.5))
    right, wrong = rj.check_r_matrix(member), rj.check_r_matrix(lambda u: swap @ member.R(u))
    assert right and not right.braided
    assert not wrong and wrong.braided and "other convention" in repr(wrong)
    for report in (right, wrong):
        assert report.solves and report.regular and report.unitary
        np.testing.assert_allclose(report.hamiltonian, member.hamiltonian, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_verdicts_do_not_depend_on_units(scale):
    def matrix(u, fault):
        return np.array(six_vertex(scale * u)) + fault * (scale * u) ** 3 * np.diag([1, 0, 0, 0])

    good, bad = (rj.check_r_matrix(matrix, fault=fault) for fault in (0, 1e-5))
    assert good and good.regular
    np.testing.assert_allclose(good.hamiltonian[1, 2], scale / np.sin(0.7), rtol=1e-10)
    assert not bad.solves and bad.regular and not bad.braided and not bad.unitary


def test_a_large_shift_does_not_overflow():
    report = rj.check_r_matrix(lambda u: math.exp(1e4 * u) * (P + u * ONE))
    assert report and report.regular
    np.testing.assert_allclose(report.hamiltonian, P + 1e4 * ONE, atol=1e-7)


@pytest.mark.parametrize("R", [lambda u: ONE + P / u, lambda u: u * (P + u * ONE)])
def test_a_scalar_pole_or_zero_at_the_origin(R):
    report = rj.check_r_matrix(R)
    assert report and report.regular
    np.testing.assert_allclose(report.hamiltonian, P, atol=1e-10)


def test_a_solution_that_is_not_regular():
    report = rj.check_r_matrix(lambda u: np.diag([1, 2 + u, 3, 4]))
    assert report and not report.regular and report.hamiltonian is None


def test_sympy_matrices_in_any_symbol():
    x, eta = sympy.symbols("x eta")
    R = x * sympy.eye(4) + eta * sympy.Matrix(P)
    report = rj.check_r_matrix(R, eta=1j, crossing=(sympy.Matrix(EPSILON), sympy.I))
    assert report and report.crossing_symmetric
    np.testing.assert_allclose(report.hamiltonian, -1j * P, atol=1e-11)
    with pytest.raises(ValueError, match="Give a value to each"):
        rj.check_r_matrix(R)
    with pytest.raises(ValueError, match="no symbol q"):
        rj.check_r_matrix(R, q=1)


def test_two_spectral_parameters():
    assert rj.check_r_matrix(lambda u, v: P + (np.exp(u) - np.exp(v)) * ONE)
    assert not rj.check_r_matrix(lambda u, v: P + (u - v) * (1 + u * v) * ONE)
    u, v = sympy.symbols("u v")
    assert rj.check_r_matrix(sympy.Matrix(P) + (u + u**3 - v - v**3) * sympy.eye(4)).unitary


@pytest.mark.single
def test_32_bit_values_are_judged_at_their_own_precision():
    report = rj.check_r_matrix(lambda u: jnp.asarray(six_vertex(u), jnp.float32))
    assert report and report.regular
    assert report.hamiltonian[1, 2] == pytest.approx(1 / np.sin(0.7), rel=1e-4)


@pytest.mark.slow
def test_a_solution_is_checked_on_its_own_range():
    H = 5 * catalogue.model("XYZ").hamiltonian
    report = rj.check_r_matrix(rj.solve(H))
    assert report
    np.testing.assert_allclose(report.hamiltonian, H, atol=1e-8)


@pytest.mark.parametrize(
    ("R", "options", "message"),
    [
        (P, {}, "function of u"),
        (lambda u: np.eye(3), {}, r"shape is \(3, 3\)"),
        (lambda u: np.nan * ONE, {}, "NaN"),
        (six_vertex, {"u_max": -1}, "positive"),
        (six_vertex, {"crossing": (ONE, 1)}, "invertible 2×2"),
        (six_vertex, {"crossing": 0.7}, "a matrix and a shift"),
    ],
)
def test_bad_input_names_the_cause(R, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rj.check_r_matrix(R, **options)


def test_a_diagonal_matrix_solves_the_equation_in_both_conventions():
    report = rj.check_r_matrix(lambda u: np.diag(np.exp(u * np.array([1, -1, -1, 1]))))
    assert report.solves_as_given and report.braided and "is regular only" in str(report)


def test_an_optional_v_is_the_second_spectral_parameter():
    P = rj.permutation(2)
    assert rj.check_r_matrix(lambda u, v=0: P + (u**3 + u - v**3 - v) * np.eye(4))
