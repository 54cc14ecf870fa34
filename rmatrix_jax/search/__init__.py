"""Test Hamiltonians for integrability, find integrable ones, and sort them into families."""

lazy from . import walkers

__all__ = ["walkers"]
