"""JAX arrays stay on their device, and only counts reach the host."""

import contextlib

import jax
import numpy as np
import pytest

import rmatrix_jax as rj
import spinfs
from tests import resident_calls as calls

COUPLINGS = np.linspace(0.1, 0.9, 70)
QUICK_CALLS = [calls.solve_default, calls.check_integrability, calls.compute_thermal_energy]


@pytest.fixture
def guard_transfers(monkeypatch):
    """Forbid implicit transfers, and list the sizes of the explicit ones to the host."""

    @contextlib.contextmanager
    def record_transfers():
        sizes, device_get = [], jax.device_get
        with monkeypatch.context() as patch, jax.transfer_guard("disallow"):
            patch.setattr(jax, "device_get", lambda x: sizes.append(x.size) or device_get(x))
            yield sizes

    return record_transfers


@pytest.mark.parametrize(
    "call",
    [pytest.param(c, marks=[] if c in QUICK_CALLS else [pytest.mark.slow]) for c in calls.CALLS],
)
def test_device_input_gives_the_host_result_on_the_device(call, guard_transfers):
    couplings = jax.device_put(COUPLINGS)
    with guard_transfers() as fetched_sizes:
        actual = jax.tree.leaves(call(couplings))
    assert set(fetched_sizes) == {1}
    for leaf, expected in zip(actual, jax.tree.leaves(call(COUPLINGS)), strict=True):
        assert isinstance(expected, np.ndarray) and leaf.sharding == couplings.sharding
        np.testing.assert_allclose(leaf, expected, atol=1e-6 if call is calls.solve_adam else 1e-12)


def test_a_grid_of_device_and_host_parameters_broadcasts(guard_transfers):
    fields, couplings = np.linspace(0, 2, 5)[:, None], np.linspace(-1, -0.1, 3)
    chain = {"XX": couplings, "YY": -0.2, "Z": jax.device_put(fields)}
    with guard_transfers():
        actual = spinfs.correlators(chain)
    np.testing.assert_allclose(actual, spinfs.correlators(chain | {"Z": fields}), atol=1e-14)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0)])
def test_scalar_and_empty_device_batches_keep_their_shape(shape):
    fields = jax.device_put(np.full(shape, 0.3))
    assert calls.check_integrability(fields)[0].shape == shape
    assert calls.compute_thermal_energy(fields).shape == shape


def test_bad_device_input_raises_as_host_input_does():
    values = jax.device_put(np.array([0.5, np.nan]))
    with pytest.raises(ValueError, match=r"nan at index \(1,\)"):
        spinfs.log_negativity({"XX": 1.0, "Z": values})
    with pytest.raises(ValueError, match="must be finite"):
        rj.solve(calls.build_xyz(values))
    with pytest.raises(ValueError, match="u_max"):
        rj.solve(np.eye(4), values)
    with pytest.raises(ValueError, match="not verified"):
        rj.solve(calls.build_xyz(values[0])).R(5.0)


def test_a_device_solution_serves_the_host_calls(tmp_path):
    H = calls.build_xyz(jax.device_put(0.6))
    solution, expected = rj.solve(H), rj.solve(np.asarray(H))
    rj.save(tmp_path / "solution.npz", solution)
    assert repr(rj.load(tmp_path / "solution.npz")) == repr(solution) == repr(expected)
    assert f"{jax.devices()[0].device_kind.replace('cpu', 'CPU')}, 64-bit" in repr(solution)
    assert jax.tree.structure(solution) == jax.tree.structure(expected)
    np.testing.assert_allclose(rj.charges(solution, 4), rj.charges(H, 4), atol=1e-8)
    assert rj.classify(H).common_name == "XYZ"


def test_a_checkpointed_device_batch_returns_to_the_device(tmp_path):
    H = calls.build_xyz(jax.device_put(COUPLINGS))
    for _ in range(2):
        residual = rj.integrability(H, checkpoint=tmp_path / "run.npz").residual
        assert isinstance(residual, jax.Array) and residual.max() < 1e-14


def test_a_degenerate_ring_on_the_device_is_resolved_on_the_host():
    chain = {"XX": 1.0, "YY": 1.0, "Z": np.array([0.3, 1.0, 2.0])}
    actual = spinfs.pair_density(jax.device_put(chain), sites=3)
    assert isinstance(actual, jax.Array)
    np.testing.assert_allclose(
        actual, spinfs.pair_density(chain, sites=3, backend="exact"), atol=1e-9
    )


def test_a_training_step_transfers_nothing():
    step = jax.jit(jax.grad(calls.compute_loss))
    params, u = calls.initialise_network(), jax.device_put(COUPLINGS)
    with jax.transfer_guard("disallow"):
        gradient = step(params, u)
    assert all(np.isfinite(leaf).all() and leaf.any() for leaf in jax.tree.leaves(gradient))


@pytest.mark.slow
def test_walkers_stay_on_the_device(guard_transfers):
    H = jax.device_put(calls.build_xyz(0.6))
    method = rj.Adam(widths=(8,), epochs=2, samples=320, normalised=True)
    options = {"walkers": 3, "models": 2, "method": method}
    with guard_transfers() as fetched_sizes:
        walk = rj.walkers.repel(H, "8-vertex", **options)
    assert max(fetched_sizes) == H.size  # Beyond H itself, only counts and the verdicts.
    expected = rj.walkers.repel(np.asarray(H), "8-vertex", **options)
    assert isinstance(walk.hamiltonians, jax.Array) and len(walk.hamiltonians) > 0
    assert isinstance(expected.hamiltonians, np.ndarray)
    np.testing.assert_allclose(walk.hamiltonians, expected.hamiltonians, atol=1e-12)

    start, path = rj.solve(H), jax.device_put(calls.build_xyz(np.array([0.62, 0.64])))
    with guard_transfers():
        followed = rj.walkers.follow(path, start)
    assert isinstance(followed.error, jax.Array) and followed.solved.all()


@pytest.mark.slow
def test_explore_makes_no_implicit_transfer():
    with jax.transfer_guard("disallow"):
        assert len(rj.explore("6-vertex").families) == 3
