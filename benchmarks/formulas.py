"""How often and how fast `classify` and `closed_form` succeed, against T, the paper's recipe."""

import numpy as np
import sympy

import rmatrix_jax as rj
from rmatrix_jax import catalogue

from .harness import new_process, paper_seconds, print_table, timed

CLASSIFIED, FORMULAS = 300, 10
LARGER = ("SU", "SO", "TB", "TL", "ZF")


def classification(T: float, rng: np.random.Generator) -> None:
    rows = []
    for name in catalogue.CLASSES:
        members = [catalogue.random_member(name, rng, condition=5) for _ in range(CLASSIFIED)]
        runs = [timed(lambda H=member.hamiltonian: rj.classify(H)) for member in members]
        names = [found.name for _, found in runs]
        errors = [
            np.abs(match.hamiltonian - member.hamiltonian).max()
            for member, (_, found) in zip(members, runs, strict=True)
            for match in found.matches
        ]
        right, wrong = names.count(name), len(names) - names.count(name) - names.count(None)
        seconds = [run[0] for run in runs]
        rows.append([name, f"{right}/{CLASSIFIED}", wrong, max(errors), *_times(seconds, T / 100)])
    header = ["classify", "right (99%)", "wrong (0)", "error in H (1e-9)"]
    print_table([*header, "median s", "worst s", "target s"], rows)


def formulas(T: float, rng: np.random.Generator) -> None:
    rows = []
    for label, names, target in [("d=2", catalogue.CLASSES, T / 10), ("d=3", LARGER, T)]:
        floating = [catalogue.random_member(x, rng, condition=5) for x in names * FORMULAS]
        simple = [catalogue.model(x, gauge=_integer_gauge(x, rng)) for x in names * 2]
        for kind, members in [("random gauge", floating), ("integer basis", simple)]:
            runs = [timed(lambda H=member.hamiltonian: rj.closed_form(H)) for member in members]
            found = [R for _, R in runs if R is not None]
            exact = sum(not R.has(sympy.Float) for R in found)
            error = max(rj.check_r_matrix(R).yang_baxter_error for R in found)
            times = _times([run[0] for run in runs], target)
            rows.append([f"{label}, {kind}", f"{len(found)}/{len(runs)}", exact, error, *times])
    header = ["closed_form", "found", "exact", "Yang-Baxter error (1e-10)"]
    print_table([*header, "median s", "worst s", "target s"], rows)


def _integer_gauge(name: str, rng: np.random.Generator) -> rj.Gauge:
    d = 3 if name in LARGER else 2
    upper, lower = np.eye(d) + np.triu(rng.integers(-1, 2, (2, d, d)), 1)
    return rj.Gauge(upper @ lower.T)


def _times(seconds: list[float], target: float) -> list[float]:
    return [float(np.median(seconds)), max(seconds), target]


def first_calls() -> None:
    setup = "import rmatrix_jax as rj; H = rj.catalogue.model('{}').hamiltonian; rj.{}(H)"
    calls = [("XYZ", "classify"), ("XYZ", "closed_form"), ("ZF", "closed_form")]
    rows = [[f"{call}, {name}", new_process(setup.format(name, call))[0]] for name, call in calls]
    print_table(["new process, with imports", "s"], rows)


if __name__ == "__main__":
    T, rng = paper_seconds(), np.random.default_rng()
    for warm_up in ("XYZ", "ZF"):
        rj.closed_form(catalogue.model(warm_up).hamiltonian)
    classification(T, rng)
    formulas(T, rng)
    first_calls()
