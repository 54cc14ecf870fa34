"""The paper's recipe: its time T, Table 1, figures 7 to 9, and the sine network of B.3."""

import dataclasses
from typing import Any

import numpy as np

import rmatrix_jax as rj
from rmatrix_jax import catalogue

from .harness import print_table, timed

EXAMPLES = catalogue.examples()
B4 = EXAMPLES["equation B.4: 6v1"]
RECIPE = rj.Adam("6-vertex")
SINE = rj.Adam("xxz", (1,), "sin", rj.losses.Weights(hermiticity=1.0), normalised=True)
PAPER_TABLE = {"sigmoid": 2.5e-3, "tanh": 1.9e-4, "swish": 6.5e-5, "elu": 2.8e-4, "relu": 5.5e-4}


def measure() -> float:
    """T, without compilation."""
    rj.solve(B4.hamiltonian, 1.0, method=RECIPE, seed=1)
    return timed(lambda: rj.solve(B4.hamiltonian, 1.0, method=RECIPE))[0]


def mismatch(R: np.ndarray, exact: np.ndarray) -> float:
    """The largest relative distance of R from a multiple of the closed form, over all u."""
    overlap = (exact.conj() * R).sum((-2, -1), keepdims=True)
    closest = exact * overlap / (abs(exact) ** 2).sum((-2, -1), keepdims=True)
    return float(
        (np.linalg.norm(R - closest, axis=(-2, -1)) / np.linalg.norm(R, axis=(-2, -1))).max()
    )


def deformations() -> dict[str, tuple[np.ndarray, Any]]:
    """Each model of figures 7 to 9 stacked with its non-integrable deformation, and R's pattern."""
    six, four = (
        np.stack([EXAMPLES[k].hamiltonian] * 2) for k in ("figure 8: 6v1", "figure 9: class4")
    )
    six[1, 0, 0], six[1, 3, 3] = -1.3, 1.3
    four[1, 1, 3] = -0.9
    triangular = np.triu(np.ones((4, 4), bool)) | (rj.permutation(2) > 0)
    return {"6v1": (six, "6-vertex"), "class 4": (four, triangular)}


def _summary(solution: rj.Solution) -> tuple:
    last = (float(solution.history[k][solution.steps - 1]) for k in ("yang_baxter", "hamiltonian"))
    return int(solution.steps), *last, float(solution.error), bool(solution.solved)


def main() -> None:
    columns = ("epochs", "Yang-Baxter loss", "H loss", "error", "solved")
    runs = (
        (
            name,
            paper,
            rj.solve(B4.hamiltonian, 1.0, method=dataclasses.replace(RECIPE, activation=name)),
        )
        for name, paper in PAPER_TABLE.items()
    )
    print_table(("activation", "paper's loss", *columns), ((*r[:2], *_summary(r[2])) for r in runs))

    cold = rj.solve(np.stack([B4.hamiltonian] * 3), 1.0, method=RECIPE, start="cold")
    print_table(
        ("He's initialisation alone", *columns), ((i, *_summary(s)) for i, s in enumerate(cold))
    )

    rows = []
    for name, (pair, pattern) in deformations().items():
        solutions = rj.solve(pair, 1.0, method=rj.Adam(pattern))
        rows += [(name, *_summary(solutions[0])), (f"{name}, deformed", *_summary(solutions[1]))]
    print_table(("figures 7 to 9", *columns), rows)

    # Of all scalar factors, only the one without an exponential makes each entry a sine.
    eta, u = np.pi / 3, np.linspace(-10, 10, 401)
    xxz = catalogue.model(
        "XXZ", gauge=rj.Gauge(scale=1, shift=np.cos(2 * eta)), delta=np.cos(2 * eta)
    )
    solutions = rj.solve(np.stack([xxz.hamiltonian] * 4), 1.0, method=SINE)
    rows = [(i, *_summary(s), mismatch(s.raw(u), xxz.R(u))) for i, s in enumerate(solutions)]
    print_table(("one sine neuron", *columns, "mismatch out to u = ±10"), rows)


if __name__ == "__main__":
    main()
