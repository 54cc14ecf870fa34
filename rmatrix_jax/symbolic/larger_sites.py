"""Known solutions with more than two states a site, as references for the solver.

`closed_form` does not use them: it reconstructs such formulas from H alone.
"""

from itertools import product
from typing import Any

from .formula import Braid, Formula, Rows


def _brauer(n: Any, identity: Any, swap: Any, contraction: Any) -> Rows:
    """A combination of 1, P and K = Σ |ii><jj|."""
    states = list(product(range(n), repeat=2))
    return [
        [
            identity * int((i, j) == (k, m))
            + swap * int((i, j) == (m, k))
            + contraction * int(i == j and k == m)
            for k, m in states
        ]
        for i, j in states
    ]


def _braid_so(f: Any, u: Any, n: Any) -> Braid:
    # The usual 1 + uP - u/(u + n/2 - 1) K, cleared of its pole.
    x = 2 * u / (n - 2)
    return -2 / (n - 2), _brauer(n, 1 + x, u * (1 + x), -x)


def _loops(n: Any, q: Any, identity: Any, generator: Any) -> Rows:
    """A combination of 1 and the Temperley-Lieb generator, whose loop weight is [n]_q."""
    rows = _brauer(n, identity, 0, 0)
    for i, j in product(range(n), repeat=2):
        rows[(i + 1) * (n - 1)][(j + 1) * (n - 1)] += generator * q ** (n - 1 - i - j)
    return rows


def _braid_temperley_lieb(f: Any, u: Any, n: Any, q: Any) -> Braid:
    delta = sum(q ** (n - 1 - 2 * i) for i in range(n)) / 2
    w = f.sqrt(delta**2 - 1)
    s = f.sinhc(w, u)
    return delta, _loops(n, q, f.cosh(w * u) - delta * s, s)


def _nineteen_vertex(a: Any, b: Any, c: Any, d: Any, e: Any, g: Any, h: Any) -> Rows:
    return [
        [a, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, c, 0, b, 0, 0, 0, 0, 0],
        [0, 0, g, 0, h, 0, d, 0, 0],
        [0, b, 0, c, 0, 0, 0, 0, 0],
        [0, 0, h, 0, e, 0, h, 0, 0],
        [0, 0, 0, 0, 0, c, 0, b, 0],
        [0, 0, d, 0, h, 0, g, 0, 0],
        [0, 0, 0, 0, 0, b, 0, c, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, a],
    ]


def _zamolodchikov_fateev(delta: Any, shift: Any = 0) -> Rows:
    """At delta = 1 this is 3 + S·S - (S·S)²."""
    a, c = 4 * delta**2 - 1, 2 * delta**2
    return _nineteen_vertex(a + shift, 1, c + shift, -1, 1 + shift, shift, 2 * delta)


def _braid_zamolodchikov_fateev(f: Any, u: Any, delta: Any, shift: Any = 0) -> Braid:
    w = 2 * delta * f.sqrt(delta**2 - 1)
    c, s = f.cosh(w * u), f.sinhc(w, u)
    t = 2 * delta**2 * s
    p = c + t
    return shift, _nineteen_vertex(p * (p - s), s * p, p, s * (t - c), 1 + s * p, 1, 2 * delta * s)


LARGER_SITES = {
    "SU": Formula(
        lambda n: _brauer(n, 0, 1, 0), lambda f, u, n: (0, _brauer(n, 1, u, 0)), {"n": 3}
    ),
    "SO": Formula(lambda n: _brauer(n, 0, 1, -2 / (n - 2)), _braid_so, {"n": 3}),
    "TB": Formula(
        lambda: _zamolodchikov_fateev(1, -3),
        lambda f, u: _braid_zamolodchikov_fateev(f, u, 1, -3),
        {},
    ),
    "ZF": Formula(_zamolodchikov_fateev, _braid_zamolodchikov_fateev, {"delta": 0.8}),
    "TL": Formula(lambda n, q: _loops(n, q, 0, 1), _braid_temperley_lieb, {"n": 3, "q": 1.0}),
}
