import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax import losses
from tests.rmatrix_jax.truth import swap, yang_baxter_sides

P = swap(2)
U, V = np.array([0.3, -0.6]), np.array([0.8, 0.1])
A, B, C = np.random.default_rng(1).normal(size=(3, 4, 4, 2)) @ [1, 1j]


def polynomial(*coefficients):
    def R(u):
        return sum(jnp.einsum("...,ij->...ij", u**n, c) for n, c in enumerate(coefficients))

    return R


YANG = losses.difference_form(polynomial(P, np.eye(4)))
WRONG = losses.difference_form(polynomial(A, B, C))
EVERYTHING = losses.Weights(hermiticity=2.0, rtt=3.0, unitarity=4.0)


def test_every_loss_vanishes_on_a_solution_with_a_finite_gradient():
    def total(scale):
        R = losses.difference_form(polynomial(P, scale * np.eye(4)))
        return losses.total(R, U, V, P, weights=EVERYTHING)

    value, slope = jax.jit(jax.value_and_grad(total))(1.0)
    assert value < 1e-13 and np.isfinite(slope)


def test_yang_baxter_losses_match_kronecker_products():
    sides = [yang_baxter_sides(polynomial(A, B, C), u, v) for u, v in zip(U, V, strict=True)]
    gaps = np.array([abs(left - right).sum() for left, right in sides])
    assert losses.yang_baxter(WRONG, U, V) == pytest.approx(gaps.mean())
    assert losses.rtt(WRONG, U, V, sites=1) == pytest.approx(gaps.mean())
    sizes = np.array([abs(left).sum() for left, _ in sides])
    np.testing.assert_allclose(losses.relative_error(WRONG, U, V), gaps / sizes)


def test_the_normalised_loss_does_not_reward_shrinking():
    def small(u, v):
        return 0.01 * WRONG(u, v)

    expected = losses.yang_baxter(WRONG, U, V, normalised=True)
    assert losses.yang_baxter(small, U, V, normalised=True) == pytest.approx(expected)


def test_losses_at_the_origin():
    H = P @ B
    np.testing.assert_allclose(losses.hamiltonian_of(WRONG), H, atol=1e-15)
    weights = losses.Weights(hermiticity=2.0, repulsion=3.0, extra=0.5)
    options = {"weights": weights, "known": [A, C], "sigma": 9, "extra": lambda R: 7.0}
    found = losses.terms(WRONG, U, V, C, **options)
    expected = {
        "yang_baxter": float(losses.yang_baxter(WRONG, U, V)),
        "regularity": abs(A - P).sum(),
        "hamiltonian": abs(H - C).sum(),
        "hermiticity": abs(H - H.conj().T).sum(),
        "repulsion": sum(np.exp(-abs(H - known).sum() / 9) for known in (A, C)),
        "extra": 7.0,
    }
    assert jax.tree.map(float, found) == pytest.approx(expected)
    total = np.dot([1, 1, 1, 2, 3, 0.5], list(expected.values()))
    assert losses.total(WRONG, U, V, C, **options) == pytest.approx(total)


def test_unitarity_measures_the_traceless_part():
    R = polynomial(A, B, C)
    product = P @ R(0.3) @ P @ R(-0.3)
    expected = abs(product - np.trace(product) / 4 * np.eye(4)).sum()
    assert losses.unitarity(WRONG, 0.3) == pytest.approx(expected)


def test_gradients_through_a_network_match_differences():
    network = rj.networks.PerceptronNetwork("8-vertex", widths=(4,))
    params = network.init(jax.random.key(0), 0.0)

    @jax.jit
    def loss(scale):
        scaled = jax.tree.map(lambda leaf: scale * leaf + 0.1, params)
        R = losses.difference_form(lambda u: network.apply(scaled, u))
        return losses.total(R, U, V, P)

    difference = (loss(1 + 1e-6) - loss(1 - 1e-6)) / 2e-6
    np.testing.assert_allclose(jax.grad(loss)(1.0), difference, rtol=1e-6)
