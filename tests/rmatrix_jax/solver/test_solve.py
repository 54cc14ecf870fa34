import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax import catalogue
from rmatrix_jax._common.precision import by_precision
from rmatrix_jax.algebra.gauge import random_basis
from tests.rmatrix_jax.truth import scalar_mismatch, swap, yang_baxter_error

XYZ = catalogue.model("XYZ")
TARGET = by_precision(1e-10, 1e-4)
GRID = np.linspace(-1, 1, 41)


def mismatch(solution, model):
    real = GRID * solution.u_max
    rim = 0.999 * (np.cos(9 * GRID) * solution.u_max + 1j * np.sin(9 * GRID) * solution.imag_max)
    return max(scalar_mismatch(solution.R(u), model.R(u)) for u in (real, rim))


@pytest.mark.single
@pytest.mark.parametrize("name", catalogue.examples())
def test_every_example_of_the_paper_matches_its_closed_form(name):
    model = catalogue.examples()[name]
    solution = rj.solve(model.hamiltonian, u_max=1.0)
    assert solution.solved and solution.error < TARGET and solution.imag_max > 0
    assert mismatch(solution, model) < TARGET
    np.testing.assert_allclose(solution.R(0.0), swap(2), atol=TARGET)
    np.testing.assert_allclose(solution.hamiltonian, model.hamiltonian, atol=10 * TARGET)


@pytest.mark.parametrize("u_max", [None, 1.0])
def test_entries_that_symmetry_forbids_are_exactly_zero(u_max):
    assert np.count_nonzero(rj.solve(XYZ.hamiltonian, u_max).R(0.2)) == 8


@pytest.mark.parametrize("u_max", [None, 1.0])
def test_real_and_complex_arithmetic_give_the_same_r_matrix(u_max):
    H = rj.from_paulis({"XX": 1.0, "YY": np.linspace(-1, 1, 9), "ZZ": 0.3}).real
    real, complex_ = rj.solve(H, u_max), rj.solve(H + 0j, u_max)
    assert real.error.max() < 2e-13 and real.hamiltonian.dtype == float
    assert scalar_mismatch(real.R(0.4 * GRID), complex_.R(0.4 * GRID)) < 1e-13


def test_a_long_interval_is_solved_in_an_ill_conditioned_basis(rng):
    left, right = np.linalg.qr(rng.normal(size=(2, 32, 2, 2)))[0]
    gauges = [rj.Gauge(basis) for basis in left @ np.diag([100, 1]) @ right]
    H = np.stack([gauge.hamiltonian(XYZ.hamiltonian) for gauge in gauges]) + 0j
    assert rj.solve(H, 0.02, method=rj.GaussNewton(steps=0)).solved.all()


def test_the_default_interval_is_exact_to_rounding_where_poles_are_nearest():
    # Towards the Ising point, the series' radius of convergence falls to π/2 times u_max.
    couplings = np.linspace(-1, 1, 15)
    H = rj.from_paulis({"XX": 1.0, "YY": couplings[:, None], "ZZ": couplings[None]})
    solutions = rj.solve(H)
    assert solutions.error.max() < 2e-14 and (solutions.imag_max == solutions.u_max).all()


@pytest.mark.single
@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_random_members_in_a_random_gauge(name, rng):
    models = [catalogue.random_member(name, rng, condition=5) for _ in range(25)]
    solutions = rj.solve([model.hamiltonian for model in models])
    assert solutions.solved.all()
    assert max(mismatch(*pair) for pair in zip(solutions, models, strict=True)) < TARGET


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *((name, {"n": 3}) for name in ("SU", "SO", "TL")),
        *((name, {}) for name in ("TB", "ZF")),
        *(pytest.param(name, {"n": 4}, marks=pytest.mark.slow) for name in ("SU", "SO", "TL")),
    ],
)
def test_larger_sites_in_a_dense_basis(name, parameters, rng):
    gauge = rj.Gauge(basis=random_basis(rng, parameters.get("n", 3)))
    model = catalogue.model(name, gauge=gauge, **parameters)
    assert mismatch(rj.solve(model.hamiltonian), model) < 1e-10


