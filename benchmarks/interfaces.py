"""Time every public function and command: `python -m benchmarks.interfaces [WORD ...]`.

Words select the cases whose module or name holds one of them. Every call gets input drawn afresh,
and each module of cases runs in a process of its own, so that first calls really are first.
"""

import argparse
import importlib
import multiprocessing
import pkgutil
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import jax
import numpy as np

from . import cases
from .harness import Case, print_table, timed

HEADER = ("call", "size", "how", "first, s", "later, s", "baseline over later", "compilations")
_COMPILATION = "/jax/core/compile/backend_compile_duration"


def _ways(case: Case) -> Iterator[tuple[str, Callable[..., Any]]]:
    yield "direct", case.call
    if case.traceable:
        yield "jit", jax.jit(case.call)
        yield "jit of vmap", jax.jit(jax.vmap(case.call))


def _seconds(call: Callable[..., Any], arguments: tuple) -> float:
    return timed(lambda: call(*arguments))[0]


def _measure(case: Case, size: int, events: list[str]) -> Iterator[tuple]:
    def inputs() -> tuple:
        return case.inputs(np.random.default_rng(), size)

    def counted(call: Callable[..., Any]) -> tuple[float, int]:
        arguments = inputs()
        events.clear()
        return _seconds(call, arguments), events.count(_COMPILATION)

    baseline = None
    if case.baseline is not None:
        baseline = min(_seconds(case.baseline, inputs()) for _ in range(2))
    for how, call in _ways(case):
        first, compiled = counted(call)
        later = [counted(call)]
        later += [counted(call) for _ in range(min(int(0.5 / later[0][0]), 6))]
        seconds = statistics.median(each for each, _ in later)
        ratio = "" if baseline is None else baseline / seconds
        again = sum(count for _, count in later)
        yield case.name, size, how, first, seconds, ratio, f"{compiled}, then {again}"


def _run_module(name: str, words: list[str]) -> None:
    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: events.append(event)
    )
    chosen = [
        case
        for case in importlib.import_module(f"{cases.__name__}.{name}").CASES
        if not words or any(word in f"{name} {case.name}" for word in words)
    ]
    if chosen:
        rows = (row for c in chosen for size in c.sizes for row in _measure(c, size, events))
        print_table(HEADER, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words
    for module in pkgutil.iter_modules(cases.__path__):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(_run_module, module.name, words).result()


if __name__ == "__main__":
    main()
