import itertools

import jax
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax.symbolic import catalogue
from rmatrix_jax.symbolic import classify as module


def random_gauge(rng):
    return catalogue.random_member("4v", rng, condition=5).gauge


def assert_reproduces(found, H, tolerance=1e-9):
    """Rebuild H from the reported numbers, without the package's own transformation."""
    P = np.eye(4)[[0, 2, 1, 3]]
    for match in found.matches:
        h, gauge = catalogue.model(match.name, **match.parameters).hamiltonian, match.gauge
        h = h.T if gauge.transpose else h
        h = P @ h @ P if gauge.swap else h
        pair = np.kron(gauge.basis, gauge.basis)
        h = gauge.scale * pair @ h @ np.linalg.inv(pair) + gauge.shift * np.eye(4)
        np.testing.assert_allclose(h, H, rtol=0, atol=tolerance * np.abs(H).max())


@pytest.mark.single
@pytest.mark.parametrize("count", [6, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_random_members_in_random_gauges(name, count, rng):
    for _ in range(count):
        H = catalogue.random_member(name, rng, condition=5).hamiltonian
        found = rj.classify(H)
        assert found.names == (("class5", "classA") if name == "class5" else (name,))
        assert_reproduces(found, H)


@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_special_members_have_the_same_names_in_every_gauge(name, rng):
    keys = list(catalogue.defaults(name))
    for values in itertools.product([0, 1], repeat=len(keys)):
        if name == "class1" and values[0] * values[2] != values[1] * values[3]:
            continue
        H = catalogue.model(name, **dict(zip(keys, values, strict=True))).hamiltonian
        plain = rj.classify(H)
        assert name in plain.names
        if plain.common_name != "trivial":
            moved = rj.classify(H := random_gauge(rng).hamiltonian(H))
            assert (moved.names, moved.common_names) == (plain.names, plain.common_names)
            assert_reproduces(moved, H)


def test_overlapping_classes_are_all_listed_in_the_catalogues_order():
    found = rj.classify(rj.permutation(2))
    assert found.names == ("6v1", "8v1", "class5", "class6", "classA")
    assert "also in 8v1, class5" in repr(found)


@pytest.mark.parametrize("name", ["classA", "classB"])
def test_the_added_families_lie_in_no_other_class(name):
    assert rj.classify(catalogue.model(name).hamiltonian).names == (name,)


@pytest.mark.single
@pytest.mark.parametrize(
    ("terms", "name", "common_name"),
    [
        ({"XX": 1, "YY": 1, "ZZ": 1}, "6v1", "XXX"),
        ({"XX": 0.3, "YY": 1, "ZZ": 1}, "6v1", "XXZ"),
        ({"XX": 1, "YY": 0.6, "ZZ": 0.3}, "8v1", "XYZ"),
        ({"XX": 1, "YY": 1}, "6v1", "XX"),
        ({"XX": 1, "YY": 0.5}, "8v1", "XY"),
        ({"XX": 1}, "4v", "Ising"),
        ({"XX": 1, "YY": 1, "Z": 0.7}, "6v2", "XX in a field"),
        ({"XX": 1, "Z": 0.7}, "8v2", "transverse-field Ising"),
        ({"XX": 1, "YY": 0.5, "Z": 0.7}, "8v2", "XY in a field"),
        ({"XX": 1, "YY": 1, "ZZ": 0.4, "XY": 0.3, "YX": -0.3}, "6v1", "asymmetric XXZ"),
    ],
)
def test_everyday_names(terms, name, common_name, rng):
    H = np.asarray(rj.from_paulis(terms))
    unitary = np.linalg.qr(rng.normal(size=(2, 2)) + 1j * rng.normal(size=(2, 2)))[0]
    for found in map(rj.classify, [H, rj.Gauge(basis=unitary).hamiltonian(H)]):
        assert (found.name, found.common_name) == (name, common_name)
        assert ("free fermions" in found.common_names) == ("ZZ" not in terms)


@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_names_do_not_depend_on_units(name, rng):
    H = catalogue.random_member(name, rng, condition=3).hamiltonian
    shifted = H + 1e4 * np.linalg.norm(H, 2) * np.eye(4)
    for variant in (1e-6 * H, 1e6 * H, shifted):
        found = rj.classify(variant)
        assert found.name == name
        assert_reproduces(found, variant)


@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_a_detuned_member_gets_no_name(name, rng):
    H = catalogue.random_member(name, rng, condition=5).hamiltonian
    detuning = rng.normal(size=(4, 4)) * np.linalg.norm(H)
    for size in (1e-2, 1e-7):
        found = rj.classify(H + size * detuning)
        assert (found.name, found.parameters, found.integrable) == (None, None, False)
    assert rj.classify(H + 1e-8 * detuning, tolerance=1e-6).name == name


def test_integrable_but_unnamed(monkeypatch):
    monkeypatch.setattr(module, "find_matches", lambda *_: [])
    found = rj.classify(rj.permutation(2))
    assert (found.name, found.integrable) == (None, True)
    assert "Integrable but unnamed" in repr(found)


@pytest.mark.single
@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_32_bit_input_is_judged_at_its_own_precision(name, rng):
    H = catalogue.random_member(name, rng, condition=2).hamiltonian.astype(np.complex64)
    found = rj.classify(H)
    assert found.name == name
    assert_reproduces(found, H, 1e-5)


def test_batch_equals_loop():
    batch = rj.from_paulis({"XX": 1.0, "YY": np.array([[1.0], [0.5]]), "ZZ": 0.3, "Z": [0.0, 1.0]})
    names = [[found.name for found in row] for row in rj.classify(batch)]
    assert names == [["6v1", None], ["8v1", None]]


def test_bad_input_names_the_cause():
    with pytest.raises(ValueError, match="Only d = 2"):
        rj.classify(np.eye(9))
    with pytest.raises(ValueError, match="tolerance"):
        rj.classify(np.eye(4), tolerance=0.5)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(rj.classify)(np.eye(4))
