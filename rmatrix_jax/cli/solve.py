"""`rmatrix solve`."""

from argparse import Namespace
from typing import Any

import numpy as np

import rmatrix_jax as rj

from ..algebra.display import matrix_text, number_text
from ..algebra.tensors import site_dimension
from ..solver.verification import Status
from .check import add_explanation
from .report import Report, parts
from .words import read_hamiltonian, read_number


def run(arguments: Namespace) -> Report:
    H, title = read_hamiltonian(arguments.words)
    u_max = arguments.u_max and read_number("--u-max", arguments.u_max)
    points = np.array([read_number("--at", text) for text in arguments.at or []])
    report = Report(False)
    report.add(f"H: {title}", input=title, d=site_dimension(H))
    if arguments.nearest:
        H = _move_to_nearest(report, H)
    options = {
        name: vars(arguments)[name] for name in ("method", "tolerance", "seed", "checkpoint")
    }
    solution = rj.solve(H, u_max, **options)
    if arguments.save:
        rj.save(arguments.save, solution)

    report.verdict = bool(solution.solved.all())
    for name in ("solved", "error", "u_max", "imag_max"):
        report.fields[name] = getattr(solution, name)
    if H.ndim > 2:
        report.add(str(solution))
        report.add_failures(solution.solved)
        if len(points):
            report.add(u=parts(points), R=parts(solution.R(points)))
    elif solution.solved:
        report.add(solution.message, message=solution.message)
        _add_values(report, solution, points if len(points) else np.array([solution.u_max / 2]))
        _add_class_and_formula(report, H, arguments.formula)
    elif solution.status == Status.FAILS_RESHETIKHIN:
        report.add("Not solved.")
        add_explanation(report, rj.integrability(H))
    else:
        report.add(solution.message, message=solution.message)
    return report


def _move_to_nearest(report: Report, H: np.ndarray) -> np.ndarray:
    near = rj.nearest_integrable(H)
    report.add(
        f"Solving the nearest integrable H instead, at distance {np.max(near.distance):.3g}"
        + (" or less." if H.ndim > 2 else ":\n" + matrix_text(near.hamiltonian)),
        distance=near.distance,
        nearest=parts(near.hamiltonian),
    )
    return near.hamiltonian


def _add_values(report: Report, solution: Any, points: np.ndarray) -> None:
    values = solution.R(points)
    report.add(u=parts(points), R=parts(values))
    for u, matrix in zip(points, values, strict=True):
        report.add("", f"R({number_text(u)}), up to a scalar factor:", matrix_text(matrix))


def _add_class_and_formula(report: Report, H: np.ndarray, style: str) -> None:
    report.fields["class"] = None
    if site_dimension(H) == 2:
        found = rj.classify(H)
        report.add("", str(found))
        report.fields["class"] = found.name and {
            "name": found.name,
            "names": found.names,
            "common_names": found.common_names,
            "parameters": {name: parts(value) for name, value in found.parameters.items()},
        }
    report.add(formula=None)
    if style == "none":
        return
    try:
        R = rj.closed_form(H)
    except ValueError as limit:  # H is solved all the same.
        report.add("", f"No closed form: {limit}")
        return
    if R is None:
        report.add("", "No closed form was found.")
    else:
        text = getattr(rj, f"to_{style}")(R)
        report.add("", text, formula=text)
