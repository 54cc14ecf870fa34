"""Pair entanglement and ground-state factorization of spin-1/2 chains."""

from rmatrix_jax._common.double_mode import enable_double_mode

# This precedes the exports, whose modules create arrays when they are imported.
enable_double_mode()

lazy from . import models, pair, plots, surfaces
lazy from .factorized import Factorization, factorization, is_factorized, product_state
lazy from .observables import (
    block_entropy,
    correlators,
    energy,
    ground_energy,
    ground_state,
    log_negativity,
    magnetisation,
    negativity,
    pair_density,
)
lazy from .product import Product
lazy from .summed import summed_log_negativity
lazy from .surfaces.discovery import discover

__all__ = [
    "Factorization",
    "Product",
    "block_entropy",
    "correlators",
    "discover",
    "energy",
    "factorization",
    "ground_energy",
    "ground_state",
    "is_factorized",
    "log_negativity",
    "magnetisation",
    "models",
    "negativity",
    "pair",
    "pair_density",
    "plots",
    "product_state",
    "summed_log_negativity",
    "surfaces",
]


def __dir__() -> list[str]:
    return list(__all__)
