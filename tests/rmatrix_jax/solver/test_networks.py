import jax
import numpy as np
import pytest
from numpy.polynomial import chebyshev

from rmatrix_jax.solver import spectral
from rmatrix_jax.solver.networks import ACTIVATIONS, PerceptronNetwork, SpectralNetwork
from tests.rmatrix_jax.truth import swap

KEY = jax.random.key(0)


def values(pattern, u=0.4, **options):
    network = PerceptronNetwork(pattern, **{"widths": (3,)} | options)
    return np.asarray(network.apply(network.init(KEY, 0.0), u))


@pytest.mark.parametrize("count", [4, 6, 7, 8, 16])
def test_named_patterns_have_their_number_of_entries(count):
    assert np.count_nonzero(values(f"{count}-vertex")) == count


def test_tied_entries_and_masks():
    R = values([[1, 4, 0, 0], [0, 2, 3, -4], [0, 3, 2, 0], [0, 0, 0, 1]])
    assert R[0, 0] == R[3, 3] != R[1, 1] and R[0, 1] == -R[1, 3] != 0
    mask = (swap(3) + np.eye(9)) > 0
    np.testing.assert_array_equal(values(mask) != 0, mask)


def test_each_part_of_an_entry_is_one_he_initialised_mlp():
    network = PerceptronNetwork("6-vertex")
    params = network.init(KEY, 0.0)
    layers = jax.tree.map(np.asarray, params["params"])
    assert layers["kernel_1"].shape == (12, 50, 50)
    assert layers["kernel_1"].std() == pytest.approx((2 / 50) ** 0.5, rel=0.02)

    def mlp(number):
        x = np.array([0.4])
        for depth in range(3):
            x = x @ layers[f"kernel_{depth}"][number]
            x = x / (1 + np.exp(-x)) if depth < 2 else x
        return x[0]

    assert network.apply(params, 0.4)[0, 0] == pytest.approx(mlp(0) + 1j * mlp(6))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name):
    x = np.linspace(-3, 3, 13)
    expected = np.sin(x) if name == "sin" else getattr(jax.nn, name)(x)
    np.testing.assert_allclose(ACTIVATIONS[name](x), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pattern": "9-vertex"}, "names are"),
        ({"pattern": np.eye(4, dtype=bool)}, r"R\(0\) = P"),
        ({"pattern": np.ones((4, 4), int)}, "boolean"),
        ({"pattern": np.ones((3, 3), bool)}, "shape"),
        ({"activation": "gelu"}, "activation"),
        ({"widths": (0,)}, "widths"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        PerceptronNetwork(**options)


def test_features_are_powers_on_a_disc_and_chebyshev_on_a_segment():
    x = np.linspace(-1, 1, 7)
    np.testing.assert_allclose(spectral.polynomials(x, 1.0, 5), np.vander(x, 6, True))
    segment = spectral.polynomials(x, 0.0, 5)[:, 1:]
    np.testing.assert_allclose(segment, 2 * chebyshev.chebvander(x, 5)[:, 1:], atol=1e-14)


def test_any_spectral_weights_keep_regularity_and_the_hamiltonian(rng):
    network, H = SpectralNetwork(9), rng.normal(size=(9, 9)) + 40j * np.eye(9)
    params = jax.tree.map(lambda x: rng.normal(size=x.shape), network.init(KEY, 0.0, H, 2.0))
    value, slope = jax.jvp(lambda u: network.apply(params, u, H, 2.0), (0.0,), (1.0,))
    np.testing.assert_allclose(value, swap(3), atol=1e-13)
    np.testing.assert_allclose(swap(3) @ slope, H, atol=1e-12)
