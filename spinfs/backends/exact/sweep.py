"""From a batch of chains to measurements, in blocks that run side by side."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from threadpoolctl import ThreadpoolController

from rmatrix_jax._common.batch import run_host
from rmatrix_jax._common.layout import count_cpu_cores
from rmatrix_jax._common.precision import as_working
from spinfs.backends.contract import Measurement, Request, Status
from spinfs.backends.exact.classical import measure_classical
from spinfs.backends.exact.ground import measure_ground
from spinfs.backends.exact.symmetries import Frame, best_frame
from spinfs.backends.exact.terms import flip_groups
from spinfs.backends.exact.thermal import measure_thermal
from spinfs.chain import Chain, is_classical
from spinfs.degeneracy import degenerate_gap

MAX_SITES = 24
MAX_THERMAL_SITES = 14
_MAX_ELEMENTS = 2e8  # of one sector's sparse matrix
_MAX_DENSE_SIZE = 4500
# A block of members has vectors of about this many numbers, which stay in a core's cache.
_BLOCK_NUMBERS, _MAX_BLOCK = 80_000, 128


def solve(
    chain: Chain,
    request: Request,
    *,
    beta: np.ndarray | None = None,
    progress: bool | None = None,
    checkpoint: Any = None,
) -> Measurement:
    """Ground states or, where `beta` (of the batch's shape) is finite, thermal states."""
    frame = best_frame(chain.strings)
    size = _checked_sector_size(frame, request, thermal=beta is not None)
    gap = degenerate_gap(request.sites or 0, chain.epsilon)
    numbers = size if beta is None else size**2 * (request.sites or 0) // 100
    block = min(max(_BLOCK_NUMBERS // max(numbers, 1), 1), _MAX_BLOCK)
    threads = count_cpu_cores() if numbers < 1e6 else 1

    def solve_chunk(members: tuple[tuple[np.ndarray, ...], np.ndarray]) -> Measurement:
        couplings, betas = np.stack(members[0], axis=-1).astype(float), members[1]
        count = max(-(-len(betas) // block), min(threads, len(betas) * size // 4000), 1)
        blocks = np.array_split(couplings, count), np.array_split(betas, count)
        # BLAS threads would fight ours for the same cores, and are slower on small matrices.
        with _blas().limit(limits=1 if threads > 1 else None), ThreadPoolExecutor(threads) as pool:
            parts = list(pool.map(partial(_solve_block, frame, request, gap), *blocks))
        return jax.tree.map(lambda *leaves: as_working(np.concatenate(leaves)), *parts)

    betas = np.broadcast_to(np.inf if beta is None else beta, chain.batch_shape)
    return run_host(
        solve_chunk,
        (chain.columns, betas),
        chain.batch_shape,
        chunk_size=block * threads * (4 if block > 4 else 1),
        identity=("exact", chain.strings, request),
        label="Exact diagonalisation",
        progress=progress,
        checkpoint=checkpoint,
    )


def _solve_block(
    frame: Frame, request: Request, gap: float, couplings: np.ndarray, betas: np.ndarray
) -> Measurement:
    scales = abs(couplings).sum(axis=1)
    valid = np.isfinite(scales) & (betas >= 0)
    scales = np.where(valid & (scales > 0), scales, 1)
    couplings, betas = couplings / scales[:, None], betas * scales
    results = _blank(request, len(betas))
    cold = valid & np.isinf(betas)
    thermal, classical = valid & ~cold, cold & is_classical(frame.strings, couplings.T)
    for members in filter(np.any, (thermal, classical, cold & ~classical)):
        part = _blank(request, members.sum())
        if members is thermal:
            measure_thermal(frame, couplings[members], betas[members], request, gap, part)
        elif members is classical:
            measure_classical(frame.strings, couplings[members], request, gap, part)
        else:
            measure_ground(frame, couplings[members], request, gap, part)
        for whole, values in zip(jax.tree.leaves(results), jax.tree.leaves(part), strict=True):
            whole[members] = values
    turn, state = np.kron(frame.turn_back, frame.turn_back), results.state
    for site in range((request.sites or 0) if request.keep_state and len(state) else 0):
        state = (frame.turn_back @ state.reshape(len(state) * 2**site, 2, -1)).reshape(state.shape)
    pairs = turn @ results.pairs @ turn.conj().T
    return results._replace(pairs=pairs, energy=results.energy * scales, state=state)


def _blank(request: Request, count: int) -> Measurement:
    amplitudes = 2 ** (request.sites or 0)
    return Measurement(
        pairs=np.full((count, len(request.pairs), 4, 4), np.nan, complex),
        energy=np.full(count, np.nan),
        status=np.full(count, Status.INVALID, np.int32),
        entropies=np.full((count, len(request.cuts)), np.nan),
        state=np.full((count, amplitudes), np.nan, complex) if request.keep_state else None,
    )


def _checked_sector_size(frame: Frame, request: Request, thermal: bool) -> int:
    """About how many states a sector has, or an error if the chain is too large."""
    sites = request.sites
    if sites is None:
        raise ValueError("Exact diagonalisation needs a finite chain: give sites=.")
    cure = "Use fewer sites" + ("." if thermal else ", or boundary='open', which DMRG solves.")
    limit = MAX_THERMAL_SITES if thermal else MAX_SITES
    if sites > limit:
        job = "a thermal state" if thermal else "a ground state"
        raise ValueError(
            f"Exact diagonalisation finds {job} of at most {limit} sites, not {sites}. {cure}"
        )
    mirror = 1 + abs(frame.sectors(sites, request.periodic)[0].reflection)
    size = 2**sites // ((sites if request.periodic else 1) * (1 + frame.has_parity) * mirror)
    elements = size * sites * len(flip_groups(frame.strings))
    if size > _MAX_DENSE_SIZE if thermal else elements > _MAX_ELEMENTS:
        raise ValueError(
            f"On {sites} sites this chain has sectors of about {size:,} states and {elements:,} "
            f"matrix elements. The limits of exact diagonalisation are {_MAX_ELEMENTS:,.0f} "
            f"elements and, for a thermal state, {_MAX_DENSE_SIZE} states. {cure}"
        )
    return max(size, 1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
