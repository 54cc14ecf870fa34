"""Timing, the paper's baseline T, and the table that every benchmark prints."""

import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import jax


@dataclass(frozen=True)
class Case:
    """One public function or command in `python -m benchmarks.interfaces`.

    Attributes:
        call: takes what `inputs` returns; a command's is `command`.
        inputs: `(rng, size)` to a tuple of fresh arguments.
        sizes: a small and a large size.
        traceable: whether to time it under `jax.jit` and `jax.vmap` too. `call` must then take
            and return arrays or trees of them, with the batch as the first axis.
        baseline: the best alternative on the same arguments, if there is one.
    """

    name: str
    call: Callable[..., Any]
    inputs: Callable[[np.random.Generator, int], tuple]
    sizes: Sequence[int] = (1,)
    traceable: bool = False
    baseline: Callable[..., Any] | None = None


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    """Seconds for one call, waiting for its arrays, and its result."""
    start = time.perf_counter()
    result = jax.block_until_ready(function())
    return time.perf_counter() - start, result


def median_seconds(function: Callable[[], Any], repeats: int = 5) -> float:
    """The median time of calls after a first one, which compiles."""
    return side_by_side(function, repeats=repeats)[0]


def side_by_side(*functions: Callable[[], Any], repeats: int = 5) -> list[float]:
    """Each function's median time after a first call. They take turns, as a host's speed drifts."""
    turns = [[timed(function)[0] for function in functions] for _ in range(1 + repeats)]
    return np.median(turns[1:], axis=0).tolist()


def new_process(code: str) -> tuple[float, str]:
    """Seconds and output of Python code in a new process with no compilation cache."""
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, check=True, stdout=subprocess.PIPE, text=True
    )
    return time.perf_counter() - start, done.stdout.strip()


def command(program: str, *arguments: str) -> None:
    """Run `rmatrix` or `spinfs` in a new process."""
    package = {"rmatrix": "rmatrix_jax", "spinfs": "spinfs"}[program]
    code = f"import sys; from {package}.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)


def peak_gigabytes() -> float:
    """This process's peak resident memory on Linux, where `getrusage` counts its parent's too."""
    kibibytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return int(kibibytes) * 1024 / 1e9


@functools.cache
def paper_seconds() -> float:
    """T: the paper's recipe on its six-vertex example B.4, without compilation.

    Set PAPER_SECONDS to reuse an earlier measurement on the same machine.
    """
    if "PAPER_SECONDS" in os.environ:
        return float(os.environ["PAPER_SECONDS"])
    from .paper_recipe import measure

    return measure()


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, with numbers to three digits."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
