import numpy as np
import pytest

import rmatrix_jax as rj

EXCHANGE = sum(np.kron(s, s) for s in rj.spin_operators(1))


def xyz(field, delta=0.3):
    return {"XX": 1.0, "YY": 0.6, "ZZ": delta, "Z": field}


def test_the_bilinear_biquadratic_circle():
    found = rj.scan(lambda t: np.cos(t) * EXCHANGE + np.sin(t) * EXCHANGE @ EXCHANGE, (-3, 3))
    np.testing.assert_allclose(found, np.pi / 4 * np.array([-3, -2, -1, 1, 2, 3]), atol=1e-12)


@pytest.mark.parametrize(
    ("model", "interval", "expected"),
    [
        (lambda t: xyz((t - 0.3) * (t - 0.30001)), (0, 1), [0.3, 0.30001]),
        (lambda t: xyz(t - 0.7, delta=t - 0.7), (-2, 2), [0.7]),
        (lambda t: xyz((t - 0.7) ** 3), (-2, 2), [0.7]),
        (lambda t: xyz((t - 0.7) ** 2, delta=(t - 0.7) ** 2), (-2, 2), [0.7]),
        (lambda t: xyz(t * (t - 1)), (0, 1), [0, 1]),
        (lambda t: xyz(np.sin(40 * t)), (0.01, 2), np.arange(1, 26) * np.pi / 40),
        (lambda t: xyz(abs(t - 0.3)), (0, 1), [0.3]),
        (lambda t: xyz(0.5, delta=np.sqrt(t) - 0.5), (0, 1), [0.25]),
        (lambda t: xyz(1 / (t - 0.5) + 4, delta=1 / (t - 0.5)), (0, 1), [0.25]),
        (lambda t: xyz(t - 12.5), (-1000, 1000), [12.5]),
        (lambda t: xyz(t * t + 1e-7), (-1, 1), []),
        (lambda t: t * rj.from_paulis(xyz(t - 0.5)), (-1, 1), [0.5]),
        (lambda t: np.exp(30 * t) * rj.from_paulis(xyz(t + 0.9)), (-1, 1), [-0.9]),
        (lambda t: 1e-6 * (rj.from_paulis(xyz(t - 0.2)) + 1e4 * np.eye(4)), (-1, 1), [0.2]),
    ],
    ids=[
        *("close pair", "double", "triple", "quadruple", "ends", "many", "kink", "square root"),
        *("pole", "wide", "near miss", "H vanishes", "varying scale", "units"),
    ],
)
def test_points_that_a_grid_would_miss(model, interval, expected):
    np.testing.assert_allclose(rj.scan(model, interval), np.array(expected), atol=1e-10, rtol=0)


def test_a_model_that_always_passes_has_no_isolated_points():
    with pytest.raises(ValueError, match="passes at every value"):
        rj.scan(lambda t: xyz(0.0, delta=t), (0, 1))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="interval"):
        rj.scan(xyz, (1, 0))
    with pytest.raises(TypeError, match="function"):
        rj.scan(np.eye(4), (0, 1))
    with pytest.raises(ValueError, match=r"model\(.*shape"):
        rj.scan(lambda t: np.eye(3), (0, 1))


def test_a_square_root_that_vanishes_at_the_ends():
    assert rj.scan(lambda t: xyz(np.sqrt(t * (1 - t))), (0, 1)).tolist() == [0, 1]


def test_an_end_that_passes_only_because_one_term_dwarfs_the_rest_is_left_out():
    found = rj.scan(lambda h: {"XX": 1.0, "YY": 1.0, "ZZ": 0.5, "Z": h}, (-1e6, 1e6))
    np.testing.assert_allclose(found, [0], atol=1e-10)
