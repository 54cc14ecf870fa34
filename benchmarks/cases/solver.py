"""`solve`, what its result offers, the charges and the walkers."""

import functools
import tempfile
from pathlib import Path

import numpy as np

import rmatrix_jax as rj

from ..harness import Case
from ..solver import dense, members, stacked

SHORT = rj.Adam("8-vertex", epochs=2)


def _two_states(rng: np.random.Generator, size: int) -> tuple:
    return (stacked(members(rng, size)),)


def _larger(d: int, rng: np.random.Generator, size: int) -> tuple:
    return (stacked([dense(rng, "TL", d) for _ in range(size)]),)


def _xyz(rng: np.random.Generator, size: int) -> tuple:
    return (rj.from_paulis({name: rng.uniform(-1, 1, size) for name in ("XX", "YY", "ZZ")}),)


def _solution_and_points(rng: np.random.Generator, size: int) -> tuple:
    return rj.solve(_xyz(rng, 1)[0][0]), rng.uniform(-0.3, 0.3, size)


def _save_and_load(solution: rj.Solution) -> rj.Solution:
    with tempfile.TemporaryDirectory() as folder:
        rj.save(Path(folder) / "solution.npz", solution)
        return rj.load(Path(folder) / "solution.npz")


def _error(H: np.ndarray, **options: object) -> np.ndarray:
    return rj.solve(H, **options).error  # type: ignore[arg-type]


CASES = [
    Case("solve, d = 2", _error, _two_states, (1, 300), traceable=True),
    Case("solve, u_max = 1", functools.partial(_error, u_max=1.0), _xyz, (1, 100)),
    Case("solve, cold", functools.partial(_error, start="cold"), _two_states, (1, 8)),
    Case("solve, d = 3", _error, functools.partial(_larger, 3), (1, 30)),
    Case("solve, d = 4", _error, functools.partial(_larger, 4), (1, 6)),
    Case("solve, two epochs of Adam", functools.partial(_error, method=SHORT), _xyz, (1, 4)),
    Case("Solution.R", rj.Solution.R, _solution_and_points, (1, 100_000)),
    Case("Solution.gate", rj.Solution.gate, _solution_and_points, (1, 100_000)),
    Case("save and load", _save_and_load, lambda *a: (rj.solve(*_xyz(*a)),), (1, 300)),
    Case(
        "from_paulis",
        lambda a, b: rj.from_paulis({"XX": a, "Z": b}),
        lambda rng, size: tuple(rng.normal(size=(2, size))),
        (1, 1_000_000),
        traceable=True,
    ),
    Case(
        "transfer_matrix, by sites",
        rj.transfer_matrix,
        lambda rng, sites: (*_solution_and_points(rng, 1), sites),
        (4, 10),
    ),
    Case("charges of H, by sites", rj.charges, lambda rng, n: (_xyz(rng, 1)[0][0], n), (4, 10)),
    Case(
        "charges of R, by sites",
        rj.charges,
        lambda rng, sites: (_solution_and_points(rng, 1)[0], sites),
        (4, 9),
    ),
    Case(
        "walkers.attract",
        lambda count, seed: rj.walkers.attract("6-vertex", walkers=count, seed=seed),
        lambda rng, size: (size, int(rng.integers(2**31))),
        (2,),
    ),
    Case(
        "walkers.cluster",
        rj.walkers.cluster,
        lambda rng, size: (stacked([rj.catalogue.random_member("6v2", rng) for _ in range(size)]),),
        (20, 300),
    ),
]
