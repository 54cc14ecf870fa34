import mpmath
import numpy as np
import pytest
import sympy

from rmatrix_jax.symbolic import elliptic, elliptic_sympy

NAMES = ["sn", "cn", "dn"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("m", [0, 1e-14, 0.6, 1 - 1e-9, 1, 2.5, -7.0, 0.3 + 0.8j, -40 + 25j])
def test_agrees_with_mpmath(name, m, rng):
    u = np.append(rng.normal(size=(6, 2)) @ [2, 1j], [0, 1e-9, 15.0])
    with mpmath.workdps(30):
        expected = [complex(mpmath.ellipfun(name, x, m=m)) for x in u]
    np.testing.assert_allclose(getattr(elliptic, name)(u, m), expected, rtol=1e-11, atol=1e-20)


def test_scaled_functions_at_zero_modulus():
    s, c, d = elliptic.jacobi(0.7, 0, [0, 4])
    np.testing.assert_allclose(s, [0.7, np.sin(1.4) / 2])
    np.testing.assert_allclose(c, 1)
    np.testing.assert_allclose(d, [1, np.cos(1.4)])


@pytest.mark.parametrize("name", NAMES)
def test_sympy_function_evaluates_and_differentiates(name):
    u = sympy.Symbol("u")
    expression = getattr(elliptic_sympy, name)(-u, sympy.Rational(3, 10) + sympy.I)
    point = sympy.Rational(1, 2) + sympy.I / 4
    with mpmath.workdps(40):

        def truth(x):
            return mpmath.ellipfun(name, -x, m=mpmath.mpf(3) / 10 + 1j)

        value, slope = truth(mpmath.mpc(point)), mpmath.diff(truth, mpmath.mpc(point))
        assert abs(mpmath.mpc(expression.subs(u, point).evalf(35)) - value) < 1e-30
        assert abs(sympy.lambdify(u, expression, "mpmath")(mpmath.mpc(point)) - value) < 1e-30
    assert sympy.lambdify(u, expression.diff(u))(complex(point)) == pytest.approx(complex(slope))


def test_sympy_limits_and_printing():
    u, m = sympy.symbols("u m")
    sn, cn, dn = (getattr(elliptic_sympy, name) for name in NAMES)
    assert (sn(u, 0), cn(u, 1), dn(0, m)) == (sympy.sin(u), 1 / sympy.cosh(u), 1)
    assert sympy.mathematica_code(sn(u, m) * dn(u, m)) == "JacobiDN[u, m]*JacobiSN[u, m]"
    assert sympy.latex(cn(u, m) ** 2) == r"\operatorname{cn}^{2}\left(u \,\middle|\, m\right)"
