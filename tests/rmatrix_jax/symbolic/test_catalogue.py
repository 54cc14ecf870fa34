import itertools
import subprocess
import sys

import mpmath
import numpy as np
import pytest
import sympy

from rmatrix_jax.algebra.inputs import from_paulis, spin_operators
from rmatrix_jax.algebra.tensors import kron, permute, site_dimension
from rmatrix_jax.symbolic import catalogue


def assert_solves(member, tolerance=1e-12):
    """The braided Yang-Baxter equation, R(0) = P, and H by Cauchy's integral."""
    H = member.hamiltonian
    unit = 1 / max(np.linalg.norm(H, 2), 1)
    u, v = (0.83 + 0.31j) * unit, (-0.29 + 0.52j) * unit
    a, b, c, zero = permute(member.R([u - v, u, v, 0]))
    one = np.eye(site_dimension(a))
    left = kron(a, one) @ kron(one, b) @ kron(c, one)
    right = kron(one, c) @ kron(b, one) @ kron(one, a)
    np.testing.assert_allclose(left, right, atol=tolerance * np.abs(left).max())
    np.testing.assert_allclose(zero, np.eye(len(H)), atol=tolerance)
    circle = 0.1 * unit * np.exp(2j * np.pi * np.arange(24) / 24)
    slope = (permute(member.R(circle)) / circle[:, None, None]).mean(0)
    np.testing.assert_allclose(slope, H, atol=tolerance / unit)


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_members_solve_the_equation_with_their_own_hamiltonian(name):
    assert_solves(catalogue.model(name))
    for seed in range(4):
        assert_solves(catalogue.random_member(name, seed, condition=5), 1e-11)


@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_formulas_hold_where_couplings_vanish_or_coincide(name):
    keys = list(catalogue.defaults(name))
    for values in itertools.product([0, 1], repeat=len(keys)):
        if name != "class1" or values[0] * values[2] == values[1] * values[3]:
            assert_solves(catalogue.model(name, **dict(zip(keys, values, strict=True))))


def test_examples_cover_the_fourteen_classes():
    examples = catalogue.examples().values()
    assert {member.name for member in examples} >= set(catalogue.CLASSES[:14])
    for member in examples:
        assert_solves(member)


def test_xyz_is_baxters_solution():
    eta, m, u = np.pi / 3, 0.6, 0.4

    def sn(x):
        return float(mpmath.ellipfun("sn", x, m=m).real)

    x = 2 * sn(2 * eta) * u
    a, b = sn(2 * eta + x) / sn(2 * eta), sn(x) / sn(2 * eta)
    d = m**0.5 * sn(x) * sn(2 * eta + x)
    R = catalogue.examples()["figure 3: XYZ"].R(u)
    expected = [[a, 0, 0, d], [0, b, 1, 0], [0, 1, b, 0], [d, 0, 0, a]]
    np.testing.assert_allclose(R / R[1, 2], expected, atol=1e-13)


def test_named_chains_have_their_usual_hamiltonians():
    xyz = from_paulis({"XX": 1.0, "YY": 0.6, "ZZ": 0.3})
    np.testing.assert_allclose(catalogue.model("xyz").hamiltonian, xyz)
    exchange = sum(np.kron(s, s) for s in spin_operators(1))
    expected = exchange - exchange @ exchange
    np.testing.assert_allclose(catalogue.model("TB").hamiltonian, expected, atol=1e-14)
    for name in ("SU", "SO", "TL"):
        assert_solves(catalogue.model(name, n=4))


def test_parameters_broadcast_into_a_batch():
    batch = catalogue.model("8v1", c1=[[1.0], [2.0]], d1=[0.0, 0.5, 1j])
    assert batch.hamiltonian.shape == (2, 3, 4, 4)
    u = np.linspace(-1, 1, 5)
    np.testing.assert_allclose(batch.R(u)[1, 2], catalogue.model("8v1", c1=2, d1=1j).R(u))


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_symbolic_formula_equals_the_numerical_one(name):
    member = catalogue.random_member(name, 3)
    H, R = catalogue.symbolic(name)
    symbols = [sympy.Symbol(key) for key in ("u", *member.parameters)]
    values = sympy.lambdify(symbols, [H, R])(0.3 + 0.2j, *member.parameters.values())
    np.testing.assert_allclose(values, [member.hamiltonian, member.R(0.3 + 0.2j)], atol=1e-12)


def test_symbolic_limit():
    u = sympy.Symbol("u")
    H, R = catalogue.symbolic("8v1", a1=1, b1=0, c1=1, d1=0, d2=0)
    assert H + u * sympy.eye(4) == R


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("9v", {}, "no model '9v'"),
        ("XXZ", {"jz": 1}, "takes j, delta"),
        ("XXZ", {"j": np.nan}, "finite"),
        ("class1", {"a1": 2}, r"a1\*a3 = a2\*a4"),
        ("SO", {"n": 2}, "from 3"),
        ("SU", {"n": 2.5}, "integer"),
    ],
)
def test_bad_requests_name_the_cause(name, parameters, message):
    with pytest.raises(ValueError, match=message):
        catalogue.model(name, **parameters)


@pytest.mark.slow
def test_numerical_use_does_not_load_sympy():
    script = (
        "import sys, rmatrix_jax as rj; model = rj.catalogue.model('XYZ'); model.R(1);"
        "rj.classify(model.hamiltonian); assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
