import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rmatrix_jax
import spinfs
from rmatrix_jax._common.precision import by_precision
from spinfs import models
from spinfs.setting import read_setting
from tests.spinfs import brute_force

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())


def general(h, gamma, k, d, delta, alpha, reach):
    extra = {"XY": -(k + d) / 4, "YX": -(k - d) / 4, "ZZ": delta / 4}
    return models.long_range_xy(h, gamma, alpha, reach) | extra


@pytest.mark.single
@pytest.mark.parametrize("thermal", [False, True])
def test_infinite_chains_match_the_reference(thermal):
    rows = [row for row in REFERENCE["infinite"] if (row["beta"] is not None) == thermal]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    given = {
        name: np.array([p[name] for p in columns["parameters"]])
        for name in ("h", "gamma", "k", "d")
    }
    chain = general(**given, delta=0, alpha=0, reach=1)
    options = {"beta": columns["beta"]} if thermal else {}
    matrices = spinfs.correlators(chain, **options)
    found = {
        f"C_{a}{b}": matrices[:, "xyz".index(a), "xyz".index(b)]
        for a, b in ("xx", "yy", "xy", "yx", "zz")
    }
    found["m_z"] = spinfs.magnetisation(chain, **options)[:, 2]
    found["energy_per_site"] = spinfs.energy(chain, **options)
    found["negativity"] = spinfs.negativity(chain, **options)
    found["log_negativity"] = spinfs.log_negativity(chain, **options)
    for name, values in found.items():
        np.testing.assert_allclose(
            values, columns[name], atol=by_precision(1e-10, 5e-6), err_msg=name
        )


