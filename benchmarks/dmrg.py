"""The 60-site XYZ sweep beside quimb and TeNPy, and the growth with the chain's length."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import threadpoolctl

import spinfs
from spinfs.models import xyz

from .dmrg_peers import ACCURACY, PEERS, RANGES
from .harness import new_process, peak_gigabytes, print_table

SITES, TARGET = 60, 20
POINTS = 32
# TeNPy is several times slower than quimb, so it gets only the first points.
PEER_POINTS = {"quimb DMRG2": POINTS, "TeNPy": 8}


def energies(points: np.ndarray, sites: int = SITES, **options: Any) -> np.ndarray:
    return spinfs.ground_energy(xyz(*points.T), sites=sites, boundary="open", **options)


def clocked(function: Callable[..., Any], *arguments: Any) -> tuple[np.ndarray, Any]:
    """Wall and CPU seconds, and the result."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return np.array([time.perf_counter() - wall, time.process_time() - cpu]), result


def beside_the_peers(points: np.ndarray) -> None:
    # Energies are upper bounds, so the lowest that any method finds is the best reference.
    reference = energies(points, tolerance=2e-11)
    rows = []
    for name, peer in PEERS.items():
        shared = points[: PEER_POINTS[name]]
        energies(shared)
        ours, found = clocked(energies, shared)
        # The peers' matrices are so small that a second BLAS thread slows them.
        with threadpoolctl.threadpool_limits(1):
            peer(*points[0], 8)
            runs = [clocked(peer, *point, SITES) for point in shared]
        theirs, answers = sum(run[0] for run in runs), np.array([run[1] for run in runs])
        best = np.min([reference[: len(shared)], found, answers], axis=0)
        for label, seconds, errors in [
            ("spinfs", ours, found - best),
            (name, theirs, answers - best),
        ]:
            accurate = f"{(errors < ACCURACY).sum()} of {len(shared)}"
            ratios = [*(seconds / ours), TARGET] if label == name else [""] * 3
            rows.append([label, *(1e3 * seconds / len(shared)), errors.max(), accurate, *ratios])
    header = ["ms a point", "CPU ms", "Worst error", "Within 1e-7", "Ratio", "CPU ratio", "Target"]
    print_table([f"{SITES}-site XYZ", *header], rows)


def by_length(points: np.ndarray) -> None:
    rows = []
    for sites in (SITES, 10 * SITES):
        energies(points, sites)
        (wall, cpu), found = clocked(energies, points, sites)
        converged = f"{np.isfinite(found).sum()} of {len(points)}"
        each = 1e3 / len(points)
        rows.append([sites, each * wall, each * cpu, converged, peak_gigabytes()])
    print_table(
        ["Sites (γ > 0.3)", "ms a point", "CPU ms", "Converged", "Peak GB of the process"], rows
    )


def first_call() -> None:
    call = (
        f"spinfs.log_negativity(spinfs.models.xyz(0.5, 0.6, 0.3), sites={SITES}, boundary='open')"
    )
    seconds, _ = new_process(f"import spinfs; {call}")
    print_table(["New process", "Seconds"], [["import, compile and solve one point", seconds]])


def main() -> None:
    points = np.random.default_rng(2027).uniform(size=(POINTS, 3)) * RANGES
    beside_the_peers(points)
    # At small γ the gap nearly closes, and a longer chain also needs a larger bond dimension.
    by_length(points[points[:, 1] > 0.3][:12])
    first_call()


if __name__ == "__main__":
    main()
