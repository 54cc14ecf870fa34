import numpy as np
import pytest

import rmatrix_jax as rj

XYZ = rj.catalogue.model("XYZ")


def test_entries_show_the_four_weights_and_their_errors():
    solution = rj.solve(XYZ.hamiltonian)
    right, wrong = (
        rj.plots.entries(solution, model.R).axes[1].lines
        for model in (XYZ, rj.catalogue.model("XXZ"))
    )
    assert len(right) == 4
    assert max(line.get_ydata().max() for line in right) < 1e-13
    assert max(line.get_ydata().max() for line in wrong) > 1e-2


@pytest.mark.parametrize("paper", [False, True])
def test_the_error_map_shows_a_failure(paper):
    solutions = rj.solve([XYZ.hamiltonian, XYZ.hamiltonian + np.diag([0.3, 0, 0, 0])])
    good, bad = (rj.plots.error_map(each, paper=paper).axes[0] for each in solutions)
    assert (
        good.collections[0].get_array().max() < 1e-12 < 1e-3 < bad.collections[0].get_array().max()
    )
    assert bad.get_title().startswith("NOT solved")
    with pytest.raises(ValueError, match="one member"):
        rj.plots.error_map(solutions)


def test_entries_take_a_formula_a_model_or_a_function_of_one_number():
    P = rj.permutation(2)
    for exact in (rj.closed_form(P), rj.catalogue.model("SU", n=2), lambda u: P + u * np.eye(4)):
        errors = rj.plots.entries(rj.solve(P), exact).axes[1].lines
        assert len(errors) == 3 and max(line.get_ydata().max() for line in errors) < 1e-13
