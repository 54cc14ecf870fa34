"""R-matrices of quantum spin chains: solve the Yang-Baxter equation, and search for solutions."""

from ._common.double_mode import enable_double_mode

# This precedes the exports, whose modules create arrays when they are imported.
enable_double_mode()

lazy from . import plots
lazy from .algebra.charges import charges
lazy from .algebra.gauge import Gauge
lazy from .algebra.inputs import as_hamiltonian, from_paulis, spin_operators
lazy from .algebra.tensors import permutation
lazy from .algebra.transfer import transfer_matrix
lazy from .files import load, save
lazy from .search import walkers
lazy from .search.ansatz import Ansatz
lazy from .search.explore import explore
lazy from .search.integrability import integrability
lazy from .search.nearest import nearest_integrable
lazy from .search.scan import scan
lazy from .solver import losses, networks
lazy from .solver.adam import Adam
lazy from .solver.gauss_newton import GaussNewton
lazy from .solver.solution import Solution
lazy from .solver.solve import solve
lazy from .symbolic import catalogue
lazy from .symbolic.checker import check_r_matrix
lazy from .symbolic.classify import classify
lazy from .symbolic.closed_form import closed_form
lazy from .symbolic.evaluation import evaluate
lazy from .symbolic.export import to_latex, to_mathematica, to_text

__all__ = [
    "Adam",
    "Ansatz",
    "Gauge",
    "GaussNewton",
    "Solution",
    "as_hamiltonian",
    "catalogue",
    "charges",
    "check_r_matrix",
    "classify",
    "closed_form",
    "evaluate",
    "explore",
    "from_paulis",
    "integrability",
    "load",
    "losses",
    "nearest_integrable",
    "networks",
    "permutation",
    "plots",
    "save",
    "scan",
    "solve",
    "spin_operators",
    "to_latex",
    "to_mathematica",
    "to_text",
    "transfer_matrix",
    "walkers",
]


def __dir__() -> list[str]:
    return list(__all__)
