"""Seeds, files, checkpoints, devices and messages of `explore`."""

import dataclasses
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import sympy

import rmatrix_jax as rj
from rmatrix_jax._common import checkpoint
from rmatrix_jax.search import assembly, explore, ideal

# It has curved families, so that drawing takes a walk.
CURVED = [[1, 1, 1, 1], [0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 1]]


@pytest.fixture(scope="module")
def found():
    return rj.explore(CURVED, starts=1536)


def assert_same(one, other):
    assert str(one) == str(dataclasses.replace(other, origin=one.origin))
    np.testing.assert_array_equal(one.hamiltonians, other.hamiltonians)
    for first, second in zip(one.families, other.families, strict=True):
        assert (first.hits, first.orbit) == (second.hits, second.orbit)
        np.testing.assert_array_equal(first.draw(2, seed=0), second.draw(2, seed=0))


@pytest.mark.single
def test_a_seed_repeats_a_run_and_another_finds_the_same_families(found):
    assert_same(found, rj.explore(CURVED, starts=1536))
    other = rj.explore(CURVED, starts=1536, seed=1)
    assert [each.relations for each in other.families] == [f.relations for f in found.families]
    assert not np.allclose(other.hamiltonians[0], found.hamiltonians[0])


def test_save_then_load(found, tmp_path):
    rj.save(tmp_path / "found.npz", found)
    assert_same(found, rj.load(tmp_path / "found.npz"))


def test_an_interrupted_run_resumes_to_the_same_result(found, tmp_path, monkeypatch):
    path, rounds, descend = tmp_path / "checkpoint.npz", [], explore.descend

    def dying(*arguments):
        rounds.append(None)
        if len(rounds) == 3:
            raise KeyboardInterrupt
        return descend(*arguments)

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr(checkpoint, "WORK_PER_WRITE", 0)
    monkeypatch.setattr(explore, "descend", dying)
    with pytest.raises(KeyboardInterrupt):
        rj.explore(CURVED, starts=1536, checkpoint=path)
    assert_same(found, rj.explore(CURVED, starts=1536, checkpoint=path))
    assert len(rounds) == 4
    with pytest.raises(ValueError, match="other input"):
        rj.explore(CURVED, starts=1536, checkpoint=path, seed=1)


@pytest.mark.slow
def test_four_devices_give_the_same_result(found, tmp_path):
    code = f"""
import jax, rmatrix_jax as rj
assert jax.device_count() == 4
rj.save({str(tmp_path / "found.npz")!r}, rj.explore({CURVED}, starts=1536))
"""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert_same(found, rj.load(tmp_path / "found.npz"))


def test_membership_ignores_units_and_nothing_else(found, rng):
    for family in found.families:
        H = family.draw(4, seed=2)
        assert family.contains(np.stack([H, 1e6 * H, 1e-6 * H, H + 1e4 * np.eye(4)[None]])).all()
        assert family.contains(H.astype("c8")).all()
        assert not family.contains(H + 1e-6 * np.eye(4, k=-3)[None]).any()
        assert not family.contains(H + 1e-5 * rng.normal(size=H.shape) * np.array([CURVED])).any()
        np.testing.assert_allclose(family.couplings["h_0_1"], family.hamiltonians[:, 0, 1])


def test_many_fresh_members_are_all_different(found):
    family = next(each for each in found.families if sympy.total_degree(each.relations[-1]) > 1)
    H = family.draw(1000)
    assert len(np.unique(H.round(6), axis=0)) == 1000
    assert rj.integrability(H).residual.max() < 1e-12


@pytest.mark.parametrize(
    ("weight", "relation"), [(np.sqrt(2), "a - sqrt(2)*b"), (np.pi, "1.0*a - 3.14159265359*b")]
)
def test_coefficients_are_exact_or_flagged(weight, relation):
    fixed = {"XX": 1.0, "YY": 0.6, "ZZ": 0.3}
    found = rj.explore({"a": fixed | {"Z": 1.0}, "b": {"Z": -weight}}, starts=512)
    (family,) = found.holding(fixed)
    assert str(family.relations) == f"[{relation}]"
    assert family.exact == ("sqrt" in relation) == ("floats" not in str(family))