@pytest.mark.slow
@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_training_from_a_cold_start(name, rng):
    models = [catalogue.model(name), catalogue.random_member(name, rng, condition=5)]
    solutions = rj.solve([model.hamiltonian for model in models], start="cold")
    assert solutions.solved.all()
    assert max(mismatch(*pair) for pair in zip(solutions, models, strict=True)) < 1e-10


def test_steps_lower_the_error_from_an_earlier_solution():
    nearby = catalogue.model("XYZ", jy=0.65)
    solution = rj.solve(nearby.hamiltonian, start=rj.solve(XYZ.hamiltonian))
    losses = solution.history["yang_baxter"]
    assert 1e-4 < losses[0] < 0.1 and losses[solution.steps] < 1e-12
    assert mismatch(solution, nearby) < 1e-10


@pytest.mark.slow
def test_steps_finish_a_warm_start_that_falls_short():
    options = {"u_max": 1.8, "tolerance": 1e-12}
    untrained = rj.solve(XYZ.hamiltonian, method=rj.GaussNewton(28, steps=0), **options)
    trained = rj.solve([np.eye(4), XYZ.hamiltonian], method=rj.GaussNewton(28), **options)
    assert trained.steps[0] == 0 < trained.steps[1]
    assert trained.error[1] < untrained.error


def test_the_reported_error_is_the_worst_on_the_interval(rng):
    solution = rj.solve(XYZ.hamiltonian, u_max=10.0)
    u, v = rng.uniform(-10, 10, (2, 600))
    inside = abs(u - v) <= 10
    worst = max(yang_baxter_error(solution.raw, *pair) for pair in np.c_[u, v][inside])
    assert not solution.solved
    assert worst / 2 < solution.error < 2 * worst


@pytest.mark.parametrize(
    "u_max",
    [pytest.param(3.0, marks=pytest.mark.slow), pytest.param(30.0, marks=pytest.mark.slow), 1e7],
)
def test_a_long_interval_is_right_or_unsolved(u_max, rng):
    models = [catalogue.random_member(name, rng) for name in catalogue.CLASSES]
    solutions = rj.solve([model.hamiltonian for model in models], u_max)
    u = np.concatenate([GRID, GRID * min(u_max, 30)])
    for solution, model in zip(solutions, models, strict=True):
        if solution.solved:
            assert scalar_mismatch(solution.R(u), model.R(u)) < 3e-10
        else:
            assert u_max > 3 and "smaller u_max" in solution.message


@pytest.mark.parametrize("u_max", [None, 1e-6])
def test_a_slightly_detuned_hamiltonian_is_unsolved(u_max, rng):
    H = np.stack([catalogue.random_member(name, rng).hamiltonian for name in catalogue.CLASSES])
    noise = rng.normal(size=H.shape)
    noise *= np.linalg.norm(H, axis=(1, 2), keepdims=True) / 4
    solutions = rj.solve(H + 1e-6 * noise, u_max)
    assert not solutions.solved.any()
    assert np.isnan(solutions.R(0.0)).all()


@pytest.mark.single
def test_verdicts_do_not_depend_on_units(rng):
    good = catalogue.random_member("8v2", rng, condition=3).hamiltonian
    shift = by_precision(1e4, 10) * np.linalg.norm(good, 2) * np.eye(4)
    for H, verdict in ((good, True), (good + np.diag([0.01, 0, 0, 0]), False)):
        solutions = rj.solve([H, 1e6 * H, 1e-6 * H, H + shift, H - 1j * shift])
        assert (solutions.solved == verdict).all()
    for solution in rj.solve([good + shift, good - 1j * shift]):
        sizes = np.linalg.norm(solution.R(GRID * solution.u_max), axis=(1, 2))
        assert sizes.min() > 0.01 and sizes.max() < 500
        np.testing.assert_allclose(solution.hamiltonian, solution.target, rtol=TARGET, atol=TARGET)


def test_solutions_are_gauge_covariant(rng):
    gauge = rj.Gauge(random_basis(rng), scale=0.7j, shift=0.3, swap=True, transpose=True)
    H = catalogue.random_member("7v1", rng).hamiltonian
    plain, moved = rj.solve([H, gauge.hamiltonian(H)])
    u = GRID * min(plain.u_max, moved.u_max)
    assert scalar_mismatch(moved.R(u), gauge.r_matrix(plain.R)(u)) < 1e-12


