"""Tests that need four devices. `test_scale_out.py` runs them in a process that has those."""

import re

import jax
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding

import rmatrix_jax as rj
import spinfs
from tests import resident_calls as calls

COUPLINGS = np.linspace(0.1, 0.9, 8)
SPEC = jax.P("batch")


def build_mesh(axis_type, shape=(4,), names=("batch",)):
    return jax.make_mesh(shape, names, (axis_type,) * len(shape))


def shard_couplings(axis_type):
    return jax.device_put(COUPLINGS, NamedSharding(build_mesh(axis_type), SPEC))


def run_compiled(function, couplings):
    """The result, after checking that no device receives another's elements."""
    compiled = jax.jit(function).lower(couplings).compile()
    assert not re.findall("all-gather|all-to-all|all-reduce|collective-permute", compiled.as_text())
    return compiled(couplings)


def call_directly(call):
    couplings = shard_couplings(AxisType.Explicit)
    with jax.transfer_guard("disallow"):
        return call(couplings)


def call_under_explicit_mesh(call):
    with jax.set_mesh(build_mesh(AxisType.Explicit)):
        return run_compiled(call, shard_couplings(AxisType.Explicit))


def call_under_vmap(call):
    return run_compiled(jax.vmap(call), shard_couplings(AxisType.Explicit))


def call_under_automatic_mesh(call):
    return run_compiled(call, shard_couplings(AxisType.Auto))


def call_under_shard_map(call):
    mapped = jax.shard_map(call, mesh=build_mesh(AxisType.Auto), in_specs=SPEC, out_specs=SPEC)
    return run_compiled(mapped, shard_couplings(AxisType.Auto))


ALL_WAYS = [
    call_directly,
    call_under_explicit_mesh,
    call_under_vmap,
    call_under_automatic_mesh,
    call_under_shard_map,
]
# The driver is common to all calls, but each kernel must pass the type check of `shard_map`.
EVERY_WAY_CALLS = [calls.solve_default, calls.check_integrability, calls.compute_thermal_energy]
CASES = [
    (call, way)
    for call in calls.CALLS
    for way in ALL_WAYS
    if call in EVERY_WAY_CALLS or way in (call_directly, call_under_shard_map)
] + [(calls.find_nearest, call_under_explicit_mesh)]


@pytest.mark.parametrize(("call", "way"), CASES)
def test_sharded_input_is_computed_where_it_lies(call, way):
    with jax.default_device(jax.devices()[0]):
        # Under `shard_map` a call sees one shard, and Adam's random numbers follow its indices.
        parts = np.split(COUPLINGS, 4 if way is call_under_shard_map else 1)
        expected = jax.tree.leaves(jax.tree.map(lambda *x: np.concatenate(x), *map(call, parts)))
    for leaf, values in zip(jax.tree.leaves(way(call)), expected, strict=True):
        assert leaf.sharding.shard_shape(leaf.shape) == (2, *leaf.shape[1:])
        np.testing.assert_allclose(leaf, values, atol=1e-5 if call is calls.solve_adam else 1e-12)


def test_an_array_on_one_device_stays_on_it():
    couplings = jax.device_put(COUPLINGS, jax.devices()[2])
    assert calls.compute_ground_negativity(couplings).devices() == {jax.devices()[2]}


@pytest.mark.parametrize("transform", [lambda function: function, jax.jit])
def test_a_grid_keeps_the_sharding_of_both_axes(transform):
    mesh = build_mesh(AxisType.Explicit, (2, 2), ("rows", "columns"))
    fields, beta = np.linspace(0, 2, 6)[:, None], np.geomspace(1, 1e6, 4)[None]

    def compute_energy(fields, beta):
        return spinfs.energy(calls.build_chain(fields), beta=beta)

    grid = jax.device_put(
        np.broadcast_to(fields, (6, 4)), NamedSharding(mesh, jax.P(*mesh.axis_names))
    )
    actual = transform(compute_energy)(grid, beta)
    assert actual.sharding == grid.sharding
    np.testing.assert_allclose(actual, compute_energy(fields, beta), atol=1e-13)


@pytest.mark.parametrize("index", [0, 7])
def test_a_nan_in_any_shard_is_refused(index):
    values = np.where(np.arange(8) == index, np.nan, COUPLINGS)
    values = jax.device_put(values, NamedSharding(build_mesh(AxisType.Explicit), SPEC))
    with pytest.raises(ValueError, match=f"beta is nan at index .{index},"):
        spinfs.energy(calls.build_chain(0.5), beta=values)
    with pytest.raises(ValueError, match="u_max"):
        rj.solve(np.eye(4), values)
    with pytest.raises(ValueError, match="must be finite"):
        rj.integrability(calls.build_xyz(values))


def test_one_element_of_a_sharded_solution_can_be_selected():
    solutions = rj.solve(calls.build_xyz(shard_couplings(AxisType.Explicit)))
    assert "8 of 8 solved" in repr(solutions) and "4 × CPU" in repr(solutions)
    select_error = jax.jit(lambda solutions: solutions[5].error)
    assert select_error(solutions) == np.asarray(solutions.error)[5]
    np.testing.assert_allclose(solutions[5].R(0.2), np.asarray(solutions.R(0.2))[5], atol=1e-14)


def test_gradients_under_shard_map_are_not_summed_over_an_unused_axis():
    mesh = build_mesh(AxisType.Auto, (2, 2), ("batch", "unused"))
    gradient = jax.grad(lambda x: calls.compute_ground_negativity(x).sum())
    mapped = jax.shard_map(gradient, mesh=mesh, in_specs=SPEC, out_specs=SPEC)
    np.testing.assert_allclose(jax.jit(mapped)(COUPLINGS), gradient(COUPLINGS), atol=1e-12)


def test_loss_gradient_on_sharded_points_equals_the_unsharded_one():
    gradient, params = jax.jit(jax.grad(calls.compute_loss)), calls.initialise_network()
    expected = jax.tree.leaves(gradient(params, COUPLINGS))
    with jax.set_mesh(build_mesh(AxisType.Explicit)):
        explicit = gradient(jax.device_put(params, jax.P()), shard_couplings(AxisType.Explicit))

    def average_loss(params, u):
        return jax.lax.pmean(calls.compute_loss(params, u), "batch")

    mesh, specs = build_mesh(AxisType.Auto), (jax.P(), SPEC)
    mapped = jax.shard_map(average_loss, mesh=mesh, in_specs=specs, out_specs=jax.P())
    for actual in (explicit, jax.jit(jax.grad(mapped))(params, COUPLINGS)):
        for leaf, values in zip(jax.tree.leaves(actual), expected, strict=True):
            np.testing.assert_allclose(leaf, values, atol=1e-12)
