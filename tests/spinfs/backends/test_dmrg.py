"""DMRG beside exact diagonalisation, free fermions and TeNPy's numbers."""

import functools

import numpy as np
import pytest
import scipy.linalg

import spinfs
from rmatrix_jax._common.precision import by_precision
from spinfs.backends import dmrg, exact
from spinfs.backends.contract import Request, Status
from spinfs.backends.dmrg import jax_engine, quimb_engine
from spinfs.chain import normalise
from spinfs.models import dm, ksea, long_range_xy, xy, xyz

OPEN_60 = {"sites": 60, "boundary": "open"}


def heisenberg(coupling, gap=""):
    return {letter + gap + letter: coupling for letter in "XYZ"}


def fermion_energy(h, gamma, sites, d=0.0):
    """The open chain's ground energy, from its matrix of Majorana couplings."""
    bond = np.array([[d / 4, -(1 - gamma) / 4], [(1 + gamma) / 4, d / 4]])
    upper = np.kron(np.eye(sites), [[0, h / 2], [0, 0]]) + np.kron(np.eye(sites, k=1), bond)
    return -scipy.linalg.svdvals(upper - upper.T).sum() / 2


def assert_matches_exact(terms, sites, solve=dmrg.solve):
    pairs = ((sites // 2 - 1, sites // 2), (0, sites - 1), (sites // 3, sites - 1))
    chain, request = normalise(terms), Request(sites, pairs=pairs, cuts=(1, sites // 2))
    found, truth = solve(chain, request), exact.solve(chain, request)
    assert (found.status == Status.OK).all()
    np.testing.assert_allclose(found.energy, truth.energy, rtol=0, atol=by_precision(3e-8, 2e-4))
    np.testing.assert_allclose(found.pairs, truth.pairs, rtol=0, atol=by_precision(2e-5, 5e-3))
    np.testing.assert_allclose(found.entropies, truth.entropies, atol=by_precision(2e-5, 1e-2))


def test_reference_values():
    chain = xyz(h=[1.5, 2.2, 2.5], gamma=[0.5, 0.5, 0.9], delta=[0.0, 0.5, 0.4])
    energies = [-46.36353241175236, -59.63591014079069, -71.75328154166414]
    negativities = [0.07908270976873567, 0.061991614229570384, 0.08614986511777971]
    np.testing.assert_allclose(spinfs.ground_energy(chain, **OPEN_60), energies, rtol=0, atol=1e-9)
    np.testing.assert_allclose(spinfs.negativity(chain, **OPEN_60), negativities, rtol=0, atol=1e-7)


@pytest.mark.single
def test_ordered_phase_has_the_symmetric_value():
    # A state that breaks parity gives 0.1875.
    chain = xyz(h=[0.3], gamma=0.5, delta=[1e-30])
    found = spinfs.log_negativity(chain, **OPEN_60)
    np.testing.assert_allclose(found, 0.17855169406871046, atol=by_precision(1e-6, 1e-3))
    np.testing.assert_allclose(spinfs.magnetisation(chain, **OPEN_60)[0, :2], 0, atol=1e-7)


@pytest.mark.slow
def test_long_chains_have_the_free_fermion_energy():
    h = np.array([0.3, 0.4, 0.71, 1.0, 0.5, 0.95, 0.0, 1.2])
    gamma = np.array([0.5, 0.21, 0.014, 1.0, 0.0, 0.1, 0.3, 0.0])
    truth = [fermion_energy(*point, 60) for point in zip(h, gamma, strict=True)]
    found = spinfs.ground_energy(xy(h, gamma), **OPEN_60)
    np.testing.assert_allclose(found, truth, rtol=0, atol=5e-8)


@pytest.mark.slow
def test_gapless_complex_chain_has_the_free_fermion_energy():
    found = spinfs.ground_energy(dm(0.9, 0.5, 0.8), sites=30, boundary="open")
    assert found == pytest.approx(fermion_energy(0.9, 0.5, 30, d=0.8), abs=5e-8)


@pytest.mark.single
def test_the_papers_range_matches_exact_diagonalisation(rng):
    assert_matches_exact(xyz(*(rng.uniform(size=(12, 3)) * np.array([[2.5, 1, 1]])).T), 10)


def nearest(xx=0.0, yy=0.0, zz=0.0, z=0.0):
    """Always the same strings, so that the cases share their compiled programs."""
    return {"XX": xx, "YY": yy, "ZZ": zz, "Z": z}


@pytest.mark.parametrize(
    "terms",
    [
        pytest.param(nearest(xx=-1), id="classical"),
        pytest.param(nearest(xx=-1, z=0.01), id="deep in the ordered phase"),
        pytest.param(nearest(yy=1, z=0.02), id="antiferromagnet along Y"),
        pytest.param(nearest(xx=-1, yy=-1, z=-0.9), id="conserved magnetisation"),
        pytest.param(nearest(xx=-1, yy=-1, z=-3), id="polarised"),
        pytest.param(nearest(1, 1, 1), id="Heisenberg"),
        pytest.param(nearest(-1, -1, -1), id="isotropic ferromagnet"),
        pytest.param(nearest(1, 1, -2), id="easy-axis ferromagnet"),
        pytest.param(nearest(zz=1, z=1.5), id="a domain wall anywhere"),
    ],
)
def test_degenerate_and_symmetric_chains(terms):
    assert_matches_exact(terms, 10)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("terms", "sites"),
    [
        pytest.param(heisenberg(1), 9, id="spin doublet"),
        pytest.param(xy(0.8, 0.6), 11, id="slightly broken parity"),
        pytest.param(ksea(0.4, 0.3, 0.5), 10, id="complex"),
        pytest.param(long_range_xy(0.5, 0.5, 1.0, 3), 10, id="long range"),
        pytest.param({"XZX": -1, "Z": 0.3}, 10, id="cluster phase"),
        pytest.param({"XZX": -1, "Z": 0.0}, 10, id="edge modes"),
        pytest.param({"XIX": -1, "Z": 1e-3}, 10, id="decoupled sublattices"),
        pytest.param(heisenberg(-1) | heisenberg(0.4, "I"), 10, id="an eigenstate as the start"),
        pytest.param(heisenberg(-1) | heisenberg(0.1, "I"), 10, id="ferromagnet that survives"),
        pytest.param({"XX": 0.3, "XY": 0.7, "ZY": -0.4, "X": 0.2, "Z": 0.5}, 10, id="no symmetry"),
        pytest.param(xyz(0.3, 0.5, 0.2), 2, id="two sites"),
        pytest.param(xyz(0.3, 0.5, 0.2), 3, id="three sites"),
    ],
)
def test_other_chains(terms, sites):
    assert_matches_exact(terms, sites)


@pytest.mark.slow
@pytest.mark.parametrize(
    "terms",
    [xyz([0.02, 0.5, 2.0], [0.95, 0.2, 0.5], 0.3), dm(0.3, 0.2, 0.9) | {"XIX": 0.1}],
    ids=["XYZ", "complex and long range"],
)
def test_quimb(terms):
    assert_matches_exact(terms, 10, dmrg.solve_with_quimb)


@pytest.mark.slow
def test_quimb_takes_over_a_chain_that_stalls(monkeypatch):
    def never_settles(runs):
        return [fit._replace(drift=1.0) for fit in sweep_all(runs)]

    sweep_all, taken_over = jax_engine.sweep_all, []
    quimb = quimb_engine.sweep_all
    monkeypatch.setattr(jax_engine, "sweep_all", never_settles)
    monkeypatch.setattr(quimb_engine, "sweep_all", lambda r: taken_over.append(r) or quimb(r))
    assert_matches_exact(xyz(2.0, 0.5, 0.3), 10)
    assert taken_over


def test_the_state_is_the_exact_one():
    # The order is along Z, so the axes are renamed on the way.
    chain, size = {"ZZ": -1.0, "YY": -0.2, "XX": 0.1, "X": 1.3}, {"sites": 10, "boundary": "open"}
    tensors = spinfs.ground_state(chain, backend="dmrg", **size)
    amplitudes = functools.reduce(lambda a, b: np.tensordot(a, b, 1), tensors[1:], tensors[0, 0])
    overlap = np.vdot(spinfs.ground_state(chain, backend="exact", **size), amplitudes[..., 0])
    assert abs(overlap) == pytest.approx(1, abs=1e-8)


def test_a_chain_that_needs_a_larger_bond_is_not_answered():
    chain, options = xyz([0.2, 2.4], [0.05, 0.9], [0.9, 0.01]), OPEN_60 | {"max_bond": 8}
    assert np.isnan(spinfs.log_negativity(chain, **options)).tolist() == [True, False]
    with pytest.raises(RuntimeError, match="max_bond"):
        spinfs.ground_energy(xyz(0.2, 0.05, 0.9), **options)


def test_a_vast_ground_space_gives_only_the_energy():
    found = dmrg.solve(normalise(nearest(zz=1, z=1.5)), Request(60, pairs=((29, 30),)))
    assert found.status == Status.TOO_DEGENERATE
    assert np.isnan(found.pairs).all()
    assert found.energy == pytest.approx(-57 - 3, abs=1e-8)


@pytest.mark.slow
def test_a_slow_domain_wall_is_not_taken_for_converged():
    # The wall hops at the rate 1e-6, so it has almost no variance wherever it sits.
    chain = normalise({"ZZ": 1.0, "Z": 1.5, "X": 1e-3})
    request = Request(18, pairs=((8, 9),))
    found, truth = dmrg.solve(chain, request), exact.solve(chain, request)
    assert found.status != Status.OK or np.abs(found.pairs - truth.pairs).max() < 5e-3


def test_units_and_batches_change_nothing():
    terms, request = xyz(0.7, 0.4, 0.5), Request(10, pairs=((4, 5),))
    units = np.array([1e-6, 1.0, 1e6])
    alone = dmrg.solve(normalise(terms), request)
    batch = dmrg.solve(normalise({string: c * units for string, c in terms.items()}), request)
    np.testing.assert_allclose(batch.energy / units, alone.energy, rtol=1e-11)
    np.testing.assert_allclose(batch.pairs - alone.pairs[None], 0, atol=1e-7)


def test_a_checkpoint_resumes_without_sweeping(tmp_path, monkeypatch):
    chain, request = normalise(xyz([1.5, 2.0], 0.5, 0.3)), Request(10, pairs=((4, 5),))
    first = dmrg.solve(chain, request, checkpoint=tmp_path / "run")
    monkeypatch.setattr(jax_engine, "sweep_all", None)
    again = dmrg.solve(chain, request, checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(again.pairs, first.pairs)
    with pytest.raises(ValueError, match="checkpoint"):
        dmrg.solve(chain, request, checkpoint=tmp_path / "run", tolerance=1e-8)


@pytest.mark.parametrize(
    ("request_", "options", "message"),
    [
        (Request(10, periodic=True), {}, "open chains"),
        (Request(dmrg.MAX_SITES + 1), {}, "sites"),
        (Request(10), {"tolerance": 0.0}, "tolerance"),
        (Request(10), {"max_bond": 10**6}, "max_bond"),
    ],
)
def test_bad_requests(request_, options, message):
    with pytest.raises(ValueError, match=message):
        dmrg.solve(normalise(xy(1.0, 0.5)), request_, **options)
