"""Classes 1 to 6 of the R-matrix paper's appendix A, and families A and B, which it lacks."""

from typing import Any

from .formula import Braid, Formula, Rows


def _class1(a1: Any, a2: Any, a3: Any, a4: Any, a5: Any) -> Rows:
    """Integrable only where a1 a3 = a2 a4."""
    return [[0, a1, a2, 0], [0, a5, 0, a3], [0, 0, -a5, a4], [0, 0, 0, 0]]


def _braid1(f: Any, u: Any, a1: Any, a2: Any, a3: Any, a4: Any, a5: Any) -> Braid:
    up, down = f.expc(a5, u), f.expc(-a5, u)
    return 0, [
        [1, a1 * up, a2 * down, (a1 * a3 + a2 * a4) * f.coshc(a5, u)],
        [0, f.exp(a5 * u), 0, a3 * up],
        [0, 0, f.exp(-a5 * u), a4 * down],
        [0, 0, 0, 1],
    ]


def _class2(a1: Any, a2: Any, a3: Any, a4: Any, a5: Any) -> Rows:
    return [[0, a2, a3 - a2, a5], [0, a1, 0, a4], [0, 0, -a1, a3 - a4], [0, 0, 0, 0]]


def _braid2(f: Any, u: Any, a1: Any, a2: Any, a3: Any, a4: Any, a5: Any) -> Braid:
    up, down = f.expc(a1, u), f.expc(-a1, u)
    corner = a5 * f.sinhc(a1, u) + (a2 * a4 + (a3 - a2) * (a3 - a4)) * f.coshc(a1, u)
    return 0, [
        [1, a2 * up, (a3 - a2) * down, corner],
        [0, f.exp(a1 * u), 0, a4 * up],
        [0, 0, f.exp(-a1 * u), (a3 - a4) * down],
        [0, 0, 0, 1],
    ]


def _class3(a1: Any, a2: Any, a3: Any) -> Rows:
    return [
        [-a1, (2 * a1 - a2) * a3, (2 * a1 + a2) * a3, 0],
        [0, a1 - a2, 0, 0],
        [0, 0, a1 + a2, 0],
        [0, 0, 0, -a1],
    ]


def _braid3(f: Any, u: Any, a1: Any, a2: Any, a3: Any) -> Braid:
    x, y = f.exp((2 * a1 - a2) * u), f.exp((2 * a1 + a2) * u)
    return -a1, [[1, a3 * (x - 1), a3 * (y - 1), 0], [0, x, 0, 0], [0, 0, y, 0], [0, 0, 0, 1]]


def _class4(a1: Any, a2: Any, a3: Any, a4: Any) -> Rows:
    return [[a1, a2, a2, a3], [0, -a1, 0, a4], [0, 0, -a1, a4], [0, 0, 0, a1]]


def _braid4(f: Any, u: Any, a1: Any, a2: Any, a3: Any, a4: Any) -> Braid:
    x, g = f.exp(2 * a1 * u), f.expc(2 * a1, u)
    return -a1, [
        [x, a2 * g, a2 * g, a2 * a4 * g**2 + a3 * f.expc(4 * a1, u)],
        [0, 1, 0, a4 * g],
        [0, 0, 1, a4 * g],
        [0, 0, 0, x],
    ]


def _class5(a1: Any, a2: Any, a3: Any) -> Rows:
    return [[a1, a2, -a2, 0], [0, -a1, 2 * a1, a3], [0, 2 * a1, -a1, -a3], [0, 0, 0, a1]]


def _braid5(f: Any, u: Any, a1: Any, a2: Any, a3: Any) -> Braid:
    return -a1, _braid_a(f, u, c=2 * a1, p=a2, s=a3, z=0)[1]


def _class6(a1: Any, a2: Any) -> Rows:
    return [[a1, a2, a2, 0], [0, -a1, 2 * a1, -a2], [0, 2 * a1, -a1, -a2], [0, 0, 0, a1]]


def _braid6(f: Any, u: Any, a1: Any, a2: Any) -> Braid:
    x = 2 * a1 * u
    g = a2 * u * (1 + x)
    return -a1, [[1 + x, g, g, -(g**2)], [0, 1, x, -g], [0, x, 1, -g], [0, 0, 0, 1 + x]]


def _family_a(c: Any, p: Any, s: Any, z: Any) -> Rows:
    return [[c, p, -p, z], [0, 0, c, s], [0, c, 0, -s], [0, 0, 0, c]]


def _braid_a(f: Any, u: Any, c: Any, p: Any, s: Any, z: Any) -> Braid:
    return 0, [
        [1 + c * u, p * u, -p * u, z * u + (c * z + p * s) * u**2],
        [0, 1, c * u, s * u],
        [0, c * u, 1, -s * u],
        [0, 0, 0, 1 + c * u],
    ]


def _family_b(b: Any, c: Any) -> Rows:
    return [[c, 2 * c, b - 2 * c, -c], [0, b, c, b], [0, c, -b, 0], [0, 0, 0, c]]


def _braid_b(f: Any, u: Any, b: Any, c: Any) -> Braid:
    x, y, cu = f.exp(b * u), f.exp(-b * u), c * u
    up, down = f.expc(b, u), f.expc(-b, u)
    return 0, [
        [1 + cu, cu * x + c * up, (b - c) * down - cu * y, 2 * c * (b - c) * f.coshc(b, u) - cu],
        [0, x, cu, cu * x + (b - c) * up],
        [0, cu, y, c * down - cu * y],
        [0, 0, 0, 1 + cu],
    ]


TRIANGULAR_CLASSES = {
    "class1": Formula(_class1, _braid1, {"a1": 0.5, "a2": 0.3, "a3": 0.9, "a4": 1.5, "a5": 0.4}),
    "class2": Formula(
        _class2,
        _braid2,
        {"a1": -0.6, "a2": 0.381 + 0.123j, "a3": 0.447j, "a4": 0.7j, "a5": -0.3j},
    ),
    "class3": Formula(_class3, _braid3, {"a1": 1.0, "a2": 0.5, "a3": 0.7}),
    "class4": Formula(_class4, _braid4, {"a1": 0.5, "a2": -0.5j, "a3": 0.5, "a4": -0.5}),
    "class5": Formula(_class5, _braid5, {"a1": -0.5, "a2": -0.5j, "a3": -0.5j}),
    "class6": Formula(_class6, _braid6, {"a1": -0.4, "a2": -0.6j}),
    "classA": Formula(_family_a, _braid_a, {"c": 1.0, "p": 1.0, "s": 0.0, "z": 1.0}),
    "classB": Formula(_family_b, _braid_b, {"b": 1.0, "c": 1.0}),
}
