"""The exact formula of an XYZ chain whose couplings are the roots of an irreducible cubic.

Its axes have no simple coordinates, but the projector on each is a polynomial in its coupling.
"""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
import sympy

from .catalogue import FORMULAS
from .constants import PAULI_PAIRS, PAULIS, tidy, tidy_all
from .elliptic_sympy import cn, dn, sn
from .exact_bases import characteristic_cubic
from .expansion import Expansion
from .frames import pauli_couplings
from .functions_sympy import U


def tilted_xyz(H: np.ndarray) -> Iterator[Expansion]:
    """The formula, if H is a shift plus a symmetric exchange with three distinct couplings."""
    couplings, one = tidy_all(pauli_couplings(H, PAULIS)), np.eye(3, dtype=int)
    mean = tidy(np.trace(couplings[1:, 1:]) / 3)
    exchange = tidy_all(couplings[1:, 1:] - one * mean)
    _, _, p, q = characteristic_cubic(exchange)
    discriminant = tidy(-4 * p**3 - 27 * q**2)
    fields = [*couplings[0, 1:], *couplings[1:, 0], *(exchange - exchange.T).flat]
    if discriminant == 0 or any(fields):
        return
    x = sympy.Symbol("x")
    cubic = sympy.Poly((x - mean) ** 3 + p * (x - mean) + q, x)
    roots = cubic.all_roots() if all(c.is_Rational for c in cubic.coeffs()) else sympy.roots(cubic)
    # With the weakest coupling along z, real couplings give a real k and m.
    roots = sorted(roots, key=lambda root: -abs(complex(root)))
    jx, jy, jz = roots
    first, second = sympy.sqrt(jx**2 - jz**2), sympy.sqrt(jy**2 - jz**2)
    k, m = first + second, ((first - second) / (first + second)) ** 2
    s, c, d = (function(k * U, m, evaluate=False) for function in (sn, cn, dn))
    functions = SimpleNamespace(roots=lambda *_: (), jacobi=lambda *_: (s / k, c, d))
    rate, rows = FORMULAS["XYZ"].braid(functions, U, jx=jx, jy=jy, jz=jz)

    def weight(pauli: np.ndarray) -> sympy.Expr:
        return (np.kron(pauli, pauli) * rows).sum() / 4

    terms = {weight(PAULIS[0]): tidy_all(np.eye(4, dtype=int))}
    # With y = root − mean, the adjugate of y − exchange over the cubic's slope,
    # reduced with y³ = −py − q.
    square = tidy_all(exchange @ exchange)
    adjugate = np.array([square + one * p, exchange, one])
    series = np.zeros((5, 3, 3), dtype=object)
    for n, coefficient in enumerate([-4 * p**2, 9 * q, -6 * p]):
        series[n : n + 3] += adjugate * tidy(coefficient / discriminant)
    for n in (4, 3):
        series[n - 3 : n - 1] -= np.array([series[n] * q, series[n] * p])
    projector = tidy_all(np.tensordot(tidy_all(series[:3]), PAULI_PAIRS[1:, 1:], 2))
    for root, pauli in zip(roots, PAULIS[1:], strict=True):
        terms[weight(pauli)] = np.tensordot(
            np.array([(root - mean) ** n for n in range(3)]), projector, 1
        )
    yield Expansion(rate + couplings[0, 0], terms)
