"""Pauli matrices and strings of them."""

import functools

import numpy as np

PAULIS: dict[str, np.ndarray] = {
    "I": np.array([[1, 0], [0, 1]], complex),
    "X": np.array([[0, 1], [1, 0]], complex),
    "Y": np.array([[0, -1j], [1j, 0]], complex),
    "Z": np.array([[1, 0], [0, -1]], complex),
}


def check_pauli_string(string: object) -> str:
    """Return the string, or raise an error that names what is wrong with it."""
    if not isinstance(string, str) or not string:
        raise ValueError(f"A term is named by a Pauli string such as 'Z' or 'XY', not {string!r}.")
    for letter in string:
        if letter not in PAULIS:
            raise ValueError(
                f"Unknown Pauli letter {letter!r} in {string!r}: use the capitals I, X, Y and Z."
            )
    return string


def pauli_matrix(string: str) -> np.ndarray:
    """The Kronecker product of the string's letters, first letter outermost."""
    return functools.reduce(np.kron, [PAULIS[letter] for letter in check_pauli_string(string)])
