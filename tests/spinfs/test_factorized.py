import jax
import numpy as np
import pytest

import spinfs
from spinfs import models, product
from tests.spinfs import brute_force

GAMMA = np.array([0.05, 0.3, 0.6, 0.9])
RADIUS = np.sqrt(1 - GAMMA**2)
SURFACES = {
    "xy": (lambda h: models.xy(h, GAMMA), RADIUS),
    "antiferromagnet": (lambda h: {s: -c for s, c in models.xy(h, GAMMA).items()}, RADIUS),
    "ksea": (lambda h: models.ksea(h, 0.6 * GAMMA, 0.8 * GAMMA), RADIUS),
    "dm": (lambda h: models.dm(h, GAMMA, 0.99 * GAMMA), -RADIUS),
    "xyz": (lambda h: models.xyz(h, GAMMA, 0.5), np.sqrt(1.5**2 - GAMMA**2)),
}


@pytest.mark.single
@pytest.mark.parametrize("name", SURFACES)
def test_true_on_the_surface_and_false_beside_it(name):
    model, field = SURFACES[name]
    step = 1e-5 if spinfs.ground_energy({"Z": 1}).dtype == float else 0.02
    verdicts = spinfs.is_factorized(model(field + np.array([[0], [step], [-step]])))
    np.testing.assert_array_equal(verdicts, [[True] * 4, [False] * 4, [False] * 4])


def test_an_excited_product_state_does_not_count():
    verdict = spinfs.factorization(models.dm(0.8, 0.6, [0.6, 0.601, 1.0, 1.0]) | {"I": 1e4})
    assert (verdict.product.residual < 1e-12).all()
    np.testing.assert_array_equal(verdict.factorized, [True, False, False, False])
    polarised = spinfs.is_factorized(models.xy([1.5, 1.0, 0.999], 0.0))
    np.testing.assert_array_equal(polarised, [True, True, False])


@pytest.mark.slow
def test_longer_terms_and_longer_periods():
    fields = 0.8 * (1 + 1 / 4 + 1 / 9) + np.array([0, 1e-4])
    np.testing.assert_array_equal(
        spinfs.is_factorized(models.long_range_xy(fields, 0.6, 2, 3)), [True, False]
    )
    # Two antiferromagnets that do not touch repeat every four sites.
    apart = {"XIX": 0.4, "YIY": 0.1, "Z": np.array([0.4, 0.41])}
    np.testing.assert_array_equal(spinfs.is_factorized(apart), [True, False])


def test_an_open_chain_is_not_factorized_where_the_ring_is():
    chain = models.xy([0.8, 0.0, 2.0], [0.6, 1.0, 0.0])
    verdicts = spinfs.is_factorized(chain, sites=8, boundary="open")
    np.testing.assert_array_equal(verdicts, [False, True, True])


def test_a_member_of_a_batch_is_judged_as_it_would_be_alone():
    # A ring of 12 sites stays factorized up to d = 0.66, and the infinite chain only up to 0.6.
    chain = models.dm(0.8, 0.6, np.array([[0.5], [0.63]])) | {"ZZ": [0.0, 0.1]}
    np.testing.assert_array_equal(spinfs.is_factorized(chain), [[True, False], [False, False]])


@pytest.mark.parametrize(
    "size", [{}, {"sites": 5}, {"sites": 21}, {"sites": 20, "boundary": "open"}]
)
def test_a_classical_chain_is_factorized_whatever_its_period(size):
    assert spinfs.is_factorized({"XX": 1.0}, **size)
    assert spinfs.is_factorized({"ZIIZ": 1.0, "ZZ": -0.1, "Z": [0.0, 0.1]}, **size).all()


def test_under_jit():
    verdicts = jax.jit(lambda h: spinfs.is_factorized(models.xy(h, 0.6)))(np.array([0.8, 0.7]))
    np.testing.assert_array_equal(verdicts, [True, False])


def test_no_random_product_beats_the_best_one(rng):
    chain = {string: rng.normal(size=8) for string in ("X", "Z", "XX", "YY", "ZZ", "XY", "ZIX")}
    best = spinfs.product_state(chain)
    trials = rng.normal(size=(2000, 2, 2, 2)).view(complex)[..., 0]
    trials /= np.linalg.norm(trials, axis=-1, keepdims=True)
    for n, bloch in enumerate(best.bloch):
        spins = np.concatenate([np.asarray(product.spinors(bloch))[None], trials])
        states = np.einsum("na,nb,nc,nd->nabcd", *[spins[:, 0], spins[:, 1]] * 2).reshape(-1, 16)
        matrix = brute_force.hamiltonian({s: c[n] for s, c in chain.items()}, 4)
        energies = np.einsum("na,ab,nb->n", states.conj(), matrix, states).real / 4
        assert energies.argmin() == 0
        assert best.energy[n] == pytest.approx(energies[0], abs=1e-12)
