import tracemalloc

import numpy as np
import pytest

import spinfs
from rmatrix_jax._common import checkpoint
from spinfs.models import dm, xy
from spinfs.surfaces import sample
from spinfs.surfaces.paper import sampling

PLANE = {"h": (0, 2), "gamma": (0, 1)}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(sampling, "_INFINITE_BLOCK", 1000)


@pytest.mark.single
def test_keeps_just_the_draws_below_epsilon(small_blocks):
    h, gamma = (np.random.default_rng(4).random((3000, 2)) * [2, 1]).T
    values = spinfs.log_negativity(xy(h, gamma))
    catalogue = sample(xy, PLANE, 3000, epsilon=0.05, seed=4)
    np.testing.assert_array_equal(catalogue.points["h"], h[values < 0.05])
    np.testing.assert_array_equal(catalogue.below(0.01).points["gamma"], gamma[values < 0.01])
    with pytest.raises(ValueError, match="Sample again"):
        catalogue.below(0.1)
    early = sample(xy, PLANE, 1e9, epsilon=0.05, seed=4, keep=200)
    assert (len(early), early.samples) == (200, np.flatnonzero(values < 0.05)[199] + 1)


def test_a_region_as_text_or_as_a_function():
    regions = "d > gamma", lambda d, gamma: d > gamma
    first, second = (
        sample(dm, PLANE | {"d": (0, 1)}, 2000, epsilon=0.05, where=w) for w in regions
    )
    assert len(first) > 50
    assert (first.points["d"] > first.points["gamma"]).all()
    np.testing.assert_array_equal(first.entanglement, second.entanglement)


def test_the_state_options_reach_the_back_end():
    ring = {"sites": 6, "boundary": "periodic", "backend": "exact"}
    catalogue = sample(xy, PLANE, 40, epsilon=0.3, summed=True, **ring)
    truth = spinfs.summed_log_negativity(xy(**catalogue.points), **ring)
    assert len(truth) > 3
    np.testing.assert_allclose(catalogue.entanglement, truth, atol=1e-10)


def test_memory_does_not_grow_with_the_samples(small_blocks):
    def peak(samples):
        tracemalloc.start()
        sample(xy, PLANE, samples, epsilon=1e-6)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(2000)  # compiles
    assert peak(200_000) < peak(20_000) + 500_000  # the draws alone would take 3 MB


def test_resumes_to_the_same_catalogue(small_blocks, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr(checkpoint, "WORK_PER_WRITE", 0)
    blocks = []

    def model(h, gamma):
        if np.size(h) == 1000:
            blocks.append(h)
            if len(blocks) == 4:
                raise KeyboardInterrupt
        return xy(h, gamma)

    options = {"epsilon": 0.05, "checkpoint": tmp_path / "run.npz"}
    with pytest.raises(KeyboardInterrupt):
        sample(model, PLANE, 5000, **options)
    resumed, whole = sample(model, PLANE, 5000, **options), sample(xy, PLANE, 5000, epsilon=0.05)
    assert len(blocks) == 6
    np.testing.assert_array_equal(resumed.points["h"], whole.points["h"])
    with pytest.raises(ValueError, match="other input"):
        sample(model, PLANE | {"h": (0, 3)}, 5000, **options)
