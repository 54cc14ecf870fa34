"""A matrix from a file, as people save or type it. Nothing in the file is ever run."""

import csv
import functools
import json
import math
import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from .._common.store import PathLike
from .lines import Line, matrix_lines
from .number import UnusableNumberError, parse_number

MAX_TEXT_BYTES = 10_000_000
_DELIMITERS = (";", "\t", "|", ",", " ")
_DECIMAL_COMMA = re.compile(r"\d,\d")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_matrix(path: PathLike) -> np.ndarray:
    """The array in a `.npy` file, or the square matrix in a text file; see `parse_matrix`."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".npy":
                return _read_npy(file)
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise ValueError("A text file may hold 10 MB at most. Save H with numpy.save.")
        text = data.decode(json.detect_encoding(data), errors="replace")
        if "\0" in text:
            raise ValueError("This is not text. Save the matrix as CSV, or as a .npy file.")
        return parse_matrix(text)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_npy(file: BinaryIO) -> np.ndarray:
    try:
        array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, MemoryError) as error:
        raise ValueError(f"This is not a whole .npy file of numbers ({error}).") from None
    if array.dtype.kind not in "biufc":
        raise ValueError(f"The array must hold numbers, not {array.dtype}.")
    return array


def parse_matrix(text: str) -> np.ndarray:
    """A square matrix from a table or a nested list. It is real unless an entry is complex.

    >>> parse_matrix("My matrix\\n1;0,5\\n;\\n1/4;-1").tolist()
    [[1.0, 0.5], [0.25, -1.0]]
    >>> parse_matrix("{{0, -I}, {I, 0}}").imag.tolist()
    [[0.0, -1.0], [1.0, 0.0]]
    """
    lines, has_titles = matrix_lines(text)
    rows = max((_split(lines, delimiter) for delimiter in _DELIMITERS), key=_merit)
    skipped: list[_Row] = []
    if has_titles:
        rows, skipped = _without_titles(rows)
        rows = _without_labels(_without_margin(rows))
    if not rows:
        raise ValueError("There is no matrix here: no line holds a row of numbers.")
    _check_commas(rows)
    values = [[_entry(row, column) for column in range(len(row.cells))] for row in rows]
    _check_square(rows, skipped)
    matrix = np.array(values) + 0
    return matrix if matrix.imag.any() else matrix.real.copy()


def _split(lines: list[Line], delimiter: str) -> list[_Row]:
    rows = []
    for line in lines:
        if delimiter == " ":
            cells = _split_at_spaces(line.text)
        else:
            cells = next(csv.reader([line.text.rstrip("; ")], delimiter=delimiter), [])
        cells = [cell.strip().strip("'\"") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(_Row(line.number, cells))
    return rows


def _split_at_spaces(text: str) -> list[str]:
    text = re.sub(r"\s+([-+−])\s+", r"\1", text.rstrip(",; \t"))
    text = re.sub(r"(?<!\s)\s*([*/])\s*", r"\1", text)
    cells = re.findall(r"(?:\([^()]*\)|\S)+", text)
    # NumPy prints complex arrays with a gap after short real parts: "1. +0.j  0.5-0.5j".
    joined = re.findall(r"[-+]?[\d.]+(?:e[-+]\d+)? *[-+][\d.]+(?:e[-+]\d+)?j", text)
    return joined if "".join(joined).replace(" ", "") == "".join(cells) else cells


@functools.lru_cache(maxsize=1024)
def _number(cell: str) -> complex:
    return parse_number(cell if "." in cell else re.sub(r"(?<=\d),(?=\d)", ".", cell))


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError as error:
        return isinstance(error, UnusableNumberError)
    return True


def _count_numbers(row: _Row) -> int:
    return sum(map(_is_number, row.cells)) if len(row.cells) > 1 else 0


def _merit(rows: list[_Row]) -> tuple[int, int]:
    """How well a delimiter fits: the rows that hold only numbers or, failing that, the numbers."""
    counts = [(_count_numbers(row), sum(map(bool, row.cells))) for row in rows]
    whole = sum(numbers == cells for numbers, cells in counts)
    return whole, 0 if whole else sum(numbers for numbers, _ in counts)


def _without_titles(rows: list[_Row]) -> tuple[list[_Row], list[_Row]]:
    """The rows from the first to the last that is mostly numbers, and the others."""
    numeric = [
        n for n, row in enumerate(rows) if 2 * _count_numbers(row) > sum(map(bool, row.cells))
    ]
    start, stop = (numeric[0], numeric[-1] + 1) if numeric else (0, 0)
    return rows[start:stop], rows[:start] + rows[stop:]


def _without_margin(rows: list[_Row]) -> list[_Row]:
    margin = min((next(n for n, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [_Row(row.line, row.cells[margin:]) for row in rows]


def _without_labels(rows: list[_Row]) -> list[_Row]:
    """Drop the header and the index that a data frame or a spreadsheet adds to d² rows."""

    def is_labels(cells: list[str]) -> bool:
        counted = [list(map(str, range(first, first + len(cells)))) for first in (0, 1)]
        d = math.isqrt(len(cells))
        states = [f"{i}{j}" for i in range(d) for j in range(d)]
        named = all(cell and not _is_number(cell) for cell in cells)
        return d > 1 and d * d == len(cells) and (named or cells in [*counted, states])

    size = len(rows) - 1
    if rows and is_labels(header := rows[0].cells[-size:]) and len(header) == size:
        rows = rows[1:]
    wide = all(len(row.cells) == len(rows) + 1 for row in rows)
    if wide and is_labels([row.cells[0] for row in rows]):
        return [_Row(row.line, row.cells[1:]) for row in rows]
    return rows


def _check_commas(rows: list[_Row]) -> None:
    """A comma is a decimal mark only if the file as a whole shows that."""
    cells = [(row.line, cell) for row in rows for cell in row.cells if _is_number(cell)]
    commas = [(line, cell) for line, cell in cells if _DECIMAL_COMMA.search(cell)]
    points = [(line, cell) for line, cell in cells if "." in cell]
    if commas and points:
        raise ValueError(
            "Line {}: {!r} has a comma, but {!r} on line {} has a point. Use one decimal mark, "
            "and no thousands separators.".format(*commas[0], *points[0][::-1])
        )
    if commas and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise ValueError(
            "Line {}: the comma in {!r} may mark decimals or thousands. Write a decimal point, "
            "or leave out the separator.".format(*commas[0])
        )


def _entry(row: _Row, column: int) -> complex:
    place = f"Line {row.line}, entry {column + 1}"
    if not row.cells[column]:
        raise ValueError(f"{place} is empty. Write 0 for a zero.")
    try:
        return _number(row.cells[column])
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _check_square(rows: list[_Row], skipped: list[_Row]) -> None:
    widths = [len(row.cells) for row in rows]
    usual = max(widths, key=lambda width: (widths.count(width), width == len(rows)))
    for row, width in zip(rows, widths, strict=True):
        if width != usual:
            raise ValueError(
                f"Line {row.line} has {width} entries, but line {rows[widths.index(usual)].line} "
                f"has {usual}. Give every entry, zeros too, and start any other line with #."
            )
    if usual == len(rows):
        return
    for row in skipped:
        if len(rows) < usual == len(row.cells):  # It was a broken row, and not a title.
            for column in range(usual):
                _entry(row, column)
    raise ValueError(
        f"Lines {rows[0].line} to {rows[-1].line} hold {len(rows)} rows of {usual} entries. "
        "The file must hold one square matrix."
    )
