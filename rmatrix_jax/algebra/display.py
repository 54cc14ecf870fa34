"""Numbers and matrices as text, readable in any units."""

import math

import numpy as np


def number_text(value: complex, digits: int = 10) -> str:
    if not value.imag:
        return f"{value.real + 0:.{digits}g}"
    real = f"{value.real:.{digits}g}" if value.real else ""
    return f"{real}{value.imag:{'+' if real else ''}.{digits}g}i"


def matrix_text(matrix: np.ndarray) -> str:
    """Aligned columns, rounded to ten digits of the largest entry or to what its type holds."""
    digits = min(10, np.finfo(matrix.dtype).precision - 1)
    decimals = digits - 1 - math.floor(math.log10(np.abs(matrix).max() or 1))
    cells = [
        [number_text(entry) for entry in row] for row in matrix.astype(complex).round(decimals)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rows = [[cell.rjust(width) for cell, width in zip(row, widths, strict=True)] for row in cells]
    return "\n".join("  " + "  ".join(row) for row in rows)
