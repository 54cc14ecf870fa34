"""Print the tables of docs/atlas.md: `python -m benchmarks.atlas [FOLDER]`.

With a folder, the explorations are also saved there, for `rmatrix_jax.load`.
"""

import argparse
import collections
from pathlib import Path

import numpy as np
import sympy

import rmatrix_jax as rj
from rmatrix_jax.search.ansatz import as_ansatz
from rmatrix_jax.search.exploration import Exploration
from rmatrix_jax.search.family import Family

from .harness import print_table

STARTS = {"15-vertex": 16_384, "19-vertex": 65_536, "su2xsu2": 16_384}
# Longer lists of relations are only counted.
MAX_CHARACTERS = 130


def landmarks(name: str) -> dict[str, np.ndarray]:
    """Known chains in an ansatz, to be located among the families once those are found."""
    if name == "su2xsu2":
        chain = as_ansatz(name).hamiltonian
        return {
            "SU(4)": rj.permutation(4),
            "free Hubbard": chain([0, 0, 1, 0, 0, 1, 0, 1j, 0, -1j]),
        }
    biquadratic = as_ansatz("spin-1").hamiltonian([0, 1])
    return {
        "SU(3)": rj.permutation(3),
        "Zamolodchikov-Fateev": rj.catalogue.model("ZF").hamiltonian,
        "biquadratic": biquadratic,
    }


def relations(family: Family, with_zeros: bool) -> str:
    """The relations in full if they are short, or else their numbers and their irrationals."""
    shown = [each for each in family.relations if with_zeros or not each.is_Symbol]
    text = ", ".join(f"`{each}`" for each in shown) or "none"
    if not family.relations_found or not family.exact:
        return "not all found"
    if len(text) <= MAX_CHARACTERS:
        return text
    degrees = collections.Counter(sympy.total_degree(each) for each in shown)
    counts = ", ".join(f"{count} of degree {degree}" for degree, count in degrees.items())
    irrational = {
        str(part)
        for each in family.relations
        for part in each.atoms(sympy.Pow, type(sympy.I))
        if part.is_number
    }
    return counts + (f", with {' and '.join(sorted(irrational))}" if irrational else "")


def pattern(family: Family) -> str:
    """The entries off the diagonal that do not vanish."""
    support = family.hamiltonians.any(axis=0)
    np.fill_diagonal(support, False)
    return " ".join(f"{row}{column}" for row, column in np.argwhere(support)) or "none"


def print_orbits(name: str, found: Exploration) -> None:
    known = {label: found.holding(H) for label, H in landmarks(name).items()}
    by_entries = found.ansatz.d == 3
    rows = []
    for orbit in found.orbits:
        first = orbit[0]
        labels = [label for label, held in known.items() if set(held) & set(orbit)]
        row = [first.orbit, first.dimension, len(orbit), sum(each.hits for each in orbit)]
        rows.append(
            [
                *row,
                *[pattern(first)] * by_entries,
                relations(first, not by_entries),
                ", ".join(labels),
            ]
        )
    header = ["Orbit", "Dimension", "Families", "Hits", *["Entries"] * by_entries]
    print(f"\n## {name}")
    print_table([*header, "Relations", "Holds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    summary = []
    for name, starts in STARTS.items():
        found = rj.explore(name, starts=starts)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            rj.save(folder / f"{name}.npz", found)
        print_orbits(name, found)
        families = found.families
        summary.append(
            (
                *(name, found.starts, found.last_discovery, len(families), len(found.orbits)),
                sum(each.exact and each.relations_found for each in families),
                len(found.unconfirmed) + len(found.unplaced),
                max(each.error for each in families),
            )
        )
    header = ["Ansatz", "Starts", "Last new family by", "Families", "Orbits"]
    print_table([*header, "With exact relations", "Left over", "Worst `solve` error"], summary)


if __name__ == "__main__":
    main()