@pytest.mark.single
@pytest.mark.parametrize("backend", [None, "exact"])
@pytest.mark.parametrize("row", REFERENCE["rings"])
def test_rings_match_the_reference(row, backend):
    chain, options = general(**row["parameters"]), {"sites": row["sites"], "backend": backend}
    tolerance = by_precision(1e-10, 1e-5)
    assert spinfs.ground_energy(chain, **options) == pytest.approx(row["energy"], abs=tolerance)
    found = spinfs.log_negativity(chain, distance=[1, 2], **options)
    np.testing.assert_allclose(found, row["log_negativity"], atol=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("row", REFERENCE["open"])
def test_open_chains_match_the_reference(row):
    chain, options = general(**row["parameters"]), {"sites": row["sites"], "boundary": "open"}
    assert spinfs.ground_energy(chain, **options) == pytest.approx(row["energy"], abs=1e-7)
    assert spinfs.log_negativity(chain, **options) == pytest.approx(row["log_negativity"], abs=1e-6)


@pytest.mark.slow
def test_dmrg_agrees_with_exact_diagonalisation_in_both_phases():
    chain = models.xyz([0.0, 0.05, 0.3, 1.2, 2.0], [1.0, 0.95, 0.5, 0.9, 0.4], 0.5)
    for call in (
        spinfs.ground_energy,
        spinfs.pair_density,
        spinfs.summed_log_negativity,
        spinfs.block_entropy,
    ):
        exact, dmrg = (call(chain, sites=14, boundary="open", backend=b) for b in ("exact", "dmrg"))
        np.testing.assert_allclose(dmrg, exact, atol=2e-5, err_msg=call.__name__)


@pytest.mark.slow
def test_dmrg_keeps_parity_in_the_ordered_phase():
    found = spinfs.log_negativity(models.xy(0.3, 0.5), sites=60, boundary="open")
    assert found == pytest.approx(0.178551694, abs=1e-6)


@pytest.mark.parametrize(
    ("sites", "boundary", "first"),
    [(8, "periodic", 0), (7, "periodic", 0), (8, "open", 3), (7, "open", 3)],
)
@pytest.mark.parametrize("chain", [models.xy(0.99, 0.2), models.xyz(1.6, 0.3, 0.5)])
def test_the_sum_covers_the_paper_s_pairs(chain, sites, boundary, first):
    density = brute_force.gibbs(chain, sites, boundary)[1]
    pairs = [brute_force.pair_of(density, first, j) for j in range(first + 1, sites)]
    terms = list(map(brute_force.log_negativity, pairs))
    assert terms[1] > 1e-3
    found = spinfs.summed_log_negativity(chain, sites=sites, boundary=boundary)
    assert found == pytest.approx(sum(terms), abs=1e-9)


def test_the_infinite_sum_goes_on_until_its_terms_vanish():
    chain = models.xy([1.5, 0.981], 0.2)
    terms = spinfs.log_negativity(chain, distance=range(1, 33))
    assert terms[1, 10] > 1e-6 > terms[1, -1]
    np.testing.assert_allclose(
        spinfs.summed_log_negativity(chain), 2 * terms.sum(axis=1), atol=1e-9
    )
    cut = spinfs.summed_log_negativity(chain, max_distance=1)
    np.testing.assert_allclose(cut, 2 * terms[:, 0], atol=1e-9)


def test_the_pair_is_at_the_centre_unless_a_site_is_given():
    chain, options = {"XX": -1.0, "ZY": 0.4, "X": 0.3, "Z": 0.8}, {"sites": 7, "boundary": "open"}
    density = brute_force.gibbs(chain, **options)[1]
    expected = [brute_force.pair_of(density, *pair) for pair in [(3, 4), (2, 4), (0, 6)]]
    np.testing.assert_allclose(
        spinfs.pair_density(chain, distance=[1, 2, 6], **options), expected, atol=1e-9
    )
    for site, string in [(0, "XIIIIII"), (6, "IIIIIIX")]:
        expected = np.vdot(brute_force.hamiltonian({string: 1}, **options), density).real
        assert spinfs.magnetisation(chain, site=site, **options)[0] == pytest.approx(expected)


SIZES = [
    {},
    {"beta": 9.0},
    {"sites": 8, "backend": "exact"},
    {"sites": 6, "boundary": "open", "beta": 9.0},
]


@pytest.mark.parametrize("options", SIZES, ids=str)
def test_units_offsets_and_turns_change_nothing(options, rng):
    h, gamma, d = rng.uniform(0.1, 1.5, (3, 6))
    chain = models.dm(h, gamma, d)
    values, energies = spinfs.log_negativity(chain, **options), spinfs.energy(chain, **options)
    assert values.max() > 0.01
    for unit in (1e-6, 1e6):
        scaled = {string: unit * c for string, c in chain.items()} | {"I": 1e4 * unit}
        units = options | ({"beta": 9 / unit} if "beta" in options else {})
        np.testing.assert_allclose(spinfs.log_negativity(scaled, **units), values, atol=1e-9)
        shifted = energies + 1e4 * options.get("sites", 1)
        np.testing.assert_allclose(spinfs.energy(scaled, **units) / unit, shifted, rtol=1e-13)
    turned = models.dm(h, 0.6 * gamma, d)
    turned["XY"], turned["YX"] = turned["XY"] - 0.2 * gamma, turned["YX"] - 0.2 * gamma
    np.testing.assert_allclose(spinfs.log_negativity(turned, **options), values, atol=1e-9)


@pytest.mark.single
@pytest.mark.parametrize("options", SIZES, ids=str)
def test_a_batch_equals_a_loop_and_a_traced_call(options, rng):
    h, gamma = rng.uniform(0, 2, (3, 1)), rng.uniform(0.1, 1, 2)

    def call(h, gamma):
        return spinfs.log_negativity(models.xy(h, gamma), **options)

    batch, tolerance = call(h, gamma), by_precision(1e-10, 1e-5)
    np.testing.assert_allclose(
        batch, [[call(x, y) for y in gamma] for x in h[:, 0]], atol=tolerance
    )
    traced = jax.jit(jax.vmap(call, (0, None)))(jnp.append(h, jnp.nan), gamma)
    np.testing.assert_allclose(traced[:3], batch, atol=tolerance)
    assert np.isnan(traced[3]).all()
    assert call(np.zeros((0, 1)), gamma).shape == (0, 2)


@pytest.mark.parametrize("options", [{}, {"sites": 6, "backend": "exact"}], ids=str)
def test_a_checkpoint_is_reused_and_refuses_other_input(options, tmp_path):
    chain, options = models.xy([0.3, 1.2], 0.5), options | {"checkpoint": tmp_path / "sweep.npz"}
    first = spinfs.log_negativity(chain, **options)
    np.testing.assert_array_equal(spinfs.log_negativity(chain, **options), first)
    with pytest.raises(ValueError, match="other input"):
        spinfs.log_negativity(chain, distance=2, **options)
    with pytest.raises(ValueError, match="other input"):
        spinfs.log_negativity(models.xy([0.3, 1.3], 0.5), **options)


@pytest.mark.parametrize(
    ("chain", "options", "backend"),
    [
        ({"ZZ": 1, "X": 1}, {}, "fermions"),
        (models.xyz(1, 0.5, 0.0), {"sites": 500}, "fermions"),
        (models.xyz(1, 0.5, 0.1), {"sites": 12}, "exact"),
        (models.xy(1, 0.5), {"sites": 10, "boundary": "open"}, "exact"),
        (models.xy(1, 0.5), {"sites": 60, "boundary": "open"}, "dmrg"),
    ],
)
def test_the_back_end_follows_from_the_terms_and_the_size(chain, options, backend):
    assert read_setting(chain, **options).backend == backend


XY, XYZ = models.xy(1.0, 0.5), models.xyz(1.0, 0.5, 0.5)


@pytest.mark.parametrize(
    ("chain", "options", "message"),
    [
        ({"XQ": 1}, {}, "Unknown Pauli letter 'Q'"),
        ({"XX": 1j}, {}, "complex"),
        ({"XX": [1, np.nan]}, {}, r"nan at index \(1,\)"),
        ({"XX": "1"}, {}, "must be a number"),
        ({"XX": [1, 2], "Z": [1, 2, 3]}, {}, "do not broadcast"),
        ({"XX": [1, 2]}, {"beta": [1, 2, 3]}, "do not broadcast"),
        ({}, {}, "no terms"),
        (models.xy, {}, "Call the model"),
        (XY, {"beta": -1}, "negative"),
        (XY, {"sites": 1}, "at least 2"),
        (XY, {"sites": 8.5}, "whole number"),
        (XY, {"sites": 8, "distance": 8}, "from 1 to 7"),
        (XY, {"distance": 0}, "at least 1"),
        (XY, {"distance": 10**6}, "reach a distance of 2000"),
        (XY, {"sites": 10**7}, "at most 100,000"),
        (XY, {"sites": 8, "boundary": "open", "site": 7}, "on the chain"),
        (XY, {"boundary": "open"}, "needs a length"),
        (XY, {"sites": 8, "boundary": "closed"}, "'periodic' or 'open'"),
        (XY, {"backend": "ed"}, "backend is one of"),
        (XY, {"backend": "exact"}, "finite chain"),
        (XY, {"sites": 8, "backend": "dmrg"}, "open chain"),
        (XY, {"temperature": 1}, "Unknown option"),
        (XY, {"max_bond": 8}, "belongs to DMRG"),
        ({"XIIX": 1}, {"sites": 3}, "covers 4 sites"),
        (XYZ, {}, "Give sites="),
        (XYZ, {"sites": 60}, "at most 24 sites.*boundary='open'"),
        (XYZ, {"sites": 60, "boundary": "open", "beta": 1}, "thermal state of at most 14"),
        ({"XY": 1, "X": 1, "Z": 1}, {"sites": 14, "boundary": "open", "beta": 1}, "limits"),
    ],
)
def test_bad_input_names_its_cause(chain, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        spinfs.log_negativity(chain, **options)


def test_only_free_fermions_have_gradients():
    with pytest.raises(TypeError, match="cannot be differentiated"):
        jax.grad(lambda h: spinfs.ground_energy(models.xyz(h, 0.5, 0.5), sites=6))(1.0)


def test_the_same_dict_works_in_both_packages():
    chain = {"XX": 1.0, "ZY": 0.3, "ZZ": -0.4, "X": 0.7, "I": 0.2}
    # A ring of two sites has the bond twice, once in each direction.
    bond = np.asarray(rmatrix_jax.from_paulis(chain))
    reverse = bond.reshape(2, 2, 2, 2).transpose(1, 0, 3, 2).reshape(4, 4)
    assert spinfs.ground_energy(chain, sites=2) == pytest.approx(
        np.linalg.eigvalsh(bond + reverse)[0]
    )
