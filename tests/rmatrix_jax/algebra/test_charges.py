import functools
import itertools

import jax.numpy as jnp
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax import catalogue
from tests.rmatrix_jax.truth import swap


def bond(operator, first, second, sites):
    """A two-site operator on any two of the sites."""
    d = round(len(operator) ** 0.5)
    order = np.argsort([first, second, *(i for i in range(sites) if i not in (first, second))])
    full = np.kron(operator, np.eye(d ** (sites - 2))).reshape((d,) * (2 * sites))
    return full.transpose(*order, *(order + sites)).reshape(d**sites, -1)


def commutes(a, b):
    return np.linalg.norm(a @ b - b @ a) < 1e-10 * np.linalg.norm(a) * np.linalg.norm(b)


def test_the_transfer_matrix_is_the_traced_product(rng):
    model, theta = catalogue.random_member("8v2", rng, condition=3), [0.1, -0.2, 0.05j]
    factors = [bond(model.R(0.3 - theta[i]), 0, i + 1, 4) for i in (2, 1, 0)]
    expected = np.einsum("aiaj->ij", functools.reduce(np.matmul, factors).reshape(2, 8, 2, 8))
    found = rj.transfer_matrix(model, 0.3, 3, inhomogeneities=theta)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_transfer_matrices_of_a_batch_of_solutions_commute():
    solutions = rj.solve({"XX": 1.0, "YY": [0.2, 0.6], "ZZ": 0.3})
    T = rj.transfer_matrix(solutions, [0.1, -0.3], 4, inhomogeneities=[0.1, 0, -0.1, 0.05])
    assert commutes(*T[0]) and commutes(*T[1]) and not commutes(T[0, 0], T[1, 1])


@pytest.mark.parametrize(("name", "sites"), [("8v2", 6), ("class3", 5), ("7v1", 6), ("ZF", 5)])
def test_the_boost_agrees_with_the_transfer_matrix(name, sites, rng):
    model = catalogue.random_member(name, rng, condition=2)
    boosted = rj.charges(model.hamiltonian, sites, highest=5)
    for source in (rj.solve(model.hamiltonian), model):
        for found, expected in zip(rj.charges(source, sites, highest=5), boosted, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-8 * abs(expected).max())
    assert all(itertools.starmap(commutes, itertools.combinations(boosted, 2)))


def test_heisenberg_charges_and_a_large_shift():
    bonds = [bond(swap(2), i, (i + 1) % 5, 5) for i in range(5)]
    current = sum(bonds[i] @ bonds[i - 1] - bonds[i - 1] @ bonds[i] for i in range(5))
    H = swap(2) + 1e4 * np.eye(4)
    for source in (H, rj.solve(H)):
        Q2, Q3 = rj.charges(source, 5, highest=3)
        np.testing.assert_allclose(Q2, sum(bonds) + 5e4 * np.eye(32), atol=1e-9)
        np.testing.assert_allclose(Q3, current, atol=1e-9)


@pytest.mark.parametrize(
    ("H", "sites", "cause"),
    [
        ({"ZZ": 1, "X": 1, "Z": 1}, 5, "Reshetikhin"),
        (swap(2), 3, "at least 4"),
        (swap(2), 40, "limit"),
    ],
)
def test_bad_input(H, sites, cause):
    with pytest.raises(ValueError, match=cause):
        rj.charges(H, sites)


@pytest.mark.parametrize(
    "R",
    [
        lambda u: swap(2) + u * np.eye(4),
        lambda u, eta=1.0: eta * swap(2) + u * np.eye(4),
        lambda u, v: swap(2) + (u - v) * jnp.eye(4),
    ],
)
def test_a_function_of_single_numbers_gives_the_transfer_matrix(R):
    theta = [0.1, -0.2, 0.4, 0.0]
    factors = [bond(swap(2) + (0.3 - theta[i]) * np.eye(4), 0, i + 1, 5) for i in (3, 2, 1, 0)]
    expected = np.einsum("aiaj->ij", functools.reduce(np.matmul, factors).reshape(2, 16, 2, 16))
    found = rj.transfer_matrix(R, [0.0, 0.3], 4, inhomogeneities=theta)
    np.testing.assert_allclose(found[1], expected, atol=1e-12)


def test_a_circle_too_small_for_the_derivatives_is_refused():
    H = catalogue.model("XYZ").hamiltonian
    np.testing.assert_allclose(rj.charges(rj.solve(H, 0.05), 5), rj.charges(H, 5), atol=1e-7)
    with pytest.raises(ValueError, match="boost"):
        rj.charges(rj.solve(H, 1e-5), 5)


def test_a_model_whose_shift_overflows_on_the_usual_circle():
    model = catalogue.model("XYZ", gauge=rj.Gauge(shift=1e4))
    np.testing.assert_allclose(rj.charges(model, 5), rj.charges(model.hamiltonian, 5), atol=1e-6)