@pytest.mark.single
@pytest.mark.parametrize("H", [np.zeros((4, 4)), 0.1 * np.eye(4), 1e8 * np.eye(4), np.eye(4, k=3)])
def test_trivial_and_nilpotent_hamiltonians(H):
    solution = rj.solve(H)
    assert solution.u_max == pytest.approx(1, rel=1e-4)
    exact = swap(2)[None] + np.multiply.outer(GRID, np.triu(H, 1))
    assert scalar_mismatch(solution.R(GRID), exact) < TARGET


def test_rounding_noise_on_the_identity_is_not_taken_for_a_hamiltonian(rng):
    solution = rj.solve(rj.Gauge(random_basis(rng)).hamiltonian(3 * np.eye(4)))
    assert scalar_mismatch(solution.R([0.0, 1.0]), np.stack([swap(2)] * 2)) < 1e-13


def test_the_default_interval_is_at_least_the_inverse_norm():
    assert 1 <= rj.solve(XYZ.hamiltonian + 5 * np.eye(4)).u_max * 1.9 < 1.001


def test_32_bit_input_is_judged_at_its_own_precision(rng):
    model = catalogue.random_member("8v2", rng, condition=3)
    rounded = model.hamiltonian.astype("c8")
    assert mismatch(rj.solve(rounded), model) < 1e-4
    assert not rj.solve(rounded.astype("c16")).solved


def test_a_batch_equals_a_loop_and_broadcasts_with_u_max():
    H = rj.from_paulis({"XX": 1.0, "YY": [[0.2], [0.5]], "ZZ": 0.3})
    u_max = np.array([0.3, 0.6, 0.9])
    batch = rj.solve(H, u_max)
    assert batch.R([[0.1, 0.2]]).shape == (2, 3, 1, 2, 4, 4)
    for i, j in np.ndindex(2, 3):
        np.testing.assert_allclose(
            batch[i, j].R(0.2), rj.solve(H[i, 0], u_max[j]).R(0.2), atol=1e-14
        )
    assert np.isnan(batch.R(0.5)).all((0, 2, 3)).tolist() == [True, False, False]
    assert rj.solve(np.zeros((0, 4, 4))).R(0.1).shape == (0, 4, 4)


@pytest.mark.single
def test_jit_and_vmap_agree_with_the_host_and_isolate_bad_members():
    good = XYZ.hamiltonian
    H = np.stack([good, good * np.nan, good + np.diag([0.1, 0, 0, 0]), 2 * good])

    @jax.jit
    @jax.vmap
    def evaluate(H):
        solution = rj.solve(H)
        return solution, solution.R(0.3)

    solutions, R = evaluate(H)
    assert solutions.solved.tolist() == [True, False, False, True]
    assert "finite" in solutions[1].message
    assert np.isnan(R[1:]).all()
    np.testing.assert_allclose(R[0], rj.solve(good).R(0.3), atol=by_precision(1e-9, 1e-2))


def test_differentiating_in_the_hamiltonian_is_refused():
    with pytest.raises(TypeError, match="cannot be differentiated"):
        jax.grad(lambda H: rj.solve(H).R(0.1)[0, 0])(jnp.asarray(XYZ.hamiltonian))


@pytest.mark.parametrize(
    ("H", "options", "cause"),
    [
        (np.eye(5), {}, "shape"),
        (np.full((4, 4), np.inf), {}, "finite"),
        (np.eye(49), {}, "limit here is d = 6"),
        (np.eye(4), {"u_max": 0}, "u_max"),
        (np.eye(4), {"u_max": 1j}, "u_max"),
        (np.zeros((2, 4, 4)), {"u_max": [1, 2, 3]}, "broadcast"),
        (np.eye(4), {"method": "newton"}, "method"),
        (np.eye(4), {"start": "warm"}, "start"),
        (np.eye(4), {"tolerance": -1}, "tolerance"),
        (np.eye(4), {"seed": -1}, "seed"),
        (np.eye(16), {"start": "cold"}, "limit"),
        (XYZ.hamiltonian, {"method": rj.Adam("6-vertex")}, "pattern"),
    ],
)
def test_bad_input_names_its_cause(H, options, cause):
    with pytest.raises(ValueError, match=cause):
        rj.solve(H, **options)
