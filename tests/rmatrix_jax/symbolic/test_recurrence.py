import itertools

import numpy as np

from rmatrix_jax.algebra.sutherland import taylor_coefficients
from rmatrix_jax.symbolic import catalogue, recurrence


def test_traced_recursion_equals_the_full_one():
    H = catalogue.random_member("ZF", 0, condition=2).hamiltonian
    H = H / np.linalg.norm(H, 2)
    terms = list(itertools.islice(recurrence.taylor_terms(H), 8))
    np.testing.assert_allclose(terms, taylor_coefficients(H, 8), atol=1e-13)


def test_the_rates_are_found_behind_any_scalar():
    rates, orders = np.array([-1.0, 0.25, 0.75]), np.arange(6)[:, None]
    exponentials = rates**orders / np.cumprod(np.maximum(orders, 1), axis=0)
    curve = recurrence.multiply(np.array([1, 0.3, -2, 0.5, 1, 4]), exponentials)
    scalar = recurrence.normalisation(curve, np.linalg.inv)
    chi = recurrence.characteristic(curve, scalar, np.linalg.inv)
    np.testing.assert_allclose(chi, np.poly(rates)[:0:-1], atol=1e-12)
