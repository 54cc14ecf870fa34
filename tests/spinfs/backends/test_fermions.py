from itertools import product

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest

import spinfs
from rmatrix_jax._common.precision import by_precision
from spinfs import models
from tests.spinfs import brute_force


def band(h, gamma, k, d, hopping=1.0):
    planar = {"XX": hopping + gamma, "YY": hopping - gamma, "XY": k + d, "YX": k - d}
    return {string: -coupling / 4 for string, coupling in planar.items()} | {"Z": -h / 2}


def awkward(rng, count):
    """Parameters of either sign on and near critical points, γ = 0 and the gapless phase's edge."""

    def near(*values):
        offsets = rng.choice([0, 1, -1], count) * 10 ** rng.uniform(-9, 0, count)
        return rng.choice(values, count) + offsets

    gamma, k = near(0, 0, 0.5, 1, -1, -3), near(0, 0, 0.4) * rng.integers(2, size=count)
    d = near(0, 1.5, -0.7) + rng.integers(2, size=count) * 10 ** rng.uniform(-6, 0, count) * gamma
    return near(0, 1, -1, 0.6, 1.3), gamma, k, d, rng.choice([1, -1, 0.01], count)


def mpmath_neighbours(h, gamma, k, d, hopping, beta):
    """⟨Z⟩, ⟨XX⟩, ⟨YY⟩, ⟨XY⟩ and ⟨YX⟩, from the integrals over momenta."""
    h, gamma, k, d, hopping = map(mpmath.mpf, map(float, (h, gamma, k, d, hopping)))
    pairing, cosines = gamma**2 + k**2, [h / hopping]
    slope = hopping**2 + d**2 - pairing
    if slope and (square := (h * hopping) ** 2 - slope * (h**2 + pairing - d**2)) > 0:
        cosines += [(h * hopping + sign * mpmath.sqrt(square)) / slope for sign in (1, -1)]
    ends = sorted({0, +mpmath.pi, *(mpmath.acos(cos) for cos in cosines if abs(cos) < 1)})

    def integrands(p):
        cos, sin = mpmath.cos_sin(p)
        xi = h - hopping * cos
        length = mpmath.sqrt(xi**2 + pairing * sin**2) + mpmath.mpf("1e-60")
        energies = (length + d * sin, length - d * sin)
        upper, lower = (mpmath.tanh(beta * e / 2) if beta else mpmath.sign(e) for e in energies)
        even = (upper + lower) / 2 / length
        return mpmath.matrix(
            [even * xi, -even * xi * cos, even * sin**2, (upper - lower) / 2 * sin]
        )

    rule = mpmath.calculus.quadrature.TanhSinh(mpmath.mp)
    total = mpmath.matrix(4, 1)
    for low, high in zip(ends, ends[1:], strict=False):  # noqa: RUF007
        for degree in range(1, 7):
            for p, weight in rule.get_nodes(low, high, degree, 60):
                total += integrands(p) * weight / 2**6 / mpmath.pi
    z, a, s, current = total
    return np.array([z, a + gamma * s, a - gamma * s, k * s + current, k * s - current], float)


def neighbours(chain, **options):
    table = spinfs.pair.pauli_table(spinfs.pair_density(chain, **options))
    return table[..., [3, 1, 2, 1, 2], [0, 1, 2, 2, 1]]


