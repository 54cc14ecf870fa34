"""Classes, formulas, exports and the checker. A size is a batch, a site dimension or points."""

import numpy as np
lazy import sympy

import rmatrix_jax as rj
from rmatrix_jax import catalogue

from ..harness import Case


def _two_state(rng: np.random.Generator, count: int) -> tuple[np.ndarray]:
    names = rng.choice(catalogue.CLASSES, count)
    return (np.array([catalogue.random_member(x, rng, condition=5).hamiltonian for x in names]),)


def _member(rng: np.random.Generator, d: int) -> tuple[catalogue.Model]:
    return (catalogue.random_member("8v1" if d == 2 else "ZF", rng, condition=5),)


def _floating(rng: np.random.Generator, d: int) -> tuple[np.ndarray]:
    return (_member(rng, d)[0].hamiltonian,)


def _simple(rng: np.random.Generator, d: int) -> tuple[np.ndarray]:
    coupling = rng.integers(2, 50) / 10
    member = (
        catalogue.model("XYZ", jy=coupling) if d == 2 else catalogue.model("ZF", delta=coupling)
    )
    return (member.hamiltonian,)


def _formula(rng: np.random.Generator, d: int) -> tuple:
    return (rj.closed_form(*_floating(rng, d)),)


def _formula_and_points(rng: np.random.Generator, count: int) -> tuple:
    return *_formula(rng, 2), rng.normal(size=(count, 2)) @ [1, 1j]


def _lambdified(R, u: np.ndarray) -> list:
    return sympy.lambdify(sympy.Symbol("u"), list(R), "numpy", cse=True)(u)


CASES = [
    Case("classify", rj.classify, _two_state, (1, 100)),
    Case("closed_form, floats", rj.closed_form, _floating, (2, 3)),
    Case("closed_form, exact", rj.closed_form, _simple, (2, 3)),
    Case("evaluate", rj.evaluate, _formula_and_points, (1, 100_000), baseline=_lambdified),
    Case("to_text", rj.to_text, _formula, (2, 3)),
    Case("to_latex", rj.to_latex, _formula, (2, 3)),
    Case("to_mathematica", rj.to_mathematica, _formula, (2, 3)),
    Case("check_r_matrix", rj.check_r_matrix, _member, (2, 3)),
    Case(
        "catalogue.model",
        lambda jy: catalogue.model("XYZ", jy=jy).R(0.5),
        lambda rng, count: (rng.normal(size=count),),
        (1, 100_000),
    ),
    Case("catalogue.symbolic", catalogue.symbolic, lambda rng, _: (rng.choice(catalogue.CLASSES),)),
]
