import itertools

import numpy as np
import pytest
import sympy

import rmatrix_jax as rj
from rmatrix_jax.algebra.gauge import random_basis
from rmatrix_jax.symbolic import catalogue, class_formulas
from rmatrix_jax.symbolic.elliptic_sympy import sn

u = sympy.Symbol("u")
SIMPLE_BASES = [[[2, 1], [1, 1]], [[1, 1j], [2, 1]], [[1, 2**0.5], [-(2**0.5), 1]]]


def formula_for(H, *, exact=False, tolerance=1e-9):
    """`closed_form(H)`, after checking it with SymPy's own evaluation and plain `kron`."""
    H, R = np.asarray(rj.as_hamiltonian(H)), rj.closed_form(H)
    assert isinstance(R, sympy.Matrix)
    assert R.free_symbols <= {u}
    assert not (exact and R.has(sympy.Float))
    d, size = round(len(H) ** 0.5), float(np.linalg.norm(H, 2)) or 1.0
    P, one = rj.permutation(d), np.eye(d)
    roots = {root: root.evalf(20) for root in R.atoms(sympy.CRootOf)}
    values = sympy.lambdify(u, R.xreplace(roots), "numpy")
    x, y = (1.3 + 0.4j) / size, (-0.5 + 0.9j) / size
    a, b, c = (P @ values(point) for point in (x - y, x, y))
    left = np.kron(a, one) @ np.kron(one, b) @ np.kron(c, one)
    right = np.kron(one, c) @ np.kron(b, one) @ np.kron(one, a)
    np.testing.assert_allclose(left, right, atol=1e-10 * np.abs(left).max())
    np.testing.assert_allclose(values(0j), P, atol=1e-10)
    circle = 0.1 / size * np.exp(2j * np.pi * np.arange(16) / 16)
    slope = np.mean([P @ values(point) / point for point in circle], axis=0)
    np.testing.assert_allclose(slope, H, atol=tolerance * size)
    return R


def assert_proportional(first, second):
    first, second = np.asarray(first), np.asarray(second)
    scaled = second * np.vdot(second, first) / np.vdot(second, second)
    np.testing.assert_allclose(first, scaled, atol=1e-9 * np.abs(first).max())


@pytest.mark.single
@pytest.mark.parametrize("d", [2, 3, 4])
def test_the_permutation_gives_yangs_solution(d):
    P = sympy.Matrix(rj.permutation(d).astype(int))
    assert rj.closed_form(rj.permutation(d)) == P + u * sympy.eye(d * d)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("shift", [0, 3])
def test_multiples_of_the_identity(d, shift):
    P = sympy.Matrix(rj.permutation(d).astype(int))
    assert rj.closed_form(shift * np.eye(d * d)) == P * sympy.exp(shift * u)


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_members_in_a_random_gauge(name, rng):
    member = catalogue.random_member(name, rng, condition=5)
    R = formula_for(member.hamiltonian)
    assert_proportional(rj.evaluate(R, 1.5 - 0.7j), member.R(1.5 - 0.7j))


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_simple_entries_give_exact_constants(name, rng):
    H = catalogue.model(name).hamiltonian
    basis = SIMPLE_BASES[0] if len(H) == 4 else [[1, 1, 0], [0, 2, 1], [1, 0, 1]]
    formula_for(H, exact=True)
    formula_for(rj.Gauge(np.array(basis), swap=True, transpose=True).hamiltonian(H), exact=True)


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", catalogue.CLASSES)
def test_limits_where_couplings_vanish_or_coincide(name, stride, rng):
    keys = list(catalogue.defaults(name))
    for values in list(itertools.product([0, 1], repeat=len(keys)))[1::stride]:
        if name == "class1" and values[0] * values[2] != values[1] * values[3]:
            continue
        H = catalogue.model(name, **dict(zip(keys, values, strict=True))).hamiltonian
        if (np.eye(4) == H).all():
            continue
        simple = rj.Gauge(np.array(SIMPLE_BASES[rng.integers(3)]), transpose=rng.random() < 0.5)
        formula_for(simple.hamiltonian(H), exact=True)
        formula_for(catalogue.random_member(name, rng, condition=5).gauge.hamiltonian(H))


@pytest.mark.parametrize("small", [1e-3, 1e-6, 1e-9])
def test_couplings_close_to_a_limit(small):
    for member in [
        catalogue.model("XXZ", delta=1 + small),
        catalogue.model("XYZ", jy=1 + small),
        catalogue.model("class1", a5=small),
        catalogue.model("class4", a1=small),
        catalogue.model("classB", b=small),
        catalogue.model("7v2", c2=0.45 + small),
        catalogue.model("ZF", delta=1 + small),
    ]:
        formula_for(np.e * member.hamiltonian)


