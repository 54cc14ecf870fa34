import numpy as np
import pytest

import spinfs
from rmatrix_jax._common.precision import by_precision
from spinfs import models
from spinfs.backends.exact import ground, lanczos
from tests.spinfs import brute_force

TERMS = {
    "xyz": ["XX", "YY", "ZZ", "Z"],
    "parity along x": ["XX", "YY", "ZZ", "X"],
    "parity along y": ["XX", "ZZ", "XZ", "Y"],
    "chiral": ["XX", "YY", "XY", "YX", "ZZ", "Z"],
    "long range": ["XX", "YY", "XIX", "YIY", "ZIIZ", "Z"],
    "tilted field": ["XX", "ZZ", "X", "Z"],
    "cluster": ["XZX", "YZY", "XX", "Z"],
    "real, unmirrored": ["XZ", "ZZ", "YIY", "X"],
    "no symmetry": ["X", "Y", "Z", "XY", "ZX", "XYZ", "XXX", "XXY", "XYX", "YXX", "YYX", "YYY"],
}


@pytest.fixture(params=["dense", "lanczos"])
def method(request, monkeypatch):
    monkeypatch.setattr(ground, "_DENSE_SIZE", 10**6 if request.param == "dense" else 8)


@pytest.mark.single
@pytest.mark.parametrize("boundary", ["periodic", "open"])
@pytest.mark.parametrize("name", TERMS)
def test_ground_and_thermal_states_match_whole_matrices(name, boundary, method, rng):
    for sites, beta in [(8, None), (7, None), (6, 1.3), (5, 40.0)]:
        chain = {string: rng.normal(size=3) for string in TERMS[name]}
        options = {"sites": sites, "boundary": boundary, "beta": beta, "backend": "exact"}
        pairs = spinfs.pair_density(chain, distance=[1, 3], site=1, **options)
        energies = spinfs.energy(chain, **options)
        for n in range(3):
            member = {string: coupling[n] for string, coupling in chain.items()}
            energy, density = brute_force.gibbs(member, sites, boundary, beta)
            expected = [brute_force.pair_of(density, 1, second) for second in (2, 4)]
            np.testing.assert_allclose(energies[n], energy, atol=by_precision(1e-10, 1e-5))
            if beta or np.vdot(density, density).real > 0.99:
                np.testing.assert_allclose(pairs[n], expected, atol=by_precision(1e-8, 1e-5))


@pytest.mark.parametrize("boundary", ["periodic", "open"])
@pytest.mark.parametrize("sites", [9, 10])
@pytest.mark.parametrize("name", ["xyz", "long range", "tilted field"])
def test_sectors_that_are_ruled_out_hold_nothing_lower(name, sites, boundary, monkeypatch, rng):
    chain = {string: rng.normal(size=60) for string in TERMS[name]}
    options = {"sites": sites, "boundary": boundary, "backend": "exact"}
    quick = spinfs.pair_density(chain, **options)
    monkeypatch.setattr(ground, "possible_sectors", lambda f, c, s: np.ones((len(c), len(s)), bool))
    np.testing.assert_allclose(quick, spinfs.pair_density(chain, **options), atol=1e-7)


@pytest.mark.parametrize("name", TERMS)
def test_state_and_block_entropy(name, rng):
    chain = {string: rng.normal() for string in TERMS[name]}
    state = spinfs.ground_state(chain, sites=8, boundary="open")
    matrix = brute_force.hamiltonian(chain, 8, "open")
    np.testing.assert_allclose(matrix @ state, np.linalg.eigvalsh(matrix)[0] * state, atol=1e-9)
    weights = np.linalg.eigvalsh(state.reshape(8, -1) @ state.reshape(8, -1).conj().T) + 1e-15
    entropy = spinfs.block_entropy(chain, cut=[3], sites=8, boundary="open")
    np.testing.assert_allclose(entropy, [-weights @ np.log2(weights)], atol=1e-9)


def test_vectors_made_again_equal_vectors_kept(monkeypatch):
    chain = models.xyz([0.4, 1.7], 0.3, 0.5)
    kept = spinfs.pair_density(chain, sites=14)
    monkeypatch.setattr(lanczos, "_BASIS_BYTES", 1e4)
    np.testing.assert_allclose(spinfs.pair_density(chain, sites=14), kept, atol=1e-12)


def test_an_unconverged_state_is_never_returned(monkeypatch):
    monkeypatch.setattr(lanczos, "MAX_STEPS", 10)
    assert np.isnan(spinfs.log_negativity(models.xyz([1.0, 1.2], 0.3, 0.5), sites=14)).all()
    with pytest.raises(RuntimeError, match="did not converge"):
        spinfs.ground_energy(models.xyz(1.0, 0.3, 0.5), sites=14)


def test_one_batch_can_mix_zero_and_finite_temperatures():
    chain = models.xyz(0.7, 0.4, 0.3)
    mixed = spinfs.log_negativity(chain, sites=6, beta=[np.inf, 5.0, 0.0])
    alone = [spinfs.log_negativity(chain, sites=6, beta=beta) for beta in (None, 5.0)]
    np.testing.assert_allclose(mixed, [*alone, 0], atol=1e-12)


@pytest.mark.slow
def test_twenty_sites():
    heisenberg = {"XX": 0.25, "YY": 0.25, "ZZ": 0.25}
    assert spinfs.ground_energy(heisenberg, sites=20) == pytest.approx(-8.90438652988, abs=1e-9)
    chain = models.dm(0.6, 0.3, 0.9)
    exact = spinfs.pair_density(chain, sites=20, distance=[1, 10], backend="exact")
    np.testing.assert_allclose(
        exact, spinfs.pair_density(chain, sites=20, distance=[1, 10]), atol=1e-8
    )
    # An open XX chain is free fermions with the momenta πn / 21.
    energy = spinfs.ground_energy({"XX": 1, "YY": 1}, sites=20, boundary="open", backend="exact")
    assert energy == pytest.approx(-4 * np.cos(np.pi * np.arange(1, 11) / 21).sum(), abs=1e-9)