@pytest.mark.parametrize("beta", [None, 100.0, 1e5])
@pytest.mark.parametrize("count", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_awkward_points_match_mpmath(beta, count, rng):
    parameters = awkward(rng, count)
    with mpmath.workdps(25):
        expected = [mpmath_neighbours(*point, beta) for point in zip(*parameters, strict=True)]
    np.testing.assert_allclose(neighbours(band(*parameters), beta=beta), expected, atol=1e-9)


@pytest.mark.single
@pytest.mark.parametrize("beta", [None, 1e-9, 0.5, 100.0, 1500.0, 1e7])
@pytest.mark.parametrize("chiral", [False, True])
def test_the_formulas_for_neighbours_match_the_quadrature(beta, chiral, rng):
    h, gamma, k, d, hopping = awkward(rng, 4000)
    chain = band(h, gamma, k, d * chiral, hopping)
    general = neighbours(chain, beta=beta, distance=[1, 2])[:, 0]
    np.testing.assert_allclose(
        neighbours(chain, beta=beta), general, atol=by_precision(3e-10, 1e-3)
    )


@pytest.mark.single
@pytest.mark.parametrize("sites", [2, 3, 6, pytest.param(7, marks=pytest.mark.slow)])
def test_thermal_rings_match_whole_matrices(sites, rng):
    parameters, betas = rng.normal(size=(5, 12)), np.geomspace(0.01, 1e4, 12)
    parameters[:4, ::3] = rng.choice([0.0, 1.0], (4, 4))
    parameters[4, ::3] = 1
    distances = list(range(1, sites))
    pairs = spinfs.pair_density(band(*parameters), sites=sites, beta=betas, distance=distances)
    energies = spinfs.energy(band(*parameters), sites=sites, beta=betas)
    for point, beta, pair, energy in zip(parameters.T, betas, pairs, energies, strict=True):
        expected, density = brute_force.gibbs(band(*point), sites, beta=beta)
        tolerance = by_precision(1e-9, 3e-4 + 1e-6 * beta)
        assert energy == pytest.approx(expected, abs=tolerance)
        reduced = [brute_force.pair_of(density, 0, r) for r in distances]
        np.testing.assert_allclose(pair, reduced, atol=tolerance)


@pytest.mark.parametrize("beta", [None, 3.0, 300.0])
@pytest.mark.parametrize("sites", [pytest.param(7, marks=pytest.mark.slow), 8])
def test_rings_match_exact_diagonalisation_on_special_points(sites, beta):
    grid = product([0, 0.5, 0.8, 1, -1.5], [0, 0.6, 1, -1], [0, 0.8], [0, 0.6, 1], [1, -1, 0])
    chain, options = band(*np.transpose(list(grid))), {"sites": sites, "beta": beta}
    for call, extra in [(spinfs.energy, {}), (spinfs.pair_density, {"distance": [1, 3, 6]})]:
        exact = call(chain, backend="exact", **options, **extra)
        known = ~np.isnan(exact)
        assert known.mean() > 0.97
        np.testing.assert_allclose(call(chain, **options, **extra)[known], exact[known], atol=1e-9)


def test_a_long_ring_is_the_infinite_chain(rng):
    chain = band(*rng.uniform(-1.5, 1.5, (4, 20)))
    options = {"beta": 8.0, "distance": [1, 2, 7]}
    ring = spinfs.pair_density(chain, sites=100_000, **options)
    np.testing.assert_allclose(ring, spinfs.pair_density(chain, **options), atol=1e-9)


def test_long_distances_match_closed_forms():
    distances = np.array([1, 2, 17, 300])
    critical = spinfs.correlators({"ZZ": -1, "X": -1}, distance=distances)
    # Pfeuty's product for the critical Ising chain
    pfeuty = [
        (2 / np.pi) ** r
        * mpmath.fprod((1 - mpmath.mpf(1) / (4 * n * n)) ** (n - r) for n in range(1, r))
        for r in map(int, distances)
    ]
    np.testing.assert_allclose(critical[:, 2, 2], np.array(pfeuty, float), atol=1e-9)
    transverse = 4 / np.pi**2 * (1 + 1 / (4 * distances**2 - 1))
    np.testing.assert_allclose(critical[:, 0, 0], transverse, atol=1e-9)
    isotropic = spinfs.correlators(models.xy(0.5, 0.0), distance=distances)[:, 2, 2]
    expected = 1 / 9 - (2 * np.sin(np.pi / 3 * distances) / (np.pi * distances)) ** 2
    np.testing.assert_allclose(isotropic, expected, atol=1e-9)


@pytest.mark.parametrize("axes", ["YZX", "ZYX"])
def test_renamed_axes(axes, rng):
    chain = {
        s.translate(str.maketrans("XYZ", axes)): c for s, c in band(*rng.normal(size=4)).items()
    }
    expected = brute_force.pair_of(brute_force.gibbs(chain, 6, beta=2.0)[1], 0, 2)
    found = spinfs.pair_density(chain, sites=6, beta=2.0, distance=2, backend="fermions")
    np.testing.assert_allclose(found, expected, atol=1e-9)


SETTINGS = [
    {},
    pytest.param({"beta": 7.0}, marks=pytest.mark.slow),
    pytest.param({"beta": 1e5}, marks=pytest.mark.slow),
    pytest.param({"distance": 5}, marks=pytest.mark.slow),
    pytest.param({"sites": 8, "distance": 2}, marks=pytest.mark.slow),
    pytest.param({"sites": 7, "beta": 4.0}, marks=pytest.mark.slow),
]


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_jit_vmap_and_grad(options):
    def observable(point):
        return (spinfs.correlators(band(*point), **options) * np.arange(9).reshape(3, 3)).sum(
            (-1, -2)
        )

    # Gapped, gapless, unpaired, and on the factorization surface's axis h = 0
    points = np.array(
        [[1.4, 0.5, 0.2, 0.1], [0.5, 0.3, 0.1, 0.9], [1.3, 0, 0, 0.2], [0, 0.4, 0, 0.1]]
    )
    if options.get("sites") == 8:
        points = points[:3]
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(observable)))(jnp.asarray(points))
    np.testing.assert_allclose(values, observable(points.T), atol=1e-9)
    steps = 1e-4 * np.eye(4)[:, None]
    rise = observable(np.moveaxis(points + steps, -1, 0)) - observable(
        np.moveaxis(points - steps, -1, 0)
    )
    np.testing.assert_allclose(gradients, rise.T / 2e-4, atol=2e-5)


