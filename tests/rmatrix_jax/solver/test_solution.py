import jax
import numpy as np
import pytest
import scipy.linalg

import rmatrix_jax as rj
from tests.rmatrix_jax.truth import scalar_mismatch, swap

H = rj.from_paulis({"XX": 1.0, "YY": 0.6, "ZZ": 0.3})
BROKEN = H + np.diag([0.1, 0, 0, 0])


@pytest.fixture(scope="module")
def solution():
    return rj.solve(H)


@pytest.mark.parametrize("u", [0.53, -1, 0.4 + 0.4j, [0.1, 2.0], np.nan])
def test_unverified_points_raise(solution, u):
    with pytest.raises(ValueError, match="not verified"):
        solution.R(u)
    assert np.isnan(jax.jit(solution.R)(np.asarray(u))).any()


def test_the_ends_of_the_interval_are_inside(solution):
    ends = solution.u_max * np.array([1, -1, 1j])
    assert np.isfinite(solution.R(ends)).all()


def test_an_unsolved_hamiltonian_gives_only_the_raw_network():
    solution = rj.solve(BROKEN)
    with pytest.raises(ValueError, match="Reshetikhin"):
        solution.R(0.1)
    assert not solution and np.isfinite(solution.raw(0.1)).all()


def test_real_input_gives_real_output(solution):
    assert solution.R(0.1).dtype == solution.hamiltonian.dtype == float
    np.testing.assert_allclose(solution.R(0.1 + 0j), solution.R(0.1), atol=1e-15)
    np.testing.assert_array_equal(solution.braided(0.1), swap(2) @ solution.R(0.1))


def test_derivatives_in_u(solution):
    slope = jax.jit(jax.jacfwd(solution.R))
    np.testing.assert_allclose(swap(2) @ slope(0.0), H, atol=1e-13)
    difference = (solution.R(0.30001) - solution.R(0.29999)) / 2e-5
    np.testing.assert_allclose(jax.jit(jax.jacrev(solution.R))(0.3), difference, atol=1e-8)
    assert np.isnan(slope(2.0)).all()


def test_the_flax_network_gives_the_same_values(solution):
    R = solution.network.apply(solution.params, 0.3, H, solution.u_max)
    np.testing.assert_allclose(R, solution.R(0.3), atol=1e-14)


def test_the_gate_is_unitary_and_starts_as_time_evolution(solution):
    gate = solution.gate(solution.imag_max)
    np.testing.assert_allclose(gate @ gate.conj().T, np.eye(4), atol=1e-13)
    np.testing.assert_allclose(solution.gate(1e-4), scipy.linalg.expm(1e-4j * H), atol=1e-7)
    exact = (np.eye(4) + 0.5j * swap(2))[None]
    assert scalar_mismatch(rj.solve(swap(2)).gate([0.5]), exact) < 1e-13


def test_a_gate_needs_a_hermitian_hamiltonian():
    solutions = rj.solve([H, np.eye(4, k=3)])
    assert np.isnan(solutions.gate(0.1)).all((1, 2)).tolist() == [False, True]
    with pytest.raises(ValueError, match="Hermitian"):
        solutions[1].gate(0.1)


def test_batches_index_and_print():
    solutions = rj.solve([H, BROKEN, 2 * H])
    assert repr(solutions).startswith("Solution: 2 of 3 solved")
    assert "Solved" in repr(solutions[-1])
    assert solutions[solutions.solved].R(0.1).shape == (2, 4, 4)
    assert solutions[..., 1:].solved.tolist() == [False, True]
    with pytest.raises(IndexError):
        solutions[0, 0]
