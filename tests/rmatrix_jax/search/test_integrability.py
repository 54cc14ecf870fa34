import jax
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax._common.precision import by_precision
from rmatrix_jax.symbolic import catalogue

XYZ = rj.from_paulis({"XX": 1.0, "YY": 0.6, "ZZ": 0.3})
DETUNED = XYZ + rj.from_paulis({"Z": 0.1})


def on_ring(H, sites=4):
    d = round(len(H) ** 0.5)
    term = np.kron(H, np.eye(d ** (sites - 2))).reshape((d,) * 2 * sites)
    turns = (np.roll(np.arange(sites), step) for step in range(sites))
    return sum(term.transpose(*turn, *(turn + sites)) for turn in turns).reshape(d**sites, -1)


@pytest.mark.single
def test_every_class_passes_in_any_gauge_and_fails_when_detuned(rng):
    H = np.stack(
        [catalogue.random_member(name, rng, condition=3).hamiltonian for name in catalogue.CLASSES]
    )
    size = np.linalg.norm(H, axis=(1, 2), keepdims=True)
    detuned = H + by_precision(1e-6, 1e-2) * size * rng.normal(size=H.shape)
    result = rj.integrability(np.stack([H, detuned]))
    assert result.passes.shape == (2, 16)
    assert result.passes[0].all() and not result.passes[1].any()


def test_verdicts_do_not_depend_on_units():
    pair = np.stack([XYZ, XYZ + 1e-6 * (DETUNED - XYZ)])
    variants = [pair, 1e6 * pair, 1e-6 * pair, 1e-200 * pair, pair + 3.3e4 * np.eye(4)]
    assert rj.integrability(np.stack(variants)).passes.tolist() == [[True, False]] * 5


def test_32_bit_input_is_judged_at_its_own_precision(rng):
    H = catalogue.random_member("6v2", rng, condition=3).hamiltonian.astype("c8")
    assert rj.integrability(H)
    assert not rj.integrability(H.astype(complex))


def test_it_works_under_jit_and_vmap():
    H = np.stack([XYZ, DETUNED])
    result = jax.jit(jax.vmap(rj.integrability))(H)
    assert result.passes.tolist() == [True, False]
    np.testing.assert_allclose(result.residual, rj.integrability(H).residual, atol=1e-14)


def test_larger_sites():
    exchange = sum(np.kron(s, s) for s in rj.spin_operators(1))
    H = [exchange + b * exchange @ exchange for b in (1, -1, 0, 1 / 3)]
    assert rj.integrability(H).passes.tolist() == [True, True, False, False]
    assert rj.integrability(rj.permutation(5))


def test_a_failure_offers_the_density_that_passes():
    H = rj.from_paulis({"XX": 1.0, "ZI": 0.7})
    why = rj.integrability(H).explain()
    assert why.field is None
    np.testing.assert_allclose(why.density, rj.from_paulis({"XX": 1, "Z": 0.7}), atol=1e-10)
    np.testing.assert_allclose(on_ring(why.density), on_ring(H), atol=1e-12)
    assert 0 < why.distance <= np.linalg.norm(H - why.density) + 1e-9
    assert "another density" in str(rj.integrability(H))


@pytest.mark.parametrize("extra", [{"Z": 0.4}, {"IZ": 0.4, "XI": 0.3, "IX": -0.3}])
def test_a_failure_finds_the_conserved_field(extra):
    H = rj.from_paulis({"XX": 1.0, "YY": 1.0, "ZZ": 0.5} | extra)
    why = rj.integrability(H).explain()
    np.testing.assert_allclose(why.field, np.diag([0.4, -0.4]), atol=1e-9)
    assert rj.integrability(why.density)
    chain, rest = on_ring(why.density), on_ring(H - why.density)
    np.testing.assert_allclose(rest, on_ring(rj.from_paulis({"Z": 0.4})), atol=1e-9)
    np.testing.assert_allclose(chain @ rest, rest @ chain, atol=1e-9)
    assert "conserved field" in str(why)


def test_a_field_that_is_not_conserved_is_no_excuse():
    why = rj.integrability(DETUNED).explain()
    assert why.density is None and why.field is None
    assert why.distance == pytest.approx(0.1 * 2**0.5, rel=0.1)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="shape"):
        rj.integrability(np.eye(5))
    with pytest.raises(ValueError, match="positive"):
        rj.integrability(XYZ, tolerance=0)
    batch = rj.integrability([XYZ, DETUNED])
    assert repr(batch) == "Integrability(1 of 2 pass; CPU, 64-bit)"
    assert "passes" in str(batch[0])
    with pytest.raises(ValueError, match="one member"):
        batch.explain()


@pytest.mark.single
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_rounding_noise_on_a_multiple_of_the_identity_counts_as_zero(dtype, rng):
    noise = np.finfo(dtype).eps * rng.normal(size=(4, 4))
    H = (3.5 * (np.eye(4) + 3 * noise)).astype(dtype)
    assert rj.integrability(H).passes and jax.jit(rj.integrability)(H).passes
    assert rj.classify(H).common_name == "trivial"
    assert rj.nearest_integrable(H).distance == 0
    found = rj.evaluate(rj.closed_form(H), 0.2)
    np.testing.assert_allclose(found, np.exp(0.7) * rj.permutation(2), atol=1e-6)
    assert not rj.integrability((DETUNED + 2e4 * np.eye(4)).astype(dtype)).passes


def test_the_offered_density_is_readable_in_small_units():
    lines = str(rj.integrability({"XX": 1e-9, "ZI": 7e-10})).splitlines()
    np.testing.assert_allclose(np.loadtxt(lines[2:6]), rj.from_paulis({"XX": 1e-9, "Z": 7e-10}))
