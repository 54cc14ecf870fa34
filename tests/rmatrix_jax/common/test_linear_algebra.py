import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rmatrix_jax._common import linear_algebra


def draw_complex(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def draw_with_singular_values(rng, values, column_count):
    left, right = (
        np.linalg.qr(draw_complex(rng, n, len(values)))[0] for n in (len(values), column_count)
    )
    return left * np.asarray(values)[None] @ right.conj().T


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray])
def test_contract_equals_einsum(size, convert, rng):
    left, right = draw_complex(rng, size, 3, size, 5), draw_complex(rng, size, size, 2, 5)
    actual = linear_algebra.contract("xay,yxb->ba", convert(left), convert(right))
    np.testing.assert_allclose(actual, np.einsum("xayp,yxbp->bap", left, right), atol=1e-13)


def test_spectral_norm_holds_for_any_gap_between_singular_values(rng):
    gaps = [0, *10.0 ** -np.arange(16)]
    matrices = [draw_with_singular_values(rng, [2, 2 - gap, 1, 0], 4) for gap in gaps]
    norms = jax.jit(linear_algebra.compute_spectral_norm)(np.stack([*matrices, np.zeros((4, 4))]))
    np.testing.assert_allclose(norms, [2] * len(gaps) + [0], rtol=2e-12)


@pytest.mark.parametrize("size", [5, linear_algebra.MAX_ELIMINATED_SIZE + 1])
def test_factor_positive_solves_each_system(size, rng):
    factors, expected = draw_complex(rng, 3, size, 2 * size), draw_complex(rng, 3, size)
    matrices = factors @ factors.conj().swapaxes(1, 2)
    solve = jax.jit(lambda matrices, right: linear_algebra.factor_positive(matrices)(right))
    actual = solve(np.moveaxis(matrices, 0, -1), np.matvec(matrices, expected).T)
    np.testing.assert_allclose(actual.T, expected, atol=1e-12)


def test_factor_rows_keeps_small_singular_values(rng):
    values = np.geomspace(1e10, 1, 20)
    lower = jax.jit(linear_algebra.factor_rows)(draw_with_singular_values(rng, values, 100))
    np.testing.assert_allclose(np.linalg.svdvals(lower), values, rtol=1e-3)


def test_minimise_with_unit_first_equals_least_squares(rng):
    columns = draw_complex(rng, 5, 12)
    expected = [1, *np.linalg.lstsq(columns[1:].T, -columns[0])[0]]
    actual = jax.jit(linear_algebra.minimise_with_unit_first)(columns)
    np.testing.assert_allclose(actual, expected, atol=1e-13)
