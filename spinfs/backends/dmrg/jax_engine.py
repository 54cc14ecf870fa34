"""Ground states of open chains by batched DMRG in JAX."""

from collections import defaultdict
from typing import Any

import jax
import numpy as np
import threadpoolctl

from rmatrix_jax._common.batch import CpuSizes, run_batch
from spinfs.backends.contract import Measurement, Request
from spinfs.backends.dmrg import mpo, mps, quimb_engine
from spinfs.backends.dmrg.batch import check_limits, solve_batch
from spinfs.backends.dmrg.search import MAX_BOND, Run
from spinfs.backends.dmrg.sweep import Fit, Sweeps, Task
from spinfs.chain import Chain

# A chunk of chains has about this many sites in all, which bounds the memory of their states.
_CHUNK_SITES = 8192


def solve(
    chain: Chain,
    request: Request,
    *,
    progress: bool | None = None,
    checkpoint: Any = None,
    tolerance: float | None = None,
    max_bond: int = MAX_BOND,
) -> Measurement:
    """Raise each chain's bond dimension until it converges; quimb takes over one that stalls.

    Args:
        tolerance: the energy's error per site, over the sum of the couplings' sizes. By default
            8e-10, or 2e-6 in 32-bit mode.
        max_bond: the largest bond dimension. A chain that needs more is reported as unconverged.
    """
    limits = check_limits(request, tolerance, max_bond)
    engines = [sweep_all, quimb_engine.sweep_all]
    chunk = max(_CHUNK_SITES // (request.sites or 1), 1)
    # The host's matrices are small, and idle BLAS threads would spin beside the sweeps.
    with threadpoolctl.threadpool_limits(1, "blas"):
        return solve_batch(
            chain, request, engines, limits, chunk=chunk, progress=progress, checkpoint=checkpoint
        )


def sweep_all(runs: list[Run]) -> list[Fit]:
    """Do the runs, in one batch for each compiled kernel."""
    groups = defaultdict(list)
    for n, each in enumerate(runs):
        complex_type = np.iscomplexobj(each.state) or np.iscomplexobj(each.problem.mpo)
        groups[each.bond, each.state.shape[1], complex_type].append(n)
    fits: dict[int, Fit] = {}
    for (bond, blocks, complex_type), members in groups.items():
        dtype = complex if complex_type else float
        tasks = [_task(runs[n], bond // blocks, dtype) for n in members]
        kernel = Sweeps(
            neighbours_only=max(map(len, runs[0].problem.strings)) <= 2,
            lanczos_steps=12 if bond <= 16 else 20,
            max_sweeps=6 if bond <= 8 else 12,
        )
        batch = jax.tree.map(lambda *leaves: np.stack(leaves), *tasks)
        # One run a call: runs differ so much in length that longer calls would idle a core.
        done = run_batch(kernel, batch, (len(tasks),), cpu_sizes=CpuSizes(1, 1), progress=False)
        fits |= {n: _member(done, row) for row, n in enumerate(members)}
    return [fits[n] for n in range(len(runs))]


def _task(each: Run, bond: int, dtype: type) -> Task:
    return Task(
        state=mps.pad(each.state, bond).astype(dtype),
        mpo=each.problem.mpo.astype(dtype),
        odd=mpo.odd_channels(each.problem.strings),
        goal=np.float64(each.goal),
        rival=np.float64(each.rival),
    )


def _member(fits: Fit, row: int) -> Fit:
    state, *numbers = (leaf[row] for leaf in fits)
    return Fit(state.astype(np.promote_types(state.dtype, float)), *map(float, numbers))
