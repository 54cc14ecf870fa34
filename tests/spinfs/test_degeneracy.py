import numpy as np
import pytest

import spinfs
from spinfs import models
from tests.spinfs import brute_force

FERROMAGNET = {"XX": -1.0, "YY": -1.0, "ZZ": -1.0}


@pytest.mark.single
@pytest.mark.parametrize("backend", ["fermions", "exact"])
def test_a_ring_on_the_surface_has_the_infinite_chain_s_pairs(backend):
    gamma = np.array([0.05, 0.2, 0.6, 1.0])
    chain = models.xy(np.sqrt(1 - gamma**2), gamma)
    ring = spinfs.pair_density(chain, sites=12, distance=[1, 5], backend=backend)
    tolerance = 1e-9 if ring.dtype == complex else 1e-4
    np.testing.assert_allclose(ring, spinfs.pair_density(chain, distance=[1, 5]), atol=tolerance)


@pytest.mark.parametrize(
    "chain",
    [
        models.xyz(1.2, 0.9, 0.5),
        models.xyz(np.sqrt(1.5**2 - 0.01**2), 0.01, 0.5),
        models.long_range_xy(0.8 * (1 + 1 / 4 + 1 / 9), 0.6, 2.0, 3),
        {string: -coupling for string, coupling in models.ksea(0.8, 0.36, 0.48).items()},
        models.xy(1.0, 0.0),
    ],
)
def test_the_state_on_a_surface_is_a_product(chain):
    assert spinfs.summed_log_negativity(chain, sites=12, backend="exact") < 1e-9
    assert spinfs.block_entropy(chain, sites=12) < 1e-9


@pytest.mark.parametrize(("sites", "boundary"), [(6, "periodic"), (11, "open")])
def test_a_ferromagnet_is_averaged_over_all_rotations(sites, boundary):
    options = {"sites": sites, "boundary": boundary}
    np.testing.assert_allclose(spinfs.correlators(FERROMAGNET, **options), np.eye(3) / 3, atol=1e-8)
    assert spinfs.block_entropy(FERROMAGNET, **options) < 1e-8


def test_hidden_symmetries_count_too():
    # The ferromagnet with every second spin turned, and two Ising chains that do not touch
    turned = spinfs.correlators({"XX": 1, "YY": 1, "ZZ": -1}, sites=8)
    np.testing.assert_allclose(turned, np.diag([-1, -1, 1]) / 3, atol=1e-8)
    apart = spinfs.correlators({"XIX": -1}, sites=8, distance=[1, 2])[:, 0, 0]
    np.testing.assert_allclose(apart, [0, 1], atol=1e-8)


def test_equally_pure_states_are_mixed_equally():
    majumdar_ghosh = {a + gap + a: j for a in "XYZ" for gap, j in [("", 1.0), ("I", 0.5)]}
    expected = brute_force.pair_of(brute_force.gibbs(majumdar_ghosh, 8)[1], 0, 1)
    np.testing.assert_allclose(spinfs.pair_density(majumdar_ghosh, sites=8), expected, atol=1e-9)


def test_a_kramers_pair_is_mixed_equally_however_nearly_symmetric_its_purity():
    chain = {"XX": -1.0, "YY": 0.5, "ZZ": 0.5, "XY": np.linspace(0.9, 1.1, 21), "YX": 0.5}
    spins = spinfs.magnetisation(chain, sites=11, boundary="open")
    np.testing.assert_allclose(spins, 0, atol=1e-9)


def test_a_frustrated_ring_mixes_every_place_of_its_domain_wall():
    found = spinfs.correlators({"ZZ": 1.0, "Z": 0.5}, sites=7)
    np.testing.assert_allclose(found, np.diag([0, 0, -5 / 7]), atol=1e-9)


@pytest.mark.parametrize("a", "XYZ")
@pytest.mark.parametrize(
    ("sites", "boundary", "h"), [(5, "periodic", 0), (8, "periodic", 2), (6, "open", -1)]
)
def test_a_classical_chain_mixes_all_its_lowest_configurations(a, sites, boundary, h):
    chain, size = {a + a: 1.0, a: h}, {"sites": sites, "boundary": boundary}
    energy, density = brute_force.gibbs(chain, **size)
    # The batch's other member is a quantum chain.
    batch = chain | {"XY": [0.0, 0.3]}
    pair = spinfs.pair_density(batch, site=0, distance=2, backend="exact", **size)[0]
    np.testing.assert_allclose(pair, brute_force.pair_of(density, 0, 2), atol=1e-12)
    state = spinfs.ground_state(batch, **size)[0]
    matrix = brute_force.hamiltonian(chain, **size)
    assert np.vdot(state, matrix @ state) == pytest.approx(energy)
    assert spinfs.block_entropy(chain, **size) == 0


def test_a_huge_beta_does_not_split_a_degenerate_level():
    chain = {"XX": -1.0, "YY": 0.5, "XY": 2.0, "YX": -0.5}
    expected = brute_force.pair_of(brute_force.gibbs(chain, 3)[1], 0, 1)
    found = spinfs.pair_density(chain, sites=3, beta=[1e9, 1e18])
    np.testing.assert_allclose(found, [expected] * 2, atol=1e-9)


def test_single_precision_couplings_leave_a_long_ring_its_gaps():
    found, expected = (
        spinfs.log_negativity(models.xy(t(0.5), t(0)), sites=2000) for t in (np.float32, float)
    )
    assert found == pytest.approx(expected, abs=1e-7)


def test_too_many_ground_states_give_an_error_or_nan_but_still_an_energy():
    # An Ising chain along a tilted axis, at the field where 123 configurations tie
    lone = {"ZZ": 0.36, "XX": 0.64, "XZ": 0.48, "ZX": 0.48, "Z": 1.2, "X": 1.6}
    values = spinfs.log_negativity(lone | {"Z": [1.2, 0.6], "X": [1.6, 0.8]}, sites=10)
    assert np.isnan(values[0]) and values[1] == pytest.approx(0, abs=1e-10)
    assert spinfs.ground_energy(lone, sites=10) == pytest.approx(-10)
    with pytest.raises(RuntimeError, match="too degenerate"):
        spinfs.log_negativity(lone, sites=10)


def test_a_long_ordered_ring_keeps_its_parity_symmetric_pairs():
    chain = models.xy([0.3, 0.0, 0.8], [0.5, 1.0, 0.6])
    expected = [0.17855169406871046, 0, 0]
    np.testing.assert_allclose(spinfs.log_negativity(chain, sites=2000), expected, atol=1e-9)
