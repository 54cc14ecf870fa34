import dataclasses

import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax import catalogue
from tests.rmatrix_jax.truth import scalar_mismatch

B4 = catalogue.examples()["equation B.4: 6v1"]
U = np.linspace(-1, 1, 21)
SMALL = rj.Adam("6-vertex", widths=(16, 16), samples=6400, learning_rate=3e-3, patience=3)


@pytest.fixture(scope="module")
def trained():
    deformed = B4.hamiltonian + np.diag([-1.6, 0, 0, 1.0])
    return rj.solve([B4.hamiltonian, deformed, B4.hamiltonian + 1e4 * np.eye(4)], 1.0, method=SMALL)


@pytest.mark.single
def test_the_recipe_learns_the_closed_form_and_tells_a_deformation_apart(trained):
    assert trained.solved.tolist() == [True, False, True]
    assert trained.error[1] > 10 * trained.error[0]
    for solution in trained[::2]:
        assert scalar_mismatch(solution.R(U), B4.R(U)) < 1e-2
        np.testing.assert_allclose(solution.hamiltonian, solution.target, atol=0.05)


def test_the_rate_falls_by_tens_until_training_stops_early(trained):
    solution = trained[0]
    rates, losses = solution.history["learning_rate"], solution.history["yang_baxter"]
    assert solution.steps < SMALL.epochs and np.isnan(rates[solution.steps :]).all()
    np.testing.assert_allclose(
        np.unique(rates[: solution.steps]), np.geomspace(3e-8, 3e-3, 6), 1e-5
    )
    assert losses[solution.steps - 1] < losses[0] / 5


def test_saved_weights_give_the_same_values(trained, tmp_path):
    rj.save(tmp_path / "adam.npz", trained)
    np.testing.assert_array_equal(rj.load(tmp_path / "adam.npz").R(U), trained.R(U))
    assert rj.plots.history(trained[0]).axes[0].get_xlabel() == "epoch"


@pytest.mark.slow
def test_a_path_is_followed_from_warm_starts(trained):
    models = [catalogue.model("6v1", c1=c1) for c1 in (0.45, 0.5)]
    path = rj.walkers.follow([model.hamiltonian for model in models], trained[0])
    for solution, model in zip(path, models, strict=True):
        assert scalar_mismatch(solution.R(U), model.R(U)) < 1e-2
    with pytest.raises(ValueError, match="another network"):
        rj.solve(B4.hamiltonian, start=trained[0])


@pytest.mark.slow
def test_the_users_own_term_is_trained():
    def pinned(R):
        return abs(R(0.5, 0.0)[0, 0] - 1.3)

    solution = rj.solve(B4.hamiltonian, 1.0, method=dataclasses.replace(SMALL, extra=pinned))
    assert solution.R(0.5)[0, 0] == pytest.approx(1.3, abs=1e-3)


@pytest.mark.parametrize("options", [{"epochs": 0}, {"batch": 10**6}, {"learning_rate": -1.0}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        rj.Adam(**options)