def test_the_energy_s_gradient_is_the_magnetisation():
    fields = jnp.array([0.0, 0.3, 0.8, 1.0, -1.0, 1.7])
    slopes = jax.vmap(jax.grad(lambda h: spinfs.ground_energy(models.xy(h, 0.6))))(fields)
    expected = -spinfs.magnetisation(models.xy(fields, 0.6))[:, 2] / 2
    np.testing.assert_allclose(slopes, expected, atol=3e-7)


def test_a_failed_member_has_no_gradient_and_spoils_no_other():
    def energy(h, beta):
        return spinfs.energy(models.xy(h, 0.6), beta=beta)

    betas = jnp.array([-1.0, 2.0, 1e6])
    slopes = jax.vmap(jax.grad(energy), (None, 0))(0.7, betas)
    assert np.isnan(slopes[0])
    rise = energy(0.7 + 1e-5, betas[1:]) - energy(0.7 - 1e-5, betas[1:])
    np.testing.assert_allclose(slopes[1:], rise / 2e-5, atol=1e-8)


@pytest.mark.slow
def test_second_derivatives_give_the_susceptibility():
    curvature = jax.grad(jax.grad(lambda h: spinfs.ground_energy(models.xy(h, 0.6))))(0.5)
    below, above = spinfs.magnetisation(models.xy(np.array([0.5 - 1e-5, 0.5 + 1e-5]), 0.6))[:, 2]
    np.testing.assert_allclose(curvature, -(above - below) / 4e-5, atol=1e-8)


@pytest.mark.parametrize("distance", [1, [1, 2]])
def test_the_edge_of_the_gapless_phase_carries_no_current(distance):
    # There d² = γ² + k² + h² − J², and the ground state is still that of d = 0.
    h, gamma, k, d, hopping = np.array(
        [[2, 1, 0, 2, 1], [2, 2, 1, 3, 0], [1.3, 0.5, 0, 1.3, 0.5]]
    ).T
    edge, plain = (
        spinfs.correlators(band(h, gamma, k, each, hopping), distance=distance)
        for each in (d, 0 * d)
    )
    np.testing.assert_allclose(edge, plain, atol=1e-10)
