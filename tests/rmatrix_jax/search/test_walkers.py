import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax import catalogue, walkers
from tests.rmatrix_jax.truth import scalar_mismatch

CROSSING = catalogue.examples()["equation 4.14: 6v1"].hamiltonian
SMALL = rj.Adam(widths=(12, 12), epochs=6, samples=1600, final_rate=1e-4, normalised=True)


def distances_from_the_two_classes(H):
    a1, b1, b2, a2 = H.diagonal(0, 1, 2).T
    return np.abs([a1 - a2, a1 + a2 - b1 - b2])


@pytest.mark.slow
def test_fifty_models_from_the_crossing_fall_into_the_two_classes():
    walk = walkers.repel(CROSSING, "6-vertex")
    distances = distances_from_the_two_classes(walk.hamiltonians)
    assert distances.shape == (2, 50)
    assert distances.min(0).max() < 1e-9 and distances.max(0).min() > 1e-2
    assert np.median(abs(walk.learned - walk.hamiltonians).max((1, 2))) < 1e-2
    apart = abs(walk.hamiltonians[:, None] - walk.hamiltonians[None]).max((2, 3)) + np.eye(50)
    assert apart.min() > 0.02
    labels, classes = walkers.cluster(walk.hamiltonians).labels, distances.argmin(0)
    assert len(set(classes)) == len(set(labels)) == len(set(zip(labels, classes, strict=True))) == 2


@pytest.mark.slow
def test_attraction_keeps_to_hermiticity_and_a_constraint(tmp_path):
    walk = walkers.attract(
        "8-vertex", walkers=4, hermitian=True, constraint=lambda H: H[1, 2] - 0.5, method=SMALL
    )
    H = walk.hamiltonians
    assert len(H) >= 3 and rj.integrability(H).passes.all()
    np.testing.assert_allclose(H, H.conj().swapaxes(1, 2), atol=1e-13)
    np.testing.assert_allclose(H[:, 1, 2], 0.5, atol=1e-12)
    rj.save(tmp_path / "walk", walk)
    np.testing.assert_array_equal(rj.load(tmp_path / "walk").hamiltonians, H)
    assert len(rj.plots.history(walk).axes[0].lines) == 4


@pytest.mark.slow
def test_a_search_with_only_trivial_answers_returns_none():
    ansatz = {"one": np.eye(4), "ising": rj.from_paulis({"ZZ": 1, "X": 1, "Z": 1})}
    walk = walkers.attract(ansatz, walkers=2, method=SMALL)
    assert walk.hamiltonians.shape == (0, 4, 4) and walk.lost == 2


def test_a_path_from_xxz_to_xyz():
    model = catalogue.model("XYZ", **catalogue.xyz_couplings(np.pi / 4 + 0.1, [0.1, 0.2]))
    start = rj.solve(catalogue.model("XYZ", **catalogue.xyz_couplings(np.pi / 4, 0)).hamiltonian)
    path = walkers.follow(model.hamiltonian, start)
    assert scalar_mismatch(path.R([0.3, -0.4]), model.R([0.3, -0.4])) < 1e-10


def test_clusters_are_the_classes(rng):
    names = ["6v1", "6v2", "4v"] * 6
    found = walkers.cluster([catalogue.random_member(name, rng).hamiltonian for name in names])
    assert len(set(found.labels)) == len(set(zip(names, found.labels, strict=True))) == 3
    assert found.tsne.shape == found.ica.shape == (18, 2)
    assert [len(ax.collections) for ax in rj.plots.clusters(found).axes] == [3, 3]


@pytest.mark.parametrize(
    ("H", "options", "cause"),
    [
        (np.eye(4), {}, "multiple of the identity"),
        (np.ones((4, 4)), {}, "lie in the ansatz"),
        (np.eye(9), {}, "shape"),
        (CROSSING, {"walkers": 0}, "walkers"),
        (CROSSING, {"sigma": 0}, "sigma"),
    ],
)
def test_bad_input(H, options, cause):
    with pytest.raises(ValueError, match=cause):
        walkers.repel(H, "6-vertex", **options)


def test_copies_of_one_model_are_one_cluster():
    found = walkers.cluster([scale * CROSSING for scale in (1, 2, 3, 4)])
    assert not found.labels.any() and not found.ica.any() and not found.tsne.any()


def test_arguments_of_the_wrong_kind():
    with pytest.raises(TypeError, match="Adam"):
        walkers.attract("6-vertex", method="adam")
    with pytest.raises(TypeError, match="Solution"):
        walkers.follow([CROSSING], CROSSING)