def test_exact_formulas_hold_exactly():
    H = sympy.Matrix([[1, 0, 0, 0], [0, 0, sympy.sqrt(2), 0], [0, 3, 0, 0], [0, 0, 0, 1]])
    P = sympy.Matrix(rj.permutation(2).astype(int))
    for given in (H, np.array(H, dtype=float), H * sympy.pi):
        R = rj.closed_form(given)
        scale = sympy.pi if isinstance(given, sympy.Matrix) and given.has(sympy.pi) else 1
        assert R.subs(u, 0) == P
        assert sympy.simplify(P * R.diff(u).subs(u, 0) - scale * H).is_zero_matrix


@pytest.mark.parametrize(
    "terms",
    [
        {"XX": 1, "YY": 2, "ZZ": 4, "XY": 1, "YX": 1, "XZ": 1, "ZX": 1},
        {"XX": 1, "YY": 2, "ZZ": 5, "XY": 2**0.5, "YX": 2**0.5},
        {"X": 1, "Y": 2, "Z": 3},
        {"XX": 2**0.5, "YY": 3**0.5, "ZZ": (1 + 5**0.5) / 2},
    ],
)
def test_simple_couplings_stay_exact_along_any_axes(terms):
    formula_for(terms, exact=True)


def test_rounding_noise_does_not_show(rng):
    H = catalogue.random_member("XXX", rng, condition=5).hamiltonian
    assert not rj.closed_form(H).has(sympy.sinh, sympy.sin, sn)
    hermitian = rj.from_paulis({"XX": 1, "YY": np.cos(1), "ZZ": np.sin(3)})
    assert not formula_for(hermitian).has(sympy.I)


@pytest.mark.parametrize("name", ["4v", "8v1", "class2", "ZF"])
def test_units_do_not_matter(name):
    for member in (catalogue.model(name), catalogue.random_member(name, 0)):
        H = member.hamiltonian
        for variant in (1e-23 * H, 1e6 * H, 1e30 * H, H + 1e4 * np.eye(len(H))):
            formula_for(variant)


@pytest.mark.single
@pytest.mark.parametrize("name", ["XYZ", "class4", "TB", "ZF"])
def test_32_bit_input(name, rng):
    H = catalogue.model(name).hamiltonian
    assert rj.closed_form(H.astype(np.complex64)) == rj.closed_form(H)
    H = catalogue.random_member(name, rng, condition=2).hamiltonian
    formula_for(H.astype(np.complex64), tolerance=1e-5)


def perk_schultz(n, q, twists):
    H = np.zeros((n, n, n, n))
    for i, j in itertools.product(range(n), repeat=2):
        H[i, j, j, i] = (q + 1 / q) / 2 if i == j else 1
        H[i, j, i, j] += np.sign(i - j) * (q - 1 / q) / 2 + twists[i] - twists[j]
    return H.reshape(n * n, n * n)


@pytest.mark.parametrize("name", ["8v2", "ZF"])
def test_a_matrix_typed_with_few_digits_needs_a_tolerance(name):
    member = catalogue.random_member(name, 0, condition=2)
    typed = member.hamiltonian.round(6)
    assert rj.closed_form(typed) is None
    R = rj.closed_form(typed, tolerance=1e-4)
    report = rj.check_r_matrix(R, tolerance=1e-10)
    assert report
    np.testing.assert_allclose(report.hamiltonian, member.hamiltonian, atol=1e-4)


def test_models_that_the_catalogue_lacks(rng):
    formula_for(perk_schultz(3, 2, [0, 1, 3]), exact=True)
    formula_for(perk_schultz(3, np.e, rng.normal(size=3)))
    formula_for(perk_schultz(4, np.e, rng.normal(size=4)))
    formula_for(np.diag(rng.normal(size=16)))


def izergin_korepin(eta):
    """Ř(u) of the A₂⁽²⁾ model, normalised to 1 at u = 0."""
    sinh, cosh, exp = np.sinh, np.cosh, np.exp

    def braided(x):
        R = np.zeros((9, 9), complex)
        R[[0, 8], [0, 8]] = sinh(x - 5 * eta) + sinh(eta)
        R[[1, 3, 5, 7], [1, 3, 5, 7]] = sinh(x - 3 * eta) + sinh(3 * eta)
        R[[2, 6], [2, 6]] = sinh(x - eta) + sinh(eta)
        R[4, 4] = R[1, 1] - sinh(5 * eta) + sinh(eta)
        for s, side in ((1, R), (-1, R.T)):
            side[[1, 5], [3, 7]] = -2 * exp(-s * x / 2) * sinh(2 * eta) * cosh(x / 2 - 3 * eta)
            side[[2, 4], [4, 6]] = 2 * s * exp(s * (2 * eta - x / 2)) * sinh(x / 2) * sinh(2 * eta)
            side[2, 6] = -2 * s * exp(s * (2 * eta - x)) * sinh(eta) * sinh(2 * eta)
            side[2, 6] -= exp(-s * eta) * sinh(4 * eta)
        return rj.permutation(3) @ R / (sinh(eta) - sinh(5 * eta))

    return braided


