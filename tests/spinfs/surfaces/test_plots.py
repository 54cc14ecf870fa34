import matplotlib.pyplot as plt
import numpy as np
import pytest
from sympy.abc import d, h

from spinfs.surfaces import Band, Branch, Discovery, Fit, ParetoFront, Study, plots

POINTS = {"h": np.array([0.0, 1, 2]), "d": np.array([1.0, 1, 2]), "y": np.array([0.0, 1, 4])}
FIT = Fit("y", h * d, 0.01, 3, 2.0)
FRONT = ParetoFront((Fit("y", h, 1.0, 1, 0.0), FIT), "0.16.8")


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_a_surface_has_its_target_upwards():
    ax = plots.surface(Discovery((Branch((h * d - 1,), (), POINTS),), POINTS, "", "d", None, 3))
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_zlabel()) == ("$h$", "$y$", "$d$")


def test_a_band_has_gaps_where_it_vanishes():
    band = Band("y", np.zeros(4), np.ones(4), {"h": np.array([0.0, 1, 5, 6])})
    assert len(plots.band(band).collections[0].get_paths()) == 2


def test_front_and_study_show_their_numbers():
    assert plots.pareto(FRONT).lines[0].get_xydata().tolist() == [[1, 1.0], [3, 0.01]]
    study = Study("epsilon", {1e-4: (FRONT,), 1e-2: (FRONT,)})
    assert plots.study(study, "score").lines[0].get_xydata().tolist() == [[1e-4, 2], [1e-2, 2]]


def test_predictions_and_slices_show_the_right_points():
    dots = plots.predicted(Fit("y", h, 1.0), POINTS).collections[0].get_offsets()
    assert dots.tolist() == [[0, 0], [1, 1], [4, 2]]
    first, second = plots.slices(FIT, POINTS, "h", {"d": [1, 2]})
    assert first.collections[0].get_offsets().tolist() == [[0, 0], [1, 1]]
    assert second.lines[0].get_xydata()[-1].tolist() == [2, 4]
