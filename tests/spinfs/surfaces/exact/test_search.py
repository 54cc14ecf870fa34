"""The default `discover`, against surfaces that are known in closed form."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
import sympy
from sympy.abc import alpha, d, delta, g, gamma, h, j, k, t, y, z

import spinfs
from spinfs import models
from spinfs.surfaces import evaluate
from spinfs.surfaces.results import UNRESOLVED
from tests.spinfs import brute_force

UNIT = (0, 1)
PLANE = {"h": (0, 2), "gamma": UNIT}
hx, hz = sympy.symbols("hx hz")
slow = pytest.mark.slow


def assert_same_surface(found, expected):
    assert not found.has(sympy.Float)
    ratio = sympy.cancel(sympy.expand(found) / sympy.expand(expected))
    assert ratio.is_Rational and ratio != 0, found


def tilted(hx, hz, y=0.6, z=0.3):
    return {"XX": 1, "YY": y, "ZZ": z, "X": hx, "Z": hz}


@pytest.fixture(scope="module")
def circle():
    return spinfs.discover(models.xy, PLANE)


@pytest.mark.single
def test_xy_gives_the_circle_and_the_polarised_line_apart(circle):
    main, line = circle.branches
    assert circle.equation == main.equation == h**2 + gamma**2 - 1
    assert main.conditions == ()
    assert circle.solve() == [sympy.sqrt(1 - h**2)]
    assert line.equation == gamma
    assert [bool(line.conditions[0].subs(h, value)) for value in (0.999, 1.001)] == [False, True]
    assert circle.sites is None
    assert circle.evaluations <= 20_000
    assert "infinite chain" in repr(circle)


def test_points_are_good_to_twelve_digits_and_factorized(circle):
    points = circle.branches[0].points
    assert len(points["h"]) > 50
    assert abs(np.hypot(points["h"], points["gamma"]) - 1).max() < 1e-12
    assert spinfs.is_factorized(models.xy(**circle.points)).all()


def test_the_seed_decides_the_points(circle):
    again, other = (spinfs.discover(models.xy, PLANE, seed=seed) for seed in (0, 1))
    np.testing.assert_array_equal(again.points["h"], circle.points["h"])
    assert other.equation == circle.equation
    assert other.points["h"][0] != circle.points["h"][0]


@pytest.mark.single
def test_ksea():
    found = spinfs.discover(models.ksea, {"h": UNIT, "gamma": UNIT, "k": UNIT})
    assert found.equation == h**2 + gamma**2 + k**2 - 1
    assert found.solve("k") == [sympy.sqrt(1 - h**2 - gamma**2)]
    assert found.evaluations <= 20_000


def test_xyz_states_its_ring():
    found = spinfs.discover(models.xyz, {"h": (0, 2.5), "gamma": UNIT, "delta": UNIT}, sites=8)
    assert found.equation == h**2 + gamma**2 - (1 + delta) ** 2
    assert found.branches[0].conditions == ()
    assert found.sites == 8
    assert "ring of 8 sites" in found.message


@pytest.mark.parametrize("reach", [3, *(pytest.param(r, marks=slow) for r in (2, 4, 5, 6))])
def test_long_range_is_exact_in_alpha(reach):
    ranges = {"h": (0, 3), "gamma": UNIT, "alpha": (0.5, 3), "reach": reach}
    found = spinfs.discover(models.long_range_xy, ranges)
    total = sum(sympy.Integer(r) ** -alpha for r in range(1, reach + 1))
    assert found.equation == h**2 + (gamma**2 - 1) * total**2
    assert found.solve() == [sympy.sqrt(1 - h**2 / total**2)]
    assert found.branches[0].conditions == ()
    assert found.sites > 2 * reach


@slow
@pytest.mark.parametrize("signs", [UNIT, (-1, 1)])
def test_dm_gives_the_circle_with_its_condition(signs):
    found = spinfs.discover(models.dm, {"h": UNIT, "gamma": signs, "d": signs})
    assert found.equation == h**2 + gamma**2 - 1
    (condition,) = found.branches[0].conditions
    assert condition.gts - condition.lts == gamma**2 - d**2
    assert (abs(found.band.at["d"]) > abs(found.band.lower))[np.isfinite(found.band.lower)].all()


@slow
def test_a_condition_that_no_list_of_guesses_holds():
    found = spinfs.discover(
        lambda h, g, d: models.dm(h, g, 2 * d + 0.1), dict.fromkeys("hgd", UNIT)
    )
    (condition,) = found.branches[0].conditions
    assert condition.gts - condition.lts == 10 * g - 20 * d - 1


def test_strong_dm_has_a_band_but_no_surface():
    found = spinfs.discover(models.dm, {"h": 0.6, "gamma": UNIT, "d": 0.9})
    assert found.equation is None
    assert found.branches == ()
    assert "never the ground state" in found.message
    assert len(found.band) == 1
    with pytest.raises(ValueError, match="no equation"):
        found.solve()


def test_ranges_that_miss_the_surface():
    found = spinfs.discover(models.xy, {"h": (1.1, 2), "gamma": (0.1, 1)})
    assert found.equation is None
    assert "No factorization surface" in found.message
    assert len(found.points["h"]) == len(found.band) == 0


def test_a_region_and_a_single_free_parameter():
    found = spinfs.discover(models.xy, {"h": (-2, 2), "gamma": 0.6}, where="h < 0")
    assert found.solve() == [sympy.Rational(-4, 5)]


@pytest.mark.parametrize("unit", [10**6, sympy.Rational(1, 10**6)])
def test_units_do_not_matter(unit):
    def model(h, g):
        return {"XX": -float(unit) * (1 + g), "YY": -float(unit) * (1 - g), "Z": -h}

    found = spinfs.discover(model, {"h": (0, 4 * float(unit)), "g": UNIT})
    assert_same_surface(found.equation, h**2 - 4 * unit**2 * (1 - g**2))


def test_an_antiferromagnet_in_a_tilted_field_gives_kurmanns_ellipse():
    found = spinfs.discover(tilted, {"hx": (0, 4), "hz": (0, 4)}, sites=8)
    assert_same_surface(found.equation, 100 * hx**2 / 208 + 100 * hz**2 / 117 - 4)
    even, odd = spinfs.product_state(tilted(**found.branches[0].points)).bloch.swapaxes(0, 1)
    assert np.linalg.norm(even - odd, axis=-1).min() > 0.1
    assert len(found.branches) == 2  # the other is a uniform state in a strong field


@slow
def test_a_tilted_field_with_every_coupling_free():
    found = spinfs.discover(tilted, {"hx": (0, 4), "hz": (0, 4), "y": UNIT, "z": UNIT}, sites=8)
    staggered, uniform = found.branches
    ellipse = hx**2 * (y + z) + hz**2 * (1 + y) - 4 * (1 + y) * (1 + z) * (y + z)
    assert_same_surface(staggered.equation, ellipse)
    # hx / √(1 − y) ± hz / √(y − z) = ±2 √(1 − z), without its roots
    a, b, c = hx**2 * (y - z), hz**2 * (1 - y), 4 * (1 - z) * (1 - y) * (y - z)
    assert_same_surface(uniform.equation, (a + b - c) ** 2 - 4 * a * b)


@slow
@pytest.mark.parametrize("library", [np, jnp])
def test_functions_of_parameters_stay_exact(library):
    def model(h, t):
        return tilted(h * library.cos(t), h * library.sin(t))

    found = spinfs.discover(model, {"h": (0, 4), "t": (0, 1.5)}, sites=8)
    ellipse = 225 * (h * sympy.cos(t)) ** 2 + 400 * (h * sympy.sin(t)) ** 2 - 1872
    assert_same_surface(found.equation, ellipse)


@slow
def test_irrational_constants_stay_decimals():
    cos, sin = math.cos(0.4), math.sin(0.4)
    ranges = {"h": (0, 4), "y": (0.35, 1)}
    found = spinfs.discover(lambda h, y: tilted(h * cos, h * sin, y), ranges, sites=8)
    truth = 2 / math.sqrt(cos**2 / (1.5 * 1.3) + sin**2 / (1.3 * 0.8))
    assert float(found.solve("h")[0].subs(y, 0.5)) == pytest.approx(truth, rel=1e-12)


def test_a_model_that_takes_only_numbers():
    found = spinfs.discover(lambda h, g: models.xy(float(h) ** 2, float(g)), {"h": UNIT, "g": UNIT})
    assert found.equation == h**4 + g**2 - 1


def test_points_come_back_where_there_is_no_polynomial():
    found = spinfs.discover(lambda h, t: models.xy(h, math.erf(t)), {"h": UNIT, "t": (0.1, 1)})
    assert found.equation is None
    assert "PySR" in found.message
    truth = np.sqrt(1 - np.vectorize(math.erf)(found.points["t"]) ** 2)
    assert len(truth) > 50
    np.testing.assert_allclose(found.points["h"], truth, atol=1e-12)


@slow
def test_frustration_leaves_only_part_of_the_surface():
    def model(h, g, j):
        return {"XX": -1 - g, "YY": g - 1, "XIX": -j * (1 + g), "YIY": j * (g - 1), "Z": -h}

    found = spinfs.discover(model, {"h": (0, 4), "g": (0.2, 1), "j": (-0.9, 1)}, sites=8)
    assert_same_surface(found.equation, h**2 - 4 * (1 - g**2) * (1 + j) ** 2)
    assert found.branches[0].conditions == (UNRESOLVED,)
    assert "only in part" in repr(found)
    assert found.branches[0].points["j"].min() > -0.55


@slow
def test_a_line_is_not_taken_for_a_surface():
    def model(h, g, j):
        return {"XX": -1 - g, "YY": g - 1, "XIX": -j, "Z": -h}

    found = spinfs.discover(model, {"h": (0, 4), "g": UNIT, "j": UNIT}, sites=8)
    assert found.equation is None
    assert {h, g - 1} in [set(branch.equations) for branch in found.branches]


@slow
def test_saturation_is_a_region():
    ranges = {"h": (0, 6), "z": (-0.5, 1.5)}
    found = spinfs.discover(lambda h, z: {"XX": 1, "YY": 1, "ZZ": z, "Z": h}, ranges, sites=8)
    ((condition,),) = (branch.conditions for branch in found.branches)
    assert found.equation is None
    assert condition.gts - condition.lts == h - 2 * z - 2
    assert evaluate(h - 2 * z - 2, found.points).min() >= 0


@pytest.mark.parametrize(
    ("model", "ranges", "options", "message"),
    [
        (models.xy(1, 1), PLANE, {}, "must be a function"),
        (models.xy, {"h": UNIT}, {}, "gamma"),
        (models.xy, PLANE | {"h": (1, 0)}, {}, "low, high"),
        (models.xy, PLANE | {"h": (0, np.inf)}, {}, "finite"),
        (models.xy, {"h": 1, "gamma": 0.5}, {}, "is_factorized"),
        (models.xy, PLANE, {"regressor": "operon"}, "regressor must be"),
        (models.xy, PLANE, {"epsilon": 0.1}, "no option"),
        (models.xy, PLANE, {"target": "k"}, "solve for"),
        (models.xy, PLANE, {"where": "h > 5"}, "excludes every point"),
        (models.xy, PLANE, {"where": "d > 0"}, "needs"),
        (models.xy, PLANE, {"where": lambda h: h}, "booleans"),
        (models.xy, PLANE, {"sites": 7}, "must be even"),
    ],
)
def test_bad_input(model, ranges, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        spinfs.discover(model, ranges, **options)


def test_a_boundary_that_is_no_simple_number_is_not_dressed_as_one():
    def model(h, d):
        return models.dm(h, 0.6, d) | {"ZZ": 0.05}

    found = spinfs.discover(model, {"h": (0, 2), "d": (0, 1.5)}, sites=8)
    (condition,) = found.branches[0].conditions
    assert condition.free_symbols == {d} and condition.has(sympy.Float)
    edge = max(sympy.solve(condition.lhs - condition.rhs))
    for step, factorized in [(-1e-4, True), (1e-4, False)]:
        matrix = brute_force.hamiltonian(model(1.08**0.5, float(edge) + step), 8)
        assert (np.linalg.eigvalsh(matrix)[0] > -8 * 0.55 - 1e-10) == factorized


def test_the_message_says_when_a_longer_period_could_be_missed(circle):
    found = spinfs.discover(lambda h: {"XIX": 0.4, "YIY": 0.1, "Z": h}, {"h": UNIT}, sites=8)
    assert "Longer periods" in found.message and "Longer periods" not in circle.message


def test_a_simple_boundary_of_a_curve_is_exact():
    found = spinfs.discover(models.dm, {"h": (0, 2), "gamma": 0.6, "d": (0, 1.5)})
    (condition,) = found.branches[0].conditions
    assert sympy.Rational(3, 5) in sympy.solve(
        (condition.lhs - condition.rhs).subs(h, sympy.Rational(4, 5))
    )
