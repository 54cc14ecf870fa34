"""From a model to the equation of its factorization surface: exactly, or with PySR."""

lazy from . import plots
lazy from .band import Band, zero_band
lazy from .expressions import evaluate
lazy from .files import load, save
lazy from .paper.pysr_process import PySRError, PySRProcess
lazy from .paper.regression import Settings, regress
lazy from .paper.sampling import Catalogue, sample
lazy from .paper.studies import Tuning, epsilon_study, size_study, tune
lazy from .paper.templates import fit_template, limit
lazy from .pareto import Fit, ParetoFront, Study
lazy from .points import density_weights, subsample
lazy from .results import Branch, Discovery

__all__ = [
    "Band",
    "Branch",
    "Catalogue",
    "Discovery",
    "Fit",
    "ParetoFront",
    "PySRError",
    "PySRProcess",
    "Settings",
    "Study",
    "Tuning",
    "density_weights",
    "epsilon_study",
    "evaluate",
    "fit_template",
    "limit",
    "load",
    "plots",
    "regress",
    "sample",
    "save",
    "size_study",
    "subsample",
    "tune",
    "zero_band",
]


def __dir__() -> list[str]:
    return list(__all__)
