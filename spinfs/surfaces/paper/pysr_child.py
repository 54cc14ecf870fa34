"""The script that runs PySR, in a process and perhaps an environment of its own.

It imports nothing from this project. It talks to its parent through files in the working folder,
since Julia reads standard input and writes to standard output: it announces itself in
``ready.json`` and answers each ``job-N.json`` with ``answer-N.json``.
"""

import inspect
import itertools
import json
import os
import shutil
import sys
import time
import traceback
from collections.abc import Collection
from pathlib import Path
from typing import Any

COLUMNS = ("equation", "complexity", "loss", "score")


def arguments(settings: dict[str, Any], accepted: Collection[str], name: str) -> dict[str, Any]:
    """`settings` with what makes a run serial and repeatable, as this version of PySR spells it."""
    spelled: dict[str, Any]
    if "parallelism" in accepted:
        spelled = {"parallelism": "serial", "output_directory": ".", "run_id": name}
    else:
        spelled = {"procs": 0, "multithreading": False, "equation_file": f"{name}.csv"}
    quiet = {"update": False, "progress": False, "verbosity": 0}
    # Constants come back as text, and nine digits keep all of PySR's 32 bits.
    return {**quiet, "deterministic": True, "print_precision": 9, **spelled, **settings}


def fit(pysr: Any, job: dict[str, Any], name: str) -> dict[str, Any]:
    import numpy as np

    accepted = inspect.signature(pysr.PySRRegressor.__init__).parameters
    regressor = pysr.PySRRegressor(**arguments(job["settings"], accepted, name))
    weights = None if job["weights"] is None else np.array(job["weights"])
    # The inputs keep PySR's own names x0, x1, ..., because it refuses names such as gamma.
    regressor.fit(np.array(job["inputs"]), np.array(job["target"]), weights=weights)
    table = {column: regressor.equations_[column].tolist() for column in COLUMNS}
    return {**table, "version": pysr.__version__}


def send(path: Path, message: dict[str, Any]) -> None:
    """Write the file so that a reader never sees half of it."""
    partial = path.with_suffix(".part")
    partial.write_text(json.dumps(message))
    partial.replace(path)


def _is_running(pid: int) -> bool:
    if os.name != "posix":  # elsewhere signal 0 is not a mere query
        return False
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def serve(parent: int) -> None:
    folder = Path.cwd()
    watched = _is_running(parent)  # from inside a container the parent cannot be seen
    import pysr

    send(folder / "ready.json", {"version": pysr.__version__})
    for number in itertools.count():
        job = folder / f"job-{number}.json"
        while not job.exists():
            if watched and not _is_running(parent):
                shutil.rmtree(folder, ignore_errors=True)
            if not folder.exists():
                return
            time.sleep(0.02)
        try:
            answer = fit(pysr, json.loads(job.read_text()), f"fit-{number}")
        except Exception:
            answer = {"error": traceback.format_exc()}
        job.unlink()
        send(folder / f"answer-{number}.json", answer)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
