"""Exact diagonalisation of the long-range XY ring beside QuSpin, and its time at 20 sites.

QuSpin has no build for Python 3.15, so it runs in a child process, from an environment of its own.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

import spinfs
from spinfs import models

from .harness import print_table, side_by_side, timed

SITES, POINTS, TARGET = 16, 256, 2
QUSPIN_SCRIPT = Path(__file__).with_name("quspin_child.py")
DEFAULT_QUSPIN_PYTHON = Path(__file__).parent.parent / ".venv-quspin" / "bin" / "python"


@contextlib.contextmanager
def start_quspin(interpreter, chain, sites):
    """Yield a function that runs QuSpin's sweep of `chain` and returns its log-negativities.

    The couplings are sent once, and the operators are ready before the first sweep, which is not
    timed. A timed sweep adds only one line in each direction to QuSpin's own work.
    """
    couplings = np.stack(list(chain.values()), axis=1)
    job = {"strings": list(chain), "sites": sites, "couplings": couplings.tolist()}
    command, pipe = [interpreter, "-I", QUSPIN_SCRIPT], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def run_sweep():
            print(file=process.stdin, flush=True)
            if not (response := process.stdout.readline()):
                raise RuntimeError(f"QuSpin in {interpreter} exited with status {process.wait()}.")
            return np.array(json.loads(response))

        print(json.dumps(job), file=process.stdin, flush=True)
        yield run_sweep


def draw(count, reach, rng):
    h, gamma, alpha = rng.uniform([0, 0, 1], [2.5, 1, 3], (count, 3)).T
    return models.long_range_xy(h, gamma, alpha, reach)


def sweep_row(reach, rng, quspin_python, sites=SITES, points=POINTS):
    chain = draw(points, reach, rng)
    with start_quspin(quspin_python, chain, sites) as run_peer_sweep:
        calls = (lambda: spinfs.log_negativity(chain, sites=sites, progress=False), run_peer_sweep)
        seconds, peer_seconds = side_by_side(*calls, repeats=7)
        ours, theirs = (call() for call in calls)
    times = (1e3 * seconds / points, 1e3 * peer_seconds / points)
    return reach, *times, peer_seconds / seconds, TARGET, float(abs(ours - theirs).max())


def large_rows():
    chains = {
        "XYZ": models.xyz(1.2, 0.5, 0.5),
        "XYZ with DM": models.dm(1.2, 0.5, 0.8) | {"ZZ": 0.1},
    }
    for name, boundary in [("XYZ", "periodic"), ("XYZ with DM", "periodic"), ("XYZ", "open")]:
        options = {"sites": 20, "boundary": boundary, "backend": "exact"}
        yield name, boundary, timed(lambda: spinfs.log_negativity(chains[name], **options))[0]  # noqa: B023


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quspin-python",
        default=os.environ.get("QUSPIN_PYTHON", str(DEFAULT_QUSPIN_PYTHON)),
        help="an interpreter with QuSpin (default: $QUSPIN_PYTHON, or the one in .venv-quspin)",
    )
    quspin_python = parser.parse_args().quspin_python
    if not shutil.which(quspin_python):
        parser.error(
            f"--quspin-python={quspin_python} is not an executable. Create the environment with: "
            "python3.14 -m venv .venv-quspin && .venv-quspin/bin/pip install quspin"
        )
    rng = np.random.default_rng()
    print_table(
        ["Reach, 16 sites", "ms a point", "QuSpin's", "Ratio", "Target", "Largest difference"],
        (sweep_row(reach, rng, quspin_python) for reach in (2, 3, 7)),
    )
    print_table(["20 sites", "Boundary", "Seconds, with building the terms"], large_rows())


if __name__ == "__main__":
    main()
