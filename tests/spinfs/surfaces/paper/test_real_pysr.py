"""Fits by the real PySR. Where it cannot start they fail, and are never skipped."""

import time

import numpy as np
import pytest

import spinfs
from spinfs import surfaces
from spinfs.surfaces import Settings

pytestmark = pytest.mark.pysr


@pytest.fixture(scope="module")
def process():
    with surfaces.PySRProcess() as child:
        yield child


@pytest.fixture
def decay(rng):
    points = {"beta": rng.uniform(0, 3, 200), "E": rng.uniform(1, 2, 200)}
    return points | {"N": points["E"] * 2 ** points["beta"]}


def test_xy_from_end_to_end(process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = spinfs.discover(
        spinfs.models.xy,
        {"h": (0, 2), "gamma": (0, 1)},
        regressor="pysr",
        size=500,
        settings=Settings(iterations=200, stop_loss=1e-6),
        process=process,
    )
    h = np.linspace(0, 0.95, 50)
    fit = found.front.best
    np.testing.assert_allclose(fit.predict({"h": h}), np.sqrt(1 - h**2), atol=2e-3)
    assert found.solve() == [fit.expression]
    errors = fit.predict(found.points) - found.points["gamma"]
    assert np.mean(errors**2) == pytest.approx(fit.loss, rel=0.05)
    assert not list(tmp_path.iterdir())


def test_xyz_from_quimbs_dmrg(process):
    ranges = {"h": (0.95, 1.2), "gamma": (0.88, 1.18), "delta": 0.5}
    state = {"backend": "quimb", "sites": 20, "boundary": "open"}
    catalogue = surfaces.sample(spinfs.models.xyz, ranges, 50, epsilon=0.02, **state)
    settings = Settings(iterations=3, maxsize=7)
    front = surfaces.regress(catalogue.points, "gamma", settings=settings, process=process)
    h = np.linspace(0.97, 1.18, 20)
    truth = np.sqrt(1.5**2 - h**2)
    error = np.sqrt(np.mean((front.best.predict({"h": h}) - truth) ** 2))
    assert error < truth.std() / 2, front


def test_division_derived_inputs_and_names_that_pysr_refuses(process, decay):
    settings = Settings(division=True, iterations=10, stop_loss=1e-10)
    front = surfaces.regress(
        decay, "N", inputs=["E", "2^-beta"], settings=settings, process=process
    )
    assert front.best.predict({"E": [3.0], "beta": [1.0]}) == pytest.approx([6], abs=1e-3)


def test_seeds_repeat_and_the_table_is_a_weighted_pareto_front(process, decay, rng):
    weights = rng.uniform(0, 1, 200) ** 4
    options = {"settings": Settings(iterations=1), "weights": weights, "process": process}
    first, again, other = (surfaces.regress(decay, "N", seed=s, **options) for s in (1, 1, 2))
    assert first == again != other
    sizes, losses, scores = np.array([(r.complexity, r.loss, r.score) for r in first.rows]).T
    squares = [(row.predict(decay) - decay["N"]) ** 2 for row in first.rows]
    np.testing.assert_allclose(losses, np.average(squares, axis=1, weights=weights), rtol=1e-3)
    np.testing.assert_allclose(scores[1:], -np.diff(np.log(losses)) / np.diff(sizes), rtol=1e-6)


def test_the_time_limit_ends_a_search_of_days(process, decay):
    start = time.monotonic()
    settings = Settings(iterations=10**6, time_limit=2)
    assert len(surfaces.regress(decay, "N", settings=settings, process=process)) > 0
    assert time.monotonic() - start < 600


def test_tuning_chooses_division_where_it_is_needed(process, decay):
    tuning = surfaces.tune(
        decay,
        "N",
        choices={"division": [False, True]},
        settings=Settings(iterations=4),
        inputs=["E", "2^-beta"],
        process=process,
    )
    assert tuning.settings.division
