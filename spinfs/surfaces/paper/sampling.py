"""The paper's first step: random parameters, kept where the entanglement is below ε."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rmatrix_jax._common.checkpoint import Checkpoint, Progress, fingerprint
from rmatrix_jax._common.precision import real_dtype
from rmatrix_jax._common.progress import progress_bar
from rmatrix_jax._common.store import PathLike
from spinfs.observables import log_negativity
from spinfs.summed import summed_log_negativity
from spinfs.surfaces.points import Points, check_count, select
from spinfs.surfaces.space import Model, Region, read_ranges

_INFINITE_BLOCK = 1 << 19
_FINITE_BLOCK = 512


@dataclass(frozen=True)
class Catalogue:
    """The `points`, out of `samples` drawn, whose `entanglement` is below `epsilon`.

    `unconverged` counts the samples that were left out because their ground state failed.
    """

    points: Points
    entanglement: np.ndarray
    epsilon: float
    samples: int
    unconverged: int = 0

    def below(self, epsilon: float) -> Catalogue:
        """The catalogue for a smaller ε, from the same samples."""
        if not 0 < epsilon <= self.epsilon:
            raise ValueError(
                f"epsilon must be in (0, {self.epsilon:g}], the bound used in sampling, "
                f"not {epsilon!r}. Sample again with the larger bound."
            )
        kept = self.entanglement < epsilon
        points, entanglement = select(self.points, kept), self.entanglement[kept]
        return replace(self, points=points, entanglement=entanglement, epsilon=epsilon)

    def __len__(self) -> int:
        return len(self.entanglement)

    def __repr__(self) -> str:
        failed = f", {self.unconverged:,} unconverged" if self.unconverged else ""
        return (
            f"Catalogue({len(self):,} of {self.samples:,} samples of {', '.join(self.points)} "
            f"below {self.epsilon:g}{failed})"
        )


def sample(
    model: Model,
    ranges: Mapping[str, Any],
    samples: int,
    *,
    epsilon: float = 1e-4,
    where: Region | None = None,
    keep: int | None = None,
    summed: bool = False,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    **state: Any,
) -> Catalogue:
    """Draw parameters uniformly, and keep those whose log-negativity is below `epsilon`.

    Samples are drawn a block at a time, so memory grows only with what is kept. A small
    negativity does not prove factorization; `discover` does.

    Args:
        model, ranges: as for `discover`.
        samples: how many to draw.
        where: a region, such as ``"d > gamma"``. Draws outside it are not computed.
        keep: stop drawing once this many points are found.
        summed: filter on the sum over all distances, in place of neighbours alone.
        checkpoint: a file from which an interrupted call resumes.
        state: for `spinfs.log_negativity`, such as ``beta=100`` or ``sites=60, boundary="open"``.

    >>> import spinfs
    >>> found = sample(spinfs.models.xy, {"h": (0, 1), "gamma": (0.2, 1)}, 20_000, epsilon=1e-3)
    >>> bool(abs(np.hypot(found.points["h"], found.points["gamma"]) - 1).max() < 0.01)
    True
    """
    space, samples = read_ranges(model, ranges, where), check_count(samples, "samples")
    wanted = samples if keep is None else check_count(keep, "keep")
    if not epsilon > 0:
        raise ValueError(f"epsilon must be positive, not {epsilon!r}.")
    measure = summed_log_negativity if summed else log_negativity
    block = _INFINITE_BLOCK if state.get("sites") is None else _FINITE_BLOCK

    # Each row of the table holds the parameters and then the entanglement.
    table, kept, drawn, failed = np.empty((0, len(space.names) + 1)), 0, 0, 0
    file = None
    if checkpoint is not None:
        probe = space.chain(space.draw(8, np.random.default_rng(0)))
        job: list[Any] = [space.names, where, probe.strings, samples, epsilon, keep, summed]
        job += [seed, sorted(state.items()), real_dtype()]
        file = Checkpoint(checkpoint, fingerprint(job, [space.low, space.high, probe.couplings]))
        if (saved := file.read()).states:
            table, kept, (drawn, failed) = (
                saved.results[0],
                saved.finished,
                saved.states[0].tolist(),
            )
    stream = np.random.PCG64(seed).advance(drawn * len(space.names))

    with progress_bar(samples, "sampling", progress) as bar:
        bar.update(drawn)
        while drawn < samples and kept < wanted:
            rows = space.draw(min(block, samples - drawn), np.random.Generator(stream))
            values = np.full(len(rows), np.inf)
            if (inside := space.in_region(rows)).any():
                chain = space.chain(rows if where is None else rows[inside])
                values[inside] = measure(chain, progress=False, **state)
            hits = np.flatnonzero(values < epsilon)[: wanted - kept]
            used = hits[-1] + 1 if kept + len(hits) == wanted else len(rows)
            table = _appended(table, kept, np.column_stack([rows[hits], values[hits]]))
            kept, drawn = kept + len(hits), drawn + int(used)
            failed += int(np.isnan(values[:used]).sum())
            bar.update(used)
            if file is not None:
                last = drawn == samples or kept == wanted
                file.write(Progress(kept, [table], [np.array([drawn, failed])]), last=last)
    return Catalogue(space.points(table[:kept, :-1]), table[:kept, -1], epsilon, drawn, failed)


def _appended(table: np.ndarray, filled: int, rows: np.ndarray) -> np.ndarray:
    if filled + len(rows) > len(table):
        larger = np.empty((2 * (filled + len(rows)), table.shape[1]))
        larger[:filled] = table[:filled]
        table = larger
    table[filled : filled + len(rows)] = rows
    return table
