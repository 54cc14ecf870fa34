"""From a batch of chains to measurements, whichever engine does the sweeps."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rmatrix_jax._common.batch import CpuSizes, run_batch, run_host
from rmatrix_jax._common.precision import by_precision, complex_dtype, epsilon, real_dtype
from spinfs.backends.contract import Measurement, Request, Status
from spinfs.backends.dmrg import mpo, mps
from spinfs.backends.dmrg.ground_space import measure
from spinfs.backends.dmrg.probing import search_and_probe
from spinfs.backends.dmrg.problem import Problem, prepare, unit_couplings
from spinfs.backends.dmrg.search import BONDS, Limits, Outcome, Run
from spinfs.backends.dmrg.start import ClassicalStart
from spinfs.backends.dmrg.sweep import Fit
from spinfs.chain import Chain
from spinfs.degeneracy import degenerate_gap

MAX_SITES = 10_000
_ACTIVE_ENTRIES = 2**23
Engine = Callable[[list[Run]], list[Fit]]


def check_limits(request: Request, tolerance: float | None, max_bond: int) -> Limits:
    """The limits of a search, or an error if DMRG cannot do what is asked."""
    sites = request.sites
    if sites is None or request.periodic:
        raise ValueError("DMRG solves finite open chains: give sites= and boundary='open'.")
    if not 2 <= sites <= MAX_SITES:
        raise ValueError(f"DMRG takes from 2 to {MAX_SITES} sites, not {sites}.")
    tolerance = by_precision(8e-10, 2e-6) if tolerance is None else tolerance
    finest = by_precision(1e-13, 1e-6)
    if not (isinstance(tolerance, numbers.Real) and finest <= float(tolerance) < 1):
        raise ValueError(
            f"tolerance is the energy's error per site, relative to the couplings. It must be at "
            f"least {finest:g} in this precision and below 1, not {tolerance!r}."
        )
    if not (isinstance(max_bond, int | np.integer) and 2 <= max_bond <= BONDS[-1]):
        raise ValueError(f"max_bond must be an integer from 2 to {BONDS[-1]}, not {max_bond!r}.")
    gap = degenerate_gap(sites, epsilon())
    return Limits(float(tolerance) * sites, gap, int(max_bond))


def solve_batch(
    chain: Chain,
    request: Request,
    engines: Sequence[Engine],
    limits: Limits,
    *,
    chunk: int,
    progress: bool | None,
    checkpoint: Any,
) -> Measurement:
    """Try the engines in turn; each gets the chains on which the one before it stalled."""
    if checkpoint is not None and request.keep_state:
        raise ValueError("A checkpoint does not hold DMRG's states: leave out checkpoint=.")
    states: list[np.ndarray] = []

    def solve_chunk(columns: tuple[np.ndarray, ...]) -> Measurement:
        couplings = np.stack(columns, axis=-1).astype(float)
        valid = np.isfinite(couplings).all(axis=-1)
        problems = _problems(chain.strings, couplings[valid], request)
        results = _blank(request, len(couplings))
        chunk_states = [np.full((request.sites or 0, 1, 2, 1), np.nan)] * len(couplings)
        waiting = dict(zip(np.flatnonzero(valid).tolist(), problems, strict=True))
        for engine in engines:
            for n, outcome in _drive(engine, limits, dict(waiting)):
                results.status[n] = Status.UNCONVERGED
                if outcome.stalled:
                    continue
                problem = waiting.pop(n)
                results.energy[n] = outcome.energy * problem.scale
                if measured := measure(problem, outcome.ground_space, request):
                    results.status[n] = Status.OK
                    results.pairs[n], results.entropies[n], chunk_states[n] = measured
                elif not np.isnan(outcome.energy):
                    results.status[n] = Status.TOO_DEGENERATE
        if request.keep_state:
            states.extend(chunk_states)
        return results

    identity = ("dmrg", chain.strings, request, limits, len(engines))
    options = {"label": "DMRG", "progress": progress, "checkpoint": checkpoint}
    shape = chain.batch_shape
    results = run_host(
        solve_chunk, chain.columns, shape, chunk_size=chunk, identity=identity, **options
    )
    if not request.keep_state:
        return results
    bond = max((state.shape[1] for state in states), default=1)
    padded = np.array([mps.pad(state, bond) for state in states], complex_dtype())
    return results._replace(state=padded.reshape(*shape, request.sites or 0, bond, 2, bond))


def _problems(strings: tuple[str, ...], couplings: np.ndarray, request: Request) -> list[Problem]:
    if not len(couplings):
        return []
    assert request.sites is not None
    units = np.array([unit_couplings(row)[0] for row in couplings])
    operators = np.array([mpo.build(strings, row) for row in units], complex)
    kernel = ClassicalStart(strings, request.sites)
    starts = run_batch(
        kernel, (units, operators), (len(units),), cpu_sizes=CpuSizes(32, 1), progress=False
    )
    return [prepare(strings, *each) for each in zip(couplings, *starts, strict=True)]


def _drive(
    engine: Engine, limits: Limits, problems: dict[int, Problem]
) -> Iterator[tuple[int, Outcome]]:
    """Advance the searches together, so that the engine gets many runs at once."""
    searches = {n: search_and_probe(problem, limits) for n, problem in problems.items()}
    wanted = {n: next(steps) for n, steps in searches.items()}
    while wanted:
        # Later chains wait at a small size while the earlier ones fill the memory allowed.
        sizes = np.cumsum([len(runs[0].state) * runs[0].bond ** 2 for runs in wanted.values()])
        active = list(wanted)[: max(int((sizes <= _ACTIVE_ENTRIES).sum()), 2)]
        # Waiting for the small runs lets the large ones share a batch.
        bond = min(wanted[n][0].bond for n in active)
        due = [n for n in active if wanted[n][0].bond == bond]
        fits = iter(engine([each for n in due for each in wanted[n]]))
        for n in due:
            try:
                wanted[n] = searches[n].send([next(fits) for _ in wanted[n]])
            except StopIteration as end:
                del wanted[n]
                yield n, end.value


def _blank(request: Request, count: int) -> Measurement:
    return Measurement(
        pairs=np.full((count, len(request.pairs), 4, 4), np.nan, complex_dtype()),
        energy=np.full(count, np.nan, real_dtype()),
        status=np.full(count, Status.INVALID, np.int32),
        entropies=np.full((count, len(request.cuts)), np.nan, real_dtype()),
    )
