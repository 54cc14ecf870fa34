"""`rmatrix check`."""

from argparse import Namespace

from ..files import save
from ..search.integrability import Integrability, integrability
from .report import Report, parts
from .words import read_hamiltonian


def run(arguments: Namespace) -> Report:
    H, title = read_hamiltonian(arguments.words)
    result = integrability(H, tolerance=arguments.tolerance, checkpoint=arguments.checkpoint)
    if arguments.save:
        save(arguments.save, result)
    report = Report(bool(result.passes.all()))
    report.add(f"H: {title}", input=title)
    report.add(passes=result.passes, residual=result.residual, tolerance=result.tolerance)
    if H.ndim > 2:
        report.add(f"{result.passes.sum()} of {result.passes.size} pass Reshetikhin's test.")
        report.add_failures(result.passes)
    else:
        add_explanation(report, result)
    return report


def add_explanation(report: Report, result: Integrability) -> None:
    found = result.explain()
    nearest = None if found.nearest is None else found.nearest.hamiltonian
    text = str(found).replace("nearest_integrable(H).hamiltonian", "`rmatrix solve --nearest`")
    offered = {name: parts(getattr(found, name)) for name in ("density", "field", "imbalance")}
    report.add(text, message=text, distance=found.distance, nearest=parts(nearest), **offered)
