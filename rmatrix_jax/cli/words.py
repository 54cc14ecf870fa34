"""A Hamiltonian or an ansatz from the words of a command line."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..algebra.display import number_text
from ..algebra.inputs import as_hamiltonian, from_paulis
from ..matrix_text import parse_number, read_matrix
from ..search.ansatz import NAMED
from ..symbolic import catalogue

_PAULI_STRING = re.compile("[IXYZ]+")


def read_hamiltonian(words: list[str]) -> tuple[np.ndarray, str]:
    """H, and what to call it."""
    first, *rest = words
    if name := _known_name(first, catalogue.NAMES):
        values = {key: read_number(key, text) for key, text in _assignments(rest).items()}
        allowed = catalogue.defaults(name)
        if unknown := [key for key in values if key not in allowed]:
            takes = ", ".join(allowed) or "none"
            raise ValueError(f"{name} has no parameter {unknown[0]!r}. It takes {takes}.")
        model = catalogue.model(name, **values)
        return model.hamiltonian, f"{name}{' with ' * bool(allowed)}{_listed(model.parameters)}"
    if "=" in first and not Path(first).exists():
        terms = {key: read_number(key, text) for key, text in _assignments(words).items()}
        return from_paulis(terms), _listed(terms)
    matrix = _read_file(first, catalogue.NAMES)
    if rest:
        raise ValueError(f"{first} is a file, so it takes no parameters: leave out {rest[0]!r}.")
    try:
        return as_hamiltonian(matrix), first
    except ValueError as error:
        raise ValueError(f"{first}: {error}") from None


def read_ansatz(words: list[str]) -> Any:
    """Whatever `explore` takes as an ansatz."""
    if len(words) == 1 and not _PAULI_STRING.fullmatch(words[0]) and "=" not in words[0]:
        return _known_name(words[0], NAMED) or _read_file(words[0], NAMED)
    named = (f"{word}={word}" if _PAULI_STRING.fullmatch(word) else word for word in words)
    return {
        name: text if _PAULI_STRING.fullmatch(text) else read_matrix(text)
        for name, text in _assignments(named).items()
    }


def read_number(name: str, text: str) -> Any:
    """A float, unless the number is complex."""
    try:
        value = parse_number(text)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return value if value.imag else value.real


def _known_name(word: str, names: Iterable[str]) -> str | None:
    name = {name.lower(): name for name in names}.get(word.lower())
    if name and Path(word).is_file():
        raise ValueError(
            f"{word!r} is both a built-in name and a file here. Write ./{word} for the file, or "
            "rename it."
        )
    return name


def _read_file(word: str, names: Iterable[str]) -> np.ndarray:
    if not Path(word).exists():
        raise ValueError(f"{word!r} is neither a file nor one of the names {', '.join(names)}.")
    return read_matrix(word)


def _assignments(words: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for word in words:
        name, _, text = word.partition("=")
        if not name or not text:
            raise ValueError(f"{word!r} should be name=value, with no spaces around the sign.")
        if name in found:
            raise ValueError(f"{name} is given twice.")
        found[name] = text
    return found


def _listed(values: Any) -> str:
    return ", ".join(f"{name} = {number_text(value)}" for name, value in values.items())
