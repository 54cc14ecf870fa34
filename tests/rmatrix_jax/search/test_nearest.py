import jax
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax._common.precision import by_precision
from rmatrix_jax.search.ansatz import as_ansatz
from rmatrix_jax.symbolic import catalogue

SIX_VERTEX = as_ansatz("6-vertex")


def norm(H):
    return np.linalg.norm(H, axis=(-2, -1))


@pytest.mark.single
def test_four_digits_are_rescued(rng):
    exact = np.stack(
        [catalogue.random_member(c, rng, condition=3).hamiltonian for c in catalogue.CLASSES]
    )
    exact /= norm(exact)[:, None, None]
    typed = exact.round(4)
    near = rj.nearest_integrable(typed)
    assert rj.integrability(near.hamiltonian).passes.all()
    assert (near.distance <= norm(typed - exact) + by_precision(0, 1e-5)).all()
    np.testing.assert_allclose(near.distance, norm(near.hamiltonian - typed), atol=1e-7)


def test_the_six_vertex_distance_is_that_to_the_closest_of_three_linear_spaces(rng):
    couplings = rng.normal(size=(40, 6)) + 1j * rng.normal(size=(40, 6))
    a1, b1, c1, c2, b2, a2 = couplings.T
    expected = np.min(
        [np.hypot(abs(c1), abs(c2)), abs(a1 - a2) / 2**0.5, abs(a1 + a2 - b1 - b2) / 2], axis=0
    )
    near = rj.nearest_integrable(SIX_VERTEX.hamiltonian(couplings), ansatz="6-vertex")
    np.testing.assert_allclose(near.distance, expected, rtol=1e-3)
    assert not near.hamiltonian[:, 0, 1:].any()


def test_the_answer_follows_the_units():
    H = rj.from_paulis({"XX": 1.0, "YY": 0.6, "ZZ": 0.3, "Z": 0.05})
    near = rj.nearest_integrable(np.stack([H, 1e6 * H, 1e-6 * H, H + 1e4 * np.eye(4)]))
    np.testing.assert_allclose(near.relative_distance, near.relative_distance[0], rtol=1e-6)
    assert rj.integrability(near.hamiltonian).passes.all()


def test_a_passing_or_trivial_hamiltonian_stays():
    H = np.stack([rj.permutation(2), 2 * np.eye(4), np.zeros((4, 4))])
    near = rj.nearest_integrable(H)
    np.testing.assert_allclose(near.hamiltonian, H, atol=1e-14)
    np.testing.assert_allclose(near.distance, 0, atol=1e-14)


def test_the_answer_can_be_held_hermitian(rng):
    H = catalogue.random_member("7v2", rng, condition=2).hamiltonian
    near = rj.nearest_integrable(H, hermitian=True)
    np.testing.assert_allclose(near.hamiltonian, near.hamiltonian.conj().T, atol=1e-14)
    assert rj.integrability(near.hamiltonian)
    assert near.distance >= norm(H - H.conj().T) / 2


def test_aklt_goes_to_the_nearest_spin_one_ray():
    space = as_ansatz("spin-1")
    H = space.hamiltonian([1, 1 / 3])
    rays = space.hamiltonian([[1, 1], [1, -1], [0, 1]])
    overlaps = np.einsum("rij,ij->r", rays, H) / norm(rays)
    near = rj.nearest_integrable(H, ansatz=space)
    assert near.distance == pytest.approx(np.sqrt(norm(H) ** 2 - overlaps**2).min(), rel=1e-6)


@pytest.mark.slow
def test_a_rounded_spin_one_chain_is_rescued():
    exact = catalogue.model("ZF").hamiltonian / 7 + np.eye(9) / 3
    near = rj.nearest_integrable(exact.round(3))
    assert rj.integrability(near.hamiltonian)
    assert 0 < near.distance <= norm(exact.round(3) - exact)


@pytest.mark.slow
def test_it_works_under_jit():
    H = rj.from_paulis({"XX": 1.0, "YY": 0.6, "ZZ": 0.3, "Z": 0.05})
    traced = jax.jit(rj.nearest_integrable)(H)
    assert traced.distance == pytest.approx(rj.nearest_integrable(H).distance, rel=1e-8)


def test_finding_nothing_is_an_error_or_nan():
    H = rj.from_paulis({"XX": 1.0, "YY": 0.6, "ZZ": 0.3, "Z": 0.5})
    with pytest.raises(ValueError, match="Widen the ansatz"):
        rj.nearest_integrable(H, ansatz={"g": H})
    near = rj.nearest_integrable(H[None], ansatz={"g": H})
    assert not near.found[0] and np.isnan(near.hamiltonian).all()
    with pytest.raises(ValueError, match="dimension 2"):
        rj.nearest_integrable(H, ansatz="spin-1")
    with pytest.raises(ValueError, match="limit"):
        rj.nearest_integrable(np.eye(36))