@pytest.mark.parametrize(("eta", "twist"), [(np.log(2), 0), (np.log(2), 1 / 3), (0.3j, np.e)])
def test_the_izergin_korepin_model(eta, twist, rng):
    braided, charge = izergin_korepin(eta), np.diag([twist, 0, -twist])
    circle = np.exp(2j * np.pi * np.arange(24) / 24)
    H = np.mean([braided(x) / x for x in circle], axis=0)
    H = H + np.kron(charge, np.eye(3)) - np.kron(np.eye(3), charge)
    R = formula_for(H, exact=np.isreal(eta))
    formula_for(rj.Gauge(random_basis(rng, 3, 3)).hamiltonian(H))
    assert_proportional(
        rj.evaluate(R, 2.5).diagonal(), (rj.permutation(3) @ braided(2.5)).diagonal()
    )


@pytest.mark.parametrize("spin", [1, 1.5])
def test_higher_spin_chains_have_the_known_eigenvalues(spin):
    exchange, vectors = np.linalg.eigh(sum(np.kron(s, s) for s in rj.spin_operators(spin)))
    total = np.rint((np.sqrt(1 + 8 * (exchange + spin * (spin + 1))) - 1) / 2).astype(int)

    def operator(eigenvalue):
        return vectors * [eigenvalue(np.arange(1, j + 1)) for j in total] @ vectors.conj().T

    R = formula_for(operator(lambda k: np.sum(2 / k)), exact=True)
    expected = operator(lambda k: np.prod((k + 0.7) / (k - 0.7)))
    assert_proportional(rj.permutation(round(2 * spin + 1)) @ rj.evaluate(R, 0.7), expected)


@pytest.mark.parametrize("name", ["SU", "SO", "TL"])
def test_larger_sites(name):
    member = catalogue.model(name, n=5)
    assert_proportional(rj.evaluate(formula_for(member.hamiltonian, exact=True), 2j), member.R(2j))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["XYZ", "ZF"])
def test_agrees_with_the_solver(name):
    H = catalogue.model(name).hamiltonian
    solution = rj.solve(H)
    point = 0.8 * float(solution.u_max)
    assert_proportional(rj.evaluate(rj.closed_form(H), point), solution.R(point))


def test_no_formula_without_integrability():
    assert rj.closed_form({"XX": 1, "YY": 1, "ZZ": 0.5, "Z": 1e-6}) is None
    assert rj.closed_form(sum(np.kron(s, s) for s in rj.spin_operators(1))) is None


def test_an_elliptic_model_with_larger_sites_gets_no_trigonometric_formula():
    xyz = catalogue.model("XYZ").hamiltonian.reshape(2, 2, 2, 2)
    ladder = np.einsum("abcd,ik,jl->aibjckdl", xyz, np.eye(2), np.eye(2)).reshape(16, 16)
    assert rj.closed_form(ladder) is None


@pytest.mark.parametrize("fault", [{"jz": 0.3 + 1e-7}, {}])
def test_a_wrong_formula_is_never_returned(fault, monkeypatch):
    """Either it belongs to another H, or it has a wrong term of high order."""
    other = rj.classify(catalogue.model("XYZ", **fault).hamiltonian).matches[0]
    formula = class_formulas.float_formula(other, 0.0)
    if not fault:
        formula.terms[u**9] = 1e-11 * np.diag([1, 0, 0, 0j])
    monkeypatch.setattr(class_formulas, "exact_formulas", lambda *_: [])
    monkeypatch.setattr(class_formulas, "float_formula", lambda *_: formula)
    assert rj.closed_form(catalogue.model("XYZ").hamiltonian) is None


def test_batch_equals_loop():
    batch = rj.from_paulis({"XX": 1.0, "YY": 1.0, "ZZ": 0.5, "Z": [0.0, 1.0]})
    assert rj.closed_form(batch) == [rj.closed_form(batch[0]), None]


def test_input_past_a_limit_is_refused():
    with pytest.raises(ValueError, match="limit here is d = 8"):
        rj.closed_form(np.eye(81))
    with pytest.raises(ValueError, match="Use units"):
        rj.closed_form(1e200 * rj.permutation(2))
