"""Matrices and numbers as people save or type them."""

from .number import parse_number
from .table import parse_matrix, read_matrix

__all__ = ["parse_matrix", "parse_number", "read_matrix"]
