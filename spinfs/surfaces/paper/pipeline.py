"""The paper's method from end to end: sample, filter by ε, subsample, and regress with PySR."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from spinfs.factorized import factorization
from spinfs.surfaces.paper.pysr_process import PySRProcess, borrowed
from spinfs.surfaces.paper.regression import Settings, input_formulas, regress
from spinfs.surfaces.paper.sampling import sample
from spinfs.surfaces.pareto import check_criterion
from spinfs.surfaces.points import check_count
from spinfs.surfaces.results import Branch, Discovery
from spinfs.surfaces.space import Space

_FEWEST_POINTS = 20


def discover_with_pysr(
    space: Space,
    target: str,
    seed: int,
    *,
    samples: int | None = None,
    epsilon: float | None = None,
    size: int | None = None,
    summed: bool = False,
    inputs: Sequence[str | sympy.Expr] | None = None,
    weights: str | None = None,
    settings: Settings | None = None,
    criterion: str = "best",
    process: PySRProcess | None = None,
    sites: int | None = None,
    boundary: str | None = None,
    beta: float | None = None,
    backend: str | None = None,
    progress: bool | None = None,
    checkpoint: Any = None,
) -> Discovery:
    check_criterion(criterion)
    input_formulas(space.names, target, inputs)
    size = check_count(2000 * min(len(space.names) - 1, 2) if size is None else size, "size")
    if sites is None:
        sites = factorization(space.chain(space.draw(1, np.random.default_rng(0)))).sites
    # A finite chain costs far more a sample, so it gets fewer samples and a wider filter.
    if samples is None:
        samples = 30_000_000 if sites is None else 50_000
    if epsilon is None:
        epsilon = 1e-4 if sites is None else 1e-2

    state = {"sites": sites, "boundary": boundary, "beta": beta, "backend": backend}
    with borrowed(process) as child:
        child.start()  # if it cannot, say so before the sampling
        catalogue = sample(
            space.model,
            space.ranges,
            samples,
            epsilon=epsilon,
            where=space.where,
            keep=size,
            summed=summed,
            seed=seed,
            progress=progress,
            checkpoint=checkpoint,
            **state,
        )
        points, drawn = catalogue.points, catalogue.samples
        found = f"{len(catalogue)} of {drawn:,} samples have a log-negativity below {epsilon:g}"
        if len(catalogue) < min(size, _FEWEST_POINTS):
            message = f"Only {found}: too few to fit. Draw more samples, or raise epsilon."
            return Discovery((), points, message, target, sites, drawn)
        front = regress(
            points,
            target,
            inputs=inputs,
            weights=weights,
            settings=settings,
            seed=seed,
            process=child,
        )
    fit = front.choose(criterion)
    message = f"Fitted by PySR {front.version}: {found}. Neither they nor the fit are certified."
    branch = Branch((fit.equation,), (), points, fit)
    return Discovery((branch,), points, message, target, sites, drawn, front=front)
