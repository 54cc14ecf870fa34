"""The `rmatrix` command, in a new process each time, and the reading of its files."""

import functools
import tempfile
from pathlib import Path

import numpy as np

from rmatrix_jax import catalogue
from rmatrix_jax.matrix_text import read_matrix

from ..harness import Case, command

rmatrix = functools.partial(command, "rmatrix")


@functools.cache
def _folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def _new_path(rng: np.random.Generator, suffix: str) -> str:
    return str(Path(_folder().name) / f"{rng.integers(2**62)}{suffix}")


def _text_file(rng: np.random.Generator, d: int) -> tuple[str]:
    path = _new_path(rng, ".csv")
    if d == 2:
        H = catalogue.random_member("8v1", rng).hamiltonian
    else:
        H = rng.uniform(0.5, 2) * catalogue.model("SO", n=d).hamiltonian
    np.savetxt(path, H, delimiter=",")
    return (path,)


def _batch_file(rng: np.random.Generator, count: int) -> tuple[str]:
    path, (jx, jy, jz) = _new_path(rng, ".npy"), rng.normal(size=(3, count))
    np.save(path, catalogue.model("XYZ", jx=jx, jy=jy, jz=jz).hamiltonian)
    return (path,)


def _parameter(rng: np.random.Generator, _: int) -> tuple[str]:
    return (f"jy={rng.uniform():.2f}",)


def _exploration(rng: np.random.Generator, vertices: int) -> tuple[str, ...]:
    return f"{vertices}-vertex", "--seed", str(rng.integers(1000))


CASES = [
    Case("rmatrix --help", rmatrix, lambda rng, size: ("--help",)),
    Case("rmatrix solve xyz", functools.partial(rmatrix, "solve", "xyz"), _parameter),
    Case("rmatrix solve FILE, by d", functools.partial(rmatrix, "solve"), _text_file, (2, 3)),
    Case("rmatrix solve BATCH", functools.partial(rmatrix, "solve"), _batch_file, (1000,)),
    Case("rmatrix check FILE, by d", functools.partial(rmatrix, "check"), _text_file, (2, 4)),
    Case("rmatrix check BATCH", functools.partial(rmatrix, "check"), _batch_file, (100_000,)),
    Case("rmatrix explore", functools.partial(rmatrix, "explore"), _exploration, (6, 8)),
    Case("read_matrix, by d", read_matrix, _text_file, (2, 6)),
]
