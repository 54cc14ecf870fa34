import re

import mpmath
import numpy as np
import pytest
import sympy
from sympy.parsing.mathematica import parse_mathematica

import rmatrix_jax as rj
from rmatrix_jax.symbolic import catalogue
from rmatrix_jax.symbolic.elliptic_sympy import cn, dn, sn

u = sympy.Symbol("u")
TILTED = {"XX": 1, "YY": 2, "ZZ": 4, "XY": 1, "YX": 1, "XZ": 1, "ZX": 1}
MODELS = [
    catalogue.model("XYZ").hamiltonian,
    catalogue.model("8v1").hamiltonian,
    catalogue.model("6v1").hamiltonian,
    catalogue.model("class4").hamiltonian,
    1e-7 * catalogue.random_member("8v2", 0).hamiltonian,
    catalogue.random_member("ZF", 0).hamiltonian,
]


@pytest.mark.parametrize("H", [*MODELS, TILTED])
def test_the_text_defines_the_same_matrix(H):
    R = rj.closed_form(H)
    head, *lines = rj.to_text(R, digits=15).splitlines()

    def read(text):
        return sympy.sympify(text, {"sn": sn, "cn": cn, "dn": dn})

    rows = [[read(x) for x in line.strip(" []").split("  ") if x] for line in lines[: R.rows]]
    text = sympy.Matrix(rows) * read(head.removeprefix("R(u) =") + " 1")
    for line in lines[R.rows :]:
        name, _, value = line.partition(" = ")
        text = text.subs(name, read(value)) if name.isidentifier() else text
    point = 0.7 / np.abs(rj.as_hamiltonian(H)).max()
    np.testing.assert_allclose(rj.evaluate(text, point), rj.evaluate(R, point), atol=1e-11)


@pytest.mark.parametrize("H", MODELS[:5])
def test_the_mathematica_code_defines_the_same_matrix(H):
    R = rj.closed_form(H)
    code = rj.to_mathematica(R)
    assert ("parameter m, the modulus squared" in code) == R.has(sn)
    # SymPy's parser lacks Mathematica's exponent notation.
    code = re.sub(r"\*\^(-?\d+)", r"*(10^(\1))", code.partition(":=")[2])
    rows = parse_mathematica(code.replace("\n", ""))
    for function in (sn, cn, dn):
        rows = rows.replace(sympy.Function(f"Jacobi{function.__name__.upper()}"), function)
    point = 0.7 / np.abs(H).max()
    np.testing.assert_allclose(rj.evaluate(sympy.Matrix(rows), point), rj.evaluate(R, point))


def test_mathematica_names_a_root_by_its_value():
    root = sympy.CRootOf(u**3 - u - 1, 0)
    assert "Root[{#^3 - # - 1 &, 1.324717957244746}]" in rj.to_mathematica(sympy.Matrix([root]))


def test_latex():
    assert rj.to_latex(rj.closed_form({"XX": 1, "YY": 1, "ZZ": 1})).splitlines()[1] == (
        r"R(u) &= e^{- u} \begin{pmatrix}2 u + 1 & 0 & 0 & 0\\0 & 2 u & 1 & 0\\"
        r"0 & 1 & 2 u & 0\\0 & 0 & 0 & 2 u + 1\end{pmatrix}"
    )
    assert r"m = \text{modulus}^2" in rj.to_latex(rj.closed_form(MODELS[0]))
    assert r"\begin{array}" in rj.to_latex(rj.closed_form(rj.permutation(4)))


def test_names_never_clash_with_the_formulas_symbols():
    w, k = sympy.symbols("w k")
    text = rj.to_text(sympy.Matrix([w * k * sn((sympy.sqrt(2) + sympy.sqrt(3)) * u, 2)]))
    assert "w1 = k*w*sn(k1*u, 2)" in text


def test_evaluation_far_out_in_the_complex_plane():
    R, points = rj.closed_form(MODELS[0]), np.array([[30 + 0.5j], [-4 + 11j]])
    with mpmath.workdps(30):
        truth = sympy.lambdify(u, R, "mpmath")
        expected = [[np.array(truth(mpmath.mpc(x)).tolist(), dtype=complex)] for (x,) in points]
    np.testing.assert_allclose(rj.evaluate(R, points), expected, rtol=1e-11)


def test_evaluation_takes_couplings_and_any_function():
    _, R = catalogue.symbolic("XXZ", j=1)
    values = rj.evaluate(R, 0.3, delta=[0.2, 3.0])
    np.testing.assert_allclose(values, catalogue.model("XXZ", delta=[0.2, 3.0]).R(0.3))
    odd = sympy.Matrix([sympy.gamma(u), sympy.sec(u), sympy.sqrt(10**40 + 1) * u])
    np.testing.assert_allclose(rj.evaluate(odd, 3)[:, 0], [2, 1 / np.cos(3), 3e20])
    with pytest.raises(ValueError, match="symbol delta"):
        rj.evaluate(R, 0.3)


@pytest.mark.parametrize("call", [rj.to_text, rj.to_latex, rj.to_mathematica, rj.check_r_matrix])
def test_a_missing_formula_is_explained(call):
    with pytest.raises(ValueError, match="found no formula"):
        call(None)
