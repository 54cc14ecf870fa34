from pathlib import Path

import numpy as np
import pytest
import sympy
from sympy.abc import alpha, d, gamma, h

from rmatrix_jax._common import store
from spinfs.surfaces import Band, Branch, Catalogue, Discovery, Fit, ParetoFront, Study, load, save
from spinfs.surfaces.expressions import parse

POINTS = {"h": np.array([0.6, 0.8]), "gamma": np.array([0.8, 0.6])}
FIT = Fit("gamma", parse("sqrt(max(0.125, 0.99984 - h^2))"), 1e-7, 7, 9.5)
FRONT = ParetoFront((FIT,), "0.16.8")
BRANCH = Branch((h**2 - (1 + 2**-alpha) ** 2 * sympy.cos(sympy.pi / 7),), (d <= gamma,), POINTS)
BAND = Band("gamma", np.array([0.1]), np.array([np.nan]), {"h": np.array([1.0])})
DISCOVERY = Discovery((BRANCH,), POINTS, "Certified.", "gamma", 12, 300, BAND, FRONT)


@pytest.mark.parametrize(
    "result",
    [DISCOVERY, Study("epsilon", {1e-4: (FRONT,)}), Catalogue(POINTS, np.zeros(2), 0.1, 9)],
)
def test_round_trip(result, tmp_path):
    save(tmp_path / "result.npz", result)
    loaded = load(tmp_path / "result.npz")
    assert type(loaded) is type(result)
    assert repr(vars(loaded)) == repr(vars(result))


def test_a_file_of_the_first_release_opens():
    found = load(Path(__file__).with_name("discovery-v1.npz"))
    assert found.equation == BRANCH.equation
    assert found.branches[0].conditions == BRANCH.conditions
    np.testing.assert_array_equal(found.front.best.predict(found.points), FIT.predict(POINTS))


def test_other_files_and_objects_are_refused(tmp_path):
    store.write(tmp_path / "odd.npz", "spinfs result", {}, {"tree": ["Add", "h", "h"]})
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "odd.npz")
    with pytest.raises(TypeError, match="Cannot save a dict"):
        save(tmp_path / "points.npz", POINTS)
