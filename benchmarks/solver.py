"""`solve` beside the paper's recipe: speed, accuracy, and memory for 100,000 Hamiltonians."""

import itertools

import numpy as np

import rmatrix_jax as rj
from rmatrix_jax import catalogue
from rmatrix_jax.algebra.gauge import random_basis

from .harness import median_seconds, new_process, paper_seconds, print_table
from .paper_recipe import mismatch

GRID = np.linspace(-1, 1, 101)
SWEEP = """
import time, numpy as np, jax, rmatrix_jax as rj
from benchmarks.harness import peak_gigabytes
couplings = np.random.default_rng(0).normal(size=(3, {count}))
H = rj.from_paulis(dict(zip(("XX", "YY", "ZZ"), couplings)))
rj.solve(H[:100])
start = time.perf_counter()
found = rj.solve(H)
seconds = time.perf_counter() - start
size = sum(leaf.nbytes for leaf in jax.tree.leaves(found)) / 1e9
print(found.solved.mean(), seconds, size, peak_gigabytes() - size)
"""
LARGE_SITE = """
import rmatrix_jax as rj
from benchmarks.harness import peak_gigabytes
assert rj.solve(rj.catalogue.random_member("SO", condition=5).hamiltonian).solved
assert rj.solve(rj.catalogue.model("SO", n=4).hamiltonian, 1.0).solved
print(peak_gigabytes())
"""


def members(rng: np.random.Generator, count: int, names: tuple = catalogue.CLASSES) -> list:
    chosen = itertools.islice(itertools.cycle(names), count)
    return [catalogue.random_member(name, rng, condition=5) for name in chosen]


def stacked(models: list) -> np.ndarray:
    return np.stack([model.hamiltonian for model in models])


def dense(rng: np.random.Generator, name: str, d: int) -> catalogue.Model:
    size = {"n": d} if "n" in catalogue.defaults(name) else {}
    return catalogue.model(name, gauge=rj.Gauge(random_basis(rng, d)), **size)


def speed(rng: np.random.Generator) -> None:
    T, H = paper_seconds(), stacked(members(rng, 1000))
    rows = []
    for note, u_max in (("", None), (", u_max = 1", 1.0)):

        def seconds(H: np.ndarray, repeats: int, u_max: float | None = u_max) -> float:
            return median_seconds(lambda: rj.solve(H, u_max), repeats)

        rows += [
            (f"one d = 2{note}", seconds(H[5], 21), 500),
            (f"each of 1,000 d = 2{note}", seconds(H, 1) / len(H), 2500),
            (f"one dense d = 3{note}", seconds(dense(rng, "ZF", 3).hamiltonian, 5), 50),
            (f"one dense d = 4{note}", seconds(dense(rng, "SO", 4).hamiltonian, 3), 5),
        ]
    first = "import rmatrix_jax as rj; assert rj.solve({'XX': 1, 'YY': 0.6, 'ZZ': 0.3}).solved"
    rows.append(
        (
            "new process: import, compile, solve",
            np.median([new_process(first)[0] for _ in range(3)]),
            5,
        )
    )
    print(f"T = {T:.1f} s. Peak memory for d = 4: {float(new_process(LARGE_SITE)[1]):.2f} GB.")
    print_table(
        ("work", "seconds", "T over that", "target"),
        ((name, seconds, f"{T / seconds:,.0f}", target) for name, seconds, target in rows),
    )


def accuracy(rng: np.random.Generator) -> None:
    def row(name: str, models: list, *arguments: float, **options: str) -> tuple:
        found = rj.solve(stacked(models), *arguments, **options)
        gaps = [
            mismatch(solution.R(GRID * solution.u_max), model.R(GRID * solution.u_max))
            for solution, model in zip(found, models, strict=True)
            if solution.solved
        ]
        worst = float(found.error[found.solved].max())
        fewest = min(np.mean(found.solved[[m.name == k.name for m in models]]) for k in models)
        return name, f"{len(gaps)} of {len(models)}", f"{fewest:.1%}", worst, max(gaps)

    examples = list(catalogue.examples().values())
    rows = [
        row("the paper's examples, u_max = 1", examples, 1.0),
        row("random members in a random gauge", members(rng, 3200)),
        row("the same, u_max = 1", members(rng, 3200), 1.0),
        row("the same, from a cold start", members(rng, 160), start="cold"),
        row("the paper's examples, u_max = 1, cold", examples, 1.0, start="cold"),
        row("dense d = 3", [dense(rng, k, 3) for k in ("SU", "SO", "TB", "ZF", "TL") * 20]),
        row("dense d = 4", [dense(rng, k, 4) for k in ("SU", "SO", "TL") * 10]),
    ]
    print_table(("cases", "solved", "in the worst class", "worst error", "from closed form"), rows)


def scale() -> None:
    rows = []
    for count in (10_000, 100_000):
        solved, seconds, size, rest = map(float, new_process(SWEEP.format(count=count))[1].split())
        rows.append((count, f"{solved:.1%}", seconds, size, rest))
    print_table(("Hamiltonians", "solved", "seconds", "result, GB", "other memory, GB"), rows)


if __name__ == "__main__":
    speed(np.random.default_rng())
    accuracy(np.random.default_rng())
    scale()
