import jax.numpy as jnp
import numpy as np
import pytest

from rmatrix_jax._common.least_squares import minimise
from rmatrix_jax._common.precision import by_precision


@pytest.mark.single
def test_a_holomorphic_system_reaches_a_complex_root():
    accuracy = by_precision(1e-13, 1e-5)
    fit = minimise(lambda x: x**3 - 1, jnp.array([-0.6 + 0.7j]), tolerance=accuracy)
    np.testing.assert_allclose(fit.x, np.exp(2j * np.pi / 3), atol=accuracy)


def test_an_inconsistent_system_stalls_at_its_least_squares_point():
    fit = minimise(lambda x: jnp.concatenate([x - 1, x - 3]), jnp.zeros(1), tolerance=0.0)
    np.testing.assert_allclose(fit.x, 2, atol=1e-7)
    assert fit.steps < 100
