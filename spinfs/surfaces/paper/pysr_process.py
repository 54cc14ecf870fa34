"""The child process that holds PySR, so that Julia never shares one with JAX or numba."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from spinfs.surfaces.paper import pysr_child

COMMAND_SETTING = "SPINFS_PYSR_COMMAND"

_CURE = (
    "PySR from PyPI downloads Julia when it is first imported, so run `python -c 'import pysr'` "
    f"once with internet access, or set {COMMAND_SETTING} to a command that runs a Python script "
    "with a working PySR (docs/pysr.md has an offline recipe). spinfs.discover without "
    "regressor='pysr' needs no Julia."
)


class PySRError(RuntimeError):
    """PySR could not start, failed, or overran its time limit."""


class PySRProcess:
    """One PySR child, which serves any number of fits. Pass it as `process=` to start Julia once.

    Args:
        command: what runs a Python script with PySR. The default is the environment variable
            ``SPINFS_PYSR_COMMAND``, or else this Python.
        start_limit: seconds allowed for starting, which at first includes downloading Julia.

    The child starts at the first fit. Leaving the ``with`` block, an interrupt or an overrun ends
    it and removes its files.

    >>> with PySRProcess(["python3"]) as process:
    ...     process.command
    ['python3']
    """

    def __init__(self, command: str | Sequence[str] | None = None, start_limit: float = 1800.0):
        command = command or os.environ.get(COMMAND_SETTING, "").strip() or [sys.executable]
        words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        # The child starts in another folder, where a relative path would mean something else.
        program = shutil.which(words[0])
        self.command = (
            [str(Path(program).absolute()), *words[1:]] if program and os.sep in words[0] else words
        )
        self.start_limit = start_limit
        self.version: str | None = None
        self._fits = 0
        self._stop: weakref.finalize | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the child and remove its files. A later fit starts a new one."""
        if self._stop is not None:
            self._stop()
            self._stop = None

    def fit(self, job: dict[str, Any]) -> dict[str, Any]:
        """Run one job and return the columns of PySR's table."""
        time_limit = job["settings"]["timeout_in_seconds"]
        try:
            self.start()
            number, self._fits = self._fits, self._fits + 1
            pysr_child.send(self._folder / f"job-{number}.json", job)
            answer = self._receive(f"answer-{number}.json", self._allowance(time_limit, number))
        except BaseException:
            self.close()
            raise
        if "error" in answer:
            # PySR 0.x meets Julia only in its first fit.
            cure = f"\nIf Julia is the cause: {_CURE}" if number == 0 else ""
            raise PySRError(f"PySR {self.version} failed:\n{_tail(answer['error'])}{cure}")
        return answer

    def _allowance(self, time_limit: float | None, number: int) -> float:
        """PySR's own clock stops the search, but leaves out Julia's start and compilation."""
        if time_limit is None:
            return float("inf")
        return time_limit + (min(self.start_limit, 120.0) if number else self.start_limit)

    def start(self) -> None:
        """Start the child now, unless it is running."""
        if self._stop is not None:
            return
        self._folder, self._fits = Path(tempfile.mkdtemp(prefix="spinfs-pysr-")), 0
        # Run from here, the script cannot import its neighbours in place of other modules.
        script = shutil.copy(pysr_child.__file__, self._folder)
        threads = dict.fromkeys(["JULIA_NUM_THREADS", "PYTHON_JULIACALL_THREADS"], "1")
        try:
            with (self._folder / "log.txt").open("wb") as log:
                self._child = subprocess.Popen(
                    [*self.command, script, str(os.getpid())],
                    cwd=self._folder,
                    env=threads | os.environ | {"TMPDIR": str(self._folder)},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            shutil.rmtree(self._folder)
            raise PySRError(f"PySR could not start with {self._shown}: {error}.\n{_CURE}") from None
        self._stop = weakref.finalize(self, _stop, self._child, self._folder)
        try:
            self.version = self._receive("ready.json", self.start_limit)["version"]
        except BaseException as error:
            self.close()
            if isinstance(error, PySRError):
                raise PySRError(f"PySR could not start. {error}\n{_CURE}") from None
            raise

    def _receive(self, name: str, seconds: float) -> dict[str, Any]:
        path, deadline = self._folder / name, time.monotonic() + seconds
        while not path.exists():
            if self._child.poll() is not None and not path.exists():
                raise self._failure(f"exited with status {self._child.returncode}")
            if time.monotonic() > deadline:
                raise self._failure(f"gave no answer in {seconds:g} s and was ended")
            time.sleep(0.02)
        return json.loads(path.read_text())

    def _failure(self, what: str) -> PySRError:
        output = _tail((self._folder / "log.txt").read_text(errors="replace"))
        ending = f" Its output ends:\n{output}" if output else ""
        return PySRError(f"The PySR command {self._shown} {what}.{ending}")

    @property
    def _shown(self) -> str:
        return f"`{shlex.join(self.command)}`"


@contextmanager
def borrowed(process: PySRProcess | None) -> Iterator[PySRProcess]:
    """The caller's process, left running, or else a new one for the length of the block."""
    if process is None:
        with PySRProcess() as own:
            yield own
    else:
        yield process


def _stop(child: subprocess.Popen, folder: Path) -> None:
    if os.name == "posix":
        # The command may be a wrapper, so end its whole session.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    shutil.rmtree(folder, ignore_errors=True)


def _tail(text: str) -> str:
    return "\n".join(f"    {line[:300]}" for line in text.strip().splitlines()[-15:])
