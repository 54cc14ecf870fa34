"""`rmatrix explore`."""

from argparse import Namespace
from typing import Any

from ..files import save
from ..search.explore import explore
from ..search.family import Family
from .report import Report, parts
from .words import read_ansatz


def run(arguments: Namespace) -> Report:
    options = {
        name: vars(arguments)[name] for name in ("hermitian", "starts", "seed", "checkpoint")
    }
    found = explore(read_ansatz(arguments.words), **options)
    if arguments.save:
        save(arguments.save, found)
    report = Report(bool(found.families))
    report.add(
        str(found),
        couplings=found.ansatz.names,
        families=[_fields(family) for family in found.families],
        unconfirmed=[_fields(family) for family in found.unconfirmed],
        unplaced=len(found.unplaced),
        starts=found.starts,
        seed=found.seed,
    )
    return report


def _fields(family: Family) -> dict[str, Any]:
    names = ("name", "dimension", "relations_found", "exact", "orbit", "hits", "error")
    return {name: getattr(family, name) for name in names} | {
        "relations": list(map(str, family.relations)),
        "example": parts(family.hamiltonians[0]),
    }
