"""The eight classes that commute with Z⊗Z, and the XXX, XXZ and XYZ chains among them.

The parameters are entries of H, named as in appendix A of the R-matrix paper. The two elliptic
classes are written in those entries too, in place of η and m, so that they include every limit.
"""

from typing import Any

from .formula import Braid, Formula, Rows


def _vertex(
    a1: Any, a2: Any, b1: Any, b2: Any, c1: Any = 0, c2: Any = 0, d1: Any = 0, d2: Any = 0
) -> Rows:
    return [[a1, 0, 0, d1], [0, b1, c1, 0], [0, c2, b2, 0], [d2, 0, 0, a2]]


def _braid_4v(f: Any, u: Any, a1: Any, a2: Any, b1: Any, b2: Any) -> Braid:
    return 0, _vertex(*(f.exp(energy * u) for energy in (a1, a2, b1, b2)))


def _six_vertex(f: Any, u: Any, sign: int, a1: Any, b1: Any, b2: Any, c1: Any, c2: Any) -> Braid:
    mean, twist = (b1 + b2) / 2, (b1 - b2) / 2
    delta = a1 - mean
    w = f.sqrt(delta**2 - c1 * c2)
    c, s = f.cosh(w * u), f.sinhc(w, u)
    diagonal = c + delta * s, c + sign * delta * s, f.exp(twist * u), f.exp(-twist * u)
    return mean, _vertex(*diagonal, c1 * s, c2 * s)


def _braid_7v1(f: Any, u: Any, a1: Any, b1: Any, c1: Any, d1: Any) -> Braid:
    c, s = f.cosh(c1 * u), c1 * f.sinhc(c1, u)
    return a1, _vertex(c, c, f.exp(b1 * u), f.exp(-b1 * u), s, -s, d1 * f.sinhc(b1, u))


def _braid_7v2(f: Any, u: Any, a1: Any, c1: Any, c2: Any, d1: Any) -> Braid:
    delta, w = (c1 + c2) / 2, (c1 - c2) / 2
    c, s = f.cosh(w * u), f.sinhc(w, u)
    diagonal = c + delta * s, c - delta * s, f.exp(w * u), f.exp(-w * u)
    return a1 - delta, _vertex(*diagonal, c1 * s, c2 * s, d1 * s)


def _braid_8v1(f: Any, u: Any, a1: Any, b1: Any, c1: Any, d1: Any, d2: Any) -> Braid:
    # Baxter's weights, with sn(ku + 2η) expanded by the addition theorem. Then η drops out,
    # and k² and mk² are the two roots of a quadratic.
    delta, dd = a1 - b1, d1 * d2
    s, c, d = f.jacobi(u, *f.roots((c1**2 + dd - delta**2) / 2, c1**2 * dd))
    a = (c * d + delta * s) / (1 - dd * s**2)
    return b1, _vertex(a, a, 1, 1, c1 * s, c1 * s, d1 * s * a, d2 * s * a)


def _braid_8v2(f: Any, u: Any, a1: Any, b1: Any, c1: Any, d1: Any, d2: Any) -> Braid:
    delta = a1 - b1
    s, c, d = f.jacobi(u, c1**2 - delta**2, d1 * d2)
    cd = c / d
    diagonal = cd + delta * s, cd - delta * s, 1, 1
    return b1, _vertex(*diagonal, c1 * s, c1 * s, d1 * s * cd, d2 * s * cd)


def _braid_8v3(f: Any, u: Any, a1: Any, b1: Any, d1: Any, d2: Any) -> Braid:
    w = f.sqrt(-d1 * d2)
    a, b, c, s = f.cosh(b1 * u), f.cosh(w * u), b1 * f.sinhc(b1, u), f.sinhc(w, u)
    return a1, _vertex(a, a, b, b, -c, c, d1 * s, d2 * s)


VERTEX_CLASSES = {
    "4v": Formula(
        lambda a1, a2, b1, b2: _vertex(a1, a2, b1, b2),
        _braid_4v,
        {"a1": 0.9, "a2": 0.75, "b1": 0.4, "b2": 0.6},
    ),
    "6v1": Formula(
        lambda a1, b1, b2, c1, c2: _vertex(a1, a1, b1, b2, c1, c2),
        lambda f, u, **couplings: _six_vertex(f, u, 1, **couplings),
        {"a1": 0.3, "b1": 0.45, "b2": 0.6, "c1": 0.4, "c2": 0.25},
    ),
    "6v2": Formula(
        lambda a1, b1, b2, c1, c2: _vertex(a1, b1 + b2 - a1, b1, b2, c1, c2),
        lambda f, u, **couplings: _six_vertex(f, u, -1, **couplings),
        {"a1": 1.0, "b1": 0.45, "b2": 0.75, "c1": 0.4, "c2": 0.6},
    ),
    "7v1": Formula(
        lambda a1, b1, c1, d1: _vertex(a1, a1, a1 + b1, a1 - b1, c1, -c1, d1),
        _braid_7v1,
        {"a1": 1.0, "b1": 0.45, "c1": 0.6, "d1": 0.75},
    ),
    "7v2": Formula(
        lambda a1, c1, c2, d1: _vertex(a1, a1 - c1 - c2, a1 - c2, a1 - c1, c1, c2, d1),
        _braid_7v2,
        {"a1": 1.0, "c1": 0.45, "c2": 0.75, "d1": 0.5},
    ),
    "8v1": Formula(
        lambda a1, b1, c1, d1, d2: _vertex(a1, a1, b1, b1, c1, c1, d1, d2),
        _braid_8v1,
        {"a1": 1.0, "b1": 0.4, "c1": 1.1, "d1": 0.9, "d2": 0.5},
    ),
    "8v2": Formula(
        lambda a1, b1, c1, d1, d2: _vertex(a1, 2 * b1 - a1, b1, b1, c1, c1, d1, d2),
        _braid_8v2,
        {"a1": 1.4, "b1": 0.4, "c1": 1.5, "d1": 0.6, "d2": 0.4},
    ),
    "8v3": Formula(
        lambda a1, b1, d1, d2: _vertex(a1, a1, a1, a1, -b1, b1, d1, d2),
        _braid_8v3,
        {"a1": 1.0, "b1": -0.45, "d1": 0.6, "d2": 0.75},
    ),
}


def _special_case(name: str, couplings: Any, defaults: dict[str, complex]) -> Formula:
    general = VERTEX_CLASSES[name]
    return Formula(
        lambda **given: general.hamiltonian(**couplings(**given)),
        lambda f, u, **given: general.braid(f, u, **couplings(**given)),
        defaults,
    )


def _xxz(j: Any, delta: Any) -> dict[str, Any]:
    return {"a1": j * delta, "b1": -j * delta, "b2": -j * delta, "c1": 2 * j, "c2": 2 * j}


def _xyz(jx: Any, jy: Any, jz: Any) -> dict[str, Any]:
    return {"a1": jz, "b1": -jz, "c1": jx + jy, "d1": jx - jy, "d2": jx - jy}


# In Pauli matrices: j (XX + YY + ZZ), j (XX + YY + delta ZZ) and jx XX + jy YY + jz ZZ.
HEISENBERG_CHAINS = {
    "XXX": _special_case("6v1", lambda j: _xxz(j, 1), {"j": 1.0}),
    "XXZ": _special_case("6v1", _xxz, {"j": 1.0, "delta": 0.5}),
    "XYZ": _special_case("8v1", _xyz, {"jx": 1.0, "jy": 0.6, "jz": 0.3}),
}
