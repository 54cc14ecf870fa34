"""The jobs of `benchmarks.accelerator`. They use only calls that release 0.1.0 has too.

As a program, this answers each line "INDEX COUNT" with the seconds that one such call took.
"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import rmatrix_jax as rj
import spinfs
from rmatrix_jax import catalogue
from rmatrix_jax.algebra.gauge import random_basis

from .harness import timed

DISTINCT_MODEL_COUNT = 1600
PAIR_COUNT = 176  # on which `solve` verifies R


@dataclass(frozen=True)
class Job:
    """A public call on a batch.

    Attributes:
        extract_values: from the result of `call`, the numbers that devices must agree on.
        counts: the batch size on a CPU and on an accelerator.
        flops, io_bytes: for one element, the arithmetic of the main products and the size of the
            input and the result. They give the least time that a device could take.
        traced: whether to time it under `jit` and `vmap` too.
    """

    name: str
    call: Callable[[Any], Any]
    extract_values: Callable[[Any], Any]
    draw_inputs: Callable[[int], Any]
    counts: tuple[int, int]
    flops: float
    io_bytes: float
    traced: bool = False


@functools.cache
def draw_complex_models(d: int) -> np.ndarray:
    """Random complex members of every class, or dense models, in a random basis."""
    rng = np.random.default_rng(d)
    if d == 2:
        names = np.resize(catalogue.CLASSES, DISTINCT_MODEL_COUNT).tolist()
        return np.stack([catalogue.random_member(n, rng, condition=5).hamiltonian for n in names])
    sizes = {"SU": {"n": d}, "SO": {"n": d}, "TL": {"n": d}} | (
        {"TB": {}, "ZF": {}} if d == 3 else {}
    )
    models = (
        catalogue.model(name, gauge=rj.Gauge(random_basis(rng, d)), **size)
        for name, size in [*sizes.items()] * 20
    )
    return np.stack([model.hamiltonian for model in models])


def draw_complex(d: int, count: int) -> np.ndarray:
    return np.resize(draw_complex_models(d), (count, d * d, d * d))


def draw_xyz(count: int) -> np.ndarray:
    xx, yy, zz = np.random.default_rng(0).normal(size=(3, count))
    return rj.from_paulis({"XX": xx, "YY": yy, "ZZ": zz})


def draw_detuned(count: int) -> np.ndarray:
    return draw_complex(2, count) + np.diag([0.1, 0, 0, 0])


def draw_xy_chains(count: int) -> dict[str, np.ndarray]:
    h, gamma = np.random.default_rng(0).uniform(size=(2, count))
    return spinfs.models.xy(2 * h, gamma)


def extract_ratios(solution: Any) -> np.ndarray:
    """R at one point with its scalar factor removed; NaN if it is unsolved."""
    R = np.asarray(solution.R(1e-2))
    return R / R[:, :1, :1]


def build_solve_job(
    name: str, d: int, counts: tuple[int, int], *, real: bool = False, u_max: float | None = None
) -> Job:
    orders, degree = (33, 28) if u_max is None else (41, 64)
    series = 2 * orders**2 * d**6
    verification = PAIR_COUNT * (2 * d**7 + 2 * d**8 + 3 * degree * d**4)
    fit = 0 if u_max is None else 3 * (2 * degree + 8) * d**2 * degree**2
    flops = (2 if real else 8) * (series + verification) + 8 * fit
    return Job(
        name,
        lambda H: rj.solve(H, u_max),
        extract_ratios,
        draw_xyz if real else functools.partial(draw_complex, d),
        counts,
        flops,
        16 * d**4 * (degree + 2),
        traced=real,
    )


JOBS = [
    build_solve_job("solve, d = 2, complex", 2, (1600, 100_000)),
    build_solve_job("solve, d = 2, real eight-vertex", 2, (1600, 100_000), real=True),
    build_solve_job("solve, d = 2, complex, u_max=1", 2, (400, 100_000), u_max=1.0),
    build_solve_job("solve, dense d = 3", 3, (100, 1000)),
    build_solve_job("solve, dense d = 4", 4, (12, 100)),
    Job(
        "integrability, d = 2, complex",
        lambda H: rj.integrability(H).residual,
        np.asarray,
        draw_detuned,
        (200_000, 4_000_000),
        flops=8 * (2 * 2**8 + 2 * 2**9),
        io_bytes=16 * 16 + 16,
        traced=True,
    ),
    Job(
        "free-fermion negativity, XY, T = 0",
        spinfs.log_negativity,
        np.asarray,
        draw_xy_chains,
        (4_000_000, 100_000_000),
        flops=300,
        io_bytes=32,
        traced=True,
    ),
]


def serve_timings() -> None:
    draw_inputs = functools.cache(lambda index, count: JOBS[index].draw_inputs(count))
    for line in sys.stdin:
        index, count = map(int, line.split())
        print(timed(functools.partial(JOBS[index].call, draw_inputs(index, count)))[0], flush=True)


if __name__ == "__main__":
    serve_timings()
