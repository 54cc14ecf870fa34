"""Exact diagonalisation of any chain, sector by sector, with the terms built once for a sweep."""

from spinfs.backends.exact.sweep import MAX_SITES, MAX_THERMAL_SITES, solve

__all__ = ["MAX_SITES", "MAX_THERMAL_SITES", "solve"]
