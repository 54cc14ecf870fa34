"""The everyday names of special members of the vertex classes."""

from collections.abc import Sequence

import numpy as np

from .frames import skewness
from .matching import Match
from .standard_forms import standard_form
from .vertex_classes import VERTEX_CLASSES

# Most specific first.
COMMON_NAMES = (
    "trivial",
    "XXX",
    "Ising",
    "XX",
    "XXZ",
    "XY",
    "XYZ",
    "XX in a field",
    "transverse-field Ising",
    "XY in a field",
    "free fermions",
    "asymmetric XXZ",
)


def common_names(matches: Sequence[Match], tolerance: float) -> tuple[str, ...]:
    """Every name that one of the matches earns, in the order of `COMMON_NAMES`."""
    earned = [_earned(match, tolerance) for match in matches if match.name in VERTEX_CLASSES]
    names = {name for tests in earned for name, passed in tests.items() if passed}
    # Seen along another axis, these chains look anisotropic.
    if names & {"Ising", "XXZ"}:
        names -= {"XY", "XYZ"}
    return tuple(name for name in COMMON_NAMES if name in names)


def _earned(match: Match, tolerance: float) -> dict[str, bool]:
    h = standard_form(match.name, dict(match.parameters))
    (a1, b1, b2, a2), (d1, c1, c2, d2) = h.diagonal(), h[:, ::-1].diagonal()
    terms = np.array([a1 - a2, b1 - b2, (a1 + a2 - b1 - b2) / 2, c1, c2, d1, d2])
    field, gradient, delta, c1, c2, d1, d2 = terms / (np.abs(terms).max() or 1)
    amplification = max(skewness(match.gauge.basis) ** 4 / 100, 1)

    def zero(*values: complex) -> bool:
        return max(map(abs, values)) <= tolerance

    def present(*values: complex) -> bool:
        return min(map(abs, values)) > tolerance * amplification

    hops, pairs = present(c1, c2), present(d1, d2)
    conserves = zero(d1, d2)
    symmetric = zero(gradient, c1 - c2)
    exchange_only = symmetric and zero(field)
    return {
        "trivial": exchange_only and zero(delta, c1, d1, d2),
        "XXX": exchange_only and conserves and hops and zero(delta - c1),
        "Ising": exchange_only and conserves and zero(c1) and present(delta),
        "XX": exchange_only and conserves and hops and zero(delta),
        "XXZ": exchange_only and conserves and hops,
        "XY": exchange_only and pairs and zero(delta),
        "XYZ": exchange_only and pairs,
        "XX in a field": symmetric and conserves and hops and present(field),
        "transverse-field Ising": pairs and hops and present(field) and zero(c1 * c2 - d1 * d2),
        "XY in a field": symmetric and pairs and present(field),
        "free fermions": zero(delta) and any(map(present, (c1, c2, d1, d2))),
        "asymmetric XXZ": conserves
        and hops
        and zero(field)
        and (present(gradient) or present(c1 - c2)),
    }
