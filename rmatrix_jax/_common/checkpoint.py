"""The file from which an interrupted batch resumes."""

import dataclasses
import hashlib
import re
import time
import types
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from . import store

KIND = "checkpoint"
SECONDS_BETWEEN_WRITES = 1.0
# Writes are also spaced by their own duration, so large results do not slow the run.
WORK_PER_WRITE = 10.0


class Progress(NamedTuple):
    """Results of the first `finished` members, and states of those now in training."""

    finished: int = 0
    results: Sequence[np.ndarray] = ()
    states: Sequence[np.ndarray] = ()
    rounds: int = 0


class Checkpoint:
    def __init__(self, path: store.PathLike, fingerprint: str) -> None:
        store.check_writable(path)
        self.path = Path(path)
        self.fingerprint = fingerprint
        self.leftovers = store.partial_files(path)
        self.next_write = time.monotonic() + SECONDS_BETWEEN_WRITES

    def read(self) -> Progress:
        if not self.path.exists():
            return Progress()
        _, arrays, metadata = store.read(self.path, KIND)
        if metadata["fingerprint"] != self.fingerprint:
            raise ValueError(
                f"The checkpoint {self.path} was made from other input, options or precision. "
                "Repeat that call exactly, name another file, or delete this one."
            )
        results, states = (
            [arrays[f"{group}_{number}"] for number in range(metadata[group])]
            for group in ("results", "states")
        )
        return Progress(metadata["finished"], results, states, metadata["rounds"])

    def is_due(self) -> bool:
        """Whether to write now. Hosts gather the states together, so they cannot use a clock."""
        return jax.process_count() > 1 or time.monotonic() >= self.next_write

    def write(self, progress: Progress, *, last: bool = False) -> None:
        started = time.monotonic()
        if jax.process_index() != 0 or (started < self.next_write and not last):
            return
        arrays = {
            f"results_{i}": leaf[: progress.finished] for i, leaf in enumerate(progress.results)
        } | {f"states_{i}": leaf for i, leaf in enumerate(progress.states)}
        metadata = {
            "fingerprint": self.fingerprint,
            "finished": progress.finished,
            "results": len(progress.results),
            "states": len(progress.states),
            "rounds": progress.rounds,
        }
        store.write(self.path, KIND, arrays, metadata)
        # A run that was killed while writing has left half a file, as large as this one.
        while self.leftovers:
            self.leftovers.pop().unlink(missing_ok=True)
        now = time.monotonic()
        self.next_write = now + max(SECONDS_BETWEEN_WRITES, WORK_PER_WRITE * (now - started))


def fingerprint(options: Any, arrays: Iterable[np.ndarray]) -> str:
    """A digest of a job's input that is the same in every process."""
    digest = hashlib.sha256(_describe(options).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _describe(value: Any) -> str:
    """Like `repr`, but a user's function is told by its code and not by its address."""
    if dataclasses.is_dataclass(value):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value) if field.repr]
        return type(value).__name__ + _describe(fields)
    if isinstance(value, tuple | list):
        return f"({','.join(map(_describe, value))})"
    if isinstance(value, types.FunctionType):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        data = [item for item in (*captured, *named) if not callable(item)]
        return _describe([value.__code__, value.__defaults__, data])
    if isinstance(value, types.CodeType):
        return _describe([value.co_code, value.co_names, value.co_consts])
    if isinstance(value, types.ModuleType):
        return value.__name__
    if isinstance(value, np.ndarray | jax.Array):
        return fingerprint(None, [np.asarray(value)])
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))
