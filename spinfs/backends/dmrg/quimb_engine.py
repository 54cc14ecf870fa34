"""Ground states of open chains by quimb's two-site DMRG, one chain at a time."""

from typing import Any

import numpy as np
lazy import quimb.tensor as qtn

from spinfs.backends.contract import Measurement, Request
from spinfs.backends.dmrg import mps
from spinfs.backends.dmrg.batch import check_limits, solve_batch
from spinfs.backends.dmrg.search import MAX_BOND, Run
from spinfs.backends.dmrg.sweep import Fit, remaining_drift
from spinfs.chain import Chain

_MAX_SWEEPS = 8


def solve(
    chain: Chain,
    request: Request,
    *,
    progress: bool | None = None,
    checkpoint: Any = None,
    tolerance: float | None = None,
    max_bond: int = MAX_BOND,
) -> Measurement:
    """Like `dmrg.solve`, with the same start, checks and options, but with quimb's sweeps."""
    limits = check_limits(request, tolerance, max_bond)
    return solve_batch(
        chain, request, [sweep_all], limits, chunk=1, progress=progress, checkpoint=checkpoint
    )


def sweep_all(runs: list[Run]) -> list[Fit]:
    return [_sweep(run) for run in runs]


def _sweep(run: Run) -> Fit:
    operator, state = run.problem.mpo, mps.join_blocks(run.state)
    dtype, sites = np.result_type(operator, state), len(state)
    operator, state = operator.astype(dtype), state.astype(dtype)
    # quimb joins an operator's upper index to the ket.
    hamiltonian = qtn.MatrixProductOperator(
        [operator[0], *[operator] * (sites - 2), operator[:, -1]], shape="lrdu"
    )
    start = qtn.MatrixProductState([state[0, 0], *state[1:-1], state[-1, ..., 0]], shape="lpr")
    solver = qtn.DMRG2(hamiltonian, p0=start)
    solver.opts.update(local_eig_tol=1e-6, local_eig_ncv=12)
    options = {"max_bond": run.bond, "cutoff": 1e-3 * run.goal / sites, "cutoff_mode": "sum2"}
    energy = change = drift = np.inf
    for count in range(_MAX_SWEEPS):
        previous, last_change = energy, change
        energy = solver.sweep("RL"[count % 2], canonize=count == 0, **options).real
        change = abs(energy - previous)
        if count and (drift := float(remaining_drift(change, last_change))) < run.goal / 4:
            break
    state = _tensors(solver.state)
    state[0] /= np.sqrt(mps.overlap(state, state).real)
    energy = mps.matrix_element(state, operator, state).real
    # Moving the energy to zero keeps the variance from being lost to rounding.
    operator[0, -1] -= energy / sites * np.eye(2)
    return Fit(state[:, None], energy, abs(mps.mean_square(state, operator)), drift)


def _tensors(network: Any) -> np.ndarray:
    network.permute_arrays("lpr")
    first, *inner, last = network.arrays
    return mps.stack([first[None], *inner, last[..., None]])