def test_missing_relations_are_reported(monkeypatch):
    monkeypatch.setattr(ideal, "_MAX_VARIABLES", {})
    found = rj.explore(CURVED, starts=512)
    assert not all(family.relations_found for family in found.families)
    assert "Not all of its relations were found" in str(found)


def test_a_family_that_solve_rejects_is_set_apart(monkeypatch):
    solve = assembly.solve
    monkeypatch.setattr(assembly, "solve", lambda H, **options: solve(H + np.eye(4, k=1)[None]))
    found = rj.explore(["XX", "YY", "ZZ"], starts=64)
    assert not found.families and len(found.unconfirmed) == 1
    assert "found no R-matrix" in str(found)


def test_a_short_search_says_so(found):
    assert "still turning up" in str(dataclasses.replace(found, last_discovery=found.starts))
    assert "still turning up" not in str(found)


def test_an_ansatz_with_nothing_integrable(tmp_path):
    found = rj.explore({"g": {"XX": 1.0, "YY": 0.6, "ZZ": 0.3, "Z": 0.5}}, starts=64)
    assert found.hamiltonians.shape == (0, 4, 4) and not found.families
    rj.save(tmp_path / "found.npz", found)
    assert "No family" in str(rj.load(tmp_path / "found.npz"))


def test_progress_is_shown_on_request(capsys):
    rj.explore(CURVED, starts=512, progress=True)
    assert "explore" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ansatz", "options", "message"),
    [
        (np.zeros((4, 4), bool), {}, "empty"),
        ({}, {}, "empty"),
        ([], {}, "empty"),
        (np.ones((4, 5), bool), {}, "shape"),
        (np.ones((5, 5), bool), {}, "shape"),
        (np.full((4, 4), 0.5), {}, "True and False"),
        (["II"], {}, "identity"),
        ({"a": "XX", "b": {"XX": 2}}, {}, "combination"),
        ({"a": "XX", "b": np.eye(9)}, {}, "one size"),
        ("5-vertex", {}, "6-vertex"),
        (np.ones((9, 9), bool), {}, "limits"),
        (np.eye(4, k=3), {"hermitian": True}, "no Hermitian"),
        ("6-vertex", {"starts": 0}, "starts"),
        ("6-vertex", {"starts": 10**9}, "starts"),
        ("6-vertex", {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(ansatz, options, message):
    with pytest.raises(ValueError, match=message):
        rj.explore(ansatz, **options)


@pytest.mark.slow
def test_two_hosts_give_the_same_result(found, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    code = f"""
import sys, jax
jax.distributed.initialize(
    {address!r}, 2, int(sys.argv[1]),
    coordinator_bind_address={address!r}, cluster_detection_method="deactivate",
)
import rmatrix_jax as rj
assert jax.device_count() == 2
rj.save(sys.argv[2], rj.explore({CURVED}, starts=1536))
"""
    paths = [tmp_path / f"{host}.npz" for host in range(2)]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    hosts = [
        subprocess.Popen([sys.executable, "-c", code, str(host), path], env=environment)
        for host, path in enumerate(paths)
    ]
    try:
        assert [host.wait(timeout=300) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
            host.wait()
    for path in paths:
        assert_same(found, rj.load(path))


def test_membership_where_an_operator_carries_a_large_shift():
    found = rj.explore({"J": {"XX": 1, "YY": 1}, "D": {"ZZ": 1, "II": 1e4}, "h": "Z"}, starts=512)
    assert len(found.holding({"XX": 1, "YY": 1, "ZZ": 0.3, "II": 3e3})) == 1
    assert not found.holding({"XX": 1, "YY": 1, "ZZ": 0.3, "II": 3e3 + 1})
    assert all(family.contains(family.draw(5, seed=0)).all() for family in found.families)
