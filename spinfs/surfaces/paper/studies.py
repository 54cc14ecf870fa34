"""Many PySR fits on one child: tuning the search, and its dependence on ε and on training size."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
lazy import optuna

from rmatrix_jax._common.checkpoint import Checkpoint, Progress, fingerprint
from rmatrix_jax._common.progress import progress_bar
from rmatrix_jax._common.store import PathLike
from spinfs.surfaces.paper.pysr_process import PySRProcess, borrowed
from spinfs.surfaces.paper.regression import Inputs, Settings, fit_front
from spinfs.surfaces.paper.sampling import Catalogue
from spinfs.surfaces.pareto import ParetoFront, Study
from spinfs.surfaces.points import Points, as_points, check_count, count, select, subsample

EPSILONS = (1e-4, 5e-4, 1e-3, 5e-3, 1e-2, 5e-2)
_CHOICES: dict[str, Sequence[Any]] = {
    "batch_size": (32, 64, 128, 256),
    "maxsize": (15, 20, 25, 30),
    "unary": (("square", "sqrt"), ("square", "cube", "sqrt")),
    "division": (False, True),
    "nesting": (Settings().nesting, {}),
}


class Tuning(NamedTuple):
    """The winning `settings`, their `loss` on held-out points, and every trial as such a pair."""

    settings: Settings
    loss: float
    trials: list[tuple[Settings, float]]


def epsilon_study(
    catalogue: Catalogue,
    target: str,
    *,
    epsilons: Sequence[float] = EPSILONS,
    size: int = 2000,
    repeats: int = 30,
    seed: int = 0,
    **options: Any,
) -> Study:
    """Fit `repeats` random sets of `size` points at each ε.

    `options` are ``progress``, ``checkpoint``, and those of `regress`.
    """
    pools = {epsilon: (catalogue.below(epsilon).points, size) for epsilon in epsilons}
    return _study("epsilon", pools, target, repeats, seed, **options)


def size_study(
    points: Mapping[str, Any],
    target: str,
    *,
    sizes: Sequence[int] = (2000, 4000, 6000),
    repeats: int = 1,
    seed: int = 0,
    **options: Any,
) -> Study:
    """Fit `repeats` random sets of each size. `options` are as for `epsilon_study`."""
    columns = as_points(points)
    pools = {size: (columns, size) for size in sizes}
    return _study("size", pools, target, repeats, seed, **options)


def tune(
    points: Mapping[str, Any],
    target: str,
    *,
    size: int = 3000,
    trials: int = 20,
    choices: Mapping[str, Sequence[Any]] | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    **options: Any,
) -> Tuning:
    """Search for good `Settings` with Optuna, on a subsample of at most `size` points.

    Each trial fits three quarters of the subsample, and is judged by the mean squared error of its
    best equation on the rest. `choices` lists the values to try for fields of `Settings`: by
    default the batch size, maxsize, operator pool and nesting limits. `settings` gives the other
    fields, and `options` are as for `epsilon_study`.
    """
    base, choices, columns = settings or Settings(), choices or _CHOICES, as_points(points)
    trials = check_count(trials, "trials")
    for name, values in choices.items():
        for value in values:
            replace(base, **{name: value})  # a bad choice fails now, not in a late trial
    drawn = subsample(columns, min(size, count(columns)), seed=seed)
    if (split := count(drawn) // 4) == 0:
        raise ValueError("Tuning needs at least 4 points, since it holds a quarter of them out.")
    held, training = select(drawn, slice(split)), select(drawn, slice(split, None))

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    optuna.logging.set_verbosity(verbosity)
    tried: dict[tuple[int, ...], tuple[Settings, float]] = {}
    with _fits("tuning", trials, target, [choices, base, seed], [drawn], **options) as fit:
        for _ in range(trials):
            trial = search.ask()
            picks = tuple(trial.suggest_categorical(n, range(len(v))) for n, v in choices.items())
            if picks not in tried:  # with the same seed it would only repeat itself
                picked = {n: v[i] for (n, v), i in zip(choices.items(), picks, strict=True)}
                candidate = replace(base, **picked)
                predicted = fit(training, candidate, seed).best.predict(held)
                # As in the paper's guarded roots, an undefined prediction counts as 0.
                errors = np.nan_to_num(predicted, posinf=0.0, neginf=0.0) - held[target]
                tried[picks] = candidate, float(np.mean(errors**2))
            search.tell(trial, tried[picks][1])
    return Tuning(*min(tried.values(), key=lambda pair: pair[1]), list(tried.values()))


def _study(
    variable: str,
    pools: Mapping[Any, tuple[Points, int]],
    target: str,
    repeats: int,
    seed: int,
    settings: Settings | None = None,
    **options: Any,
) -> Study:
    seeds = np.random.SeedSequence(seed).generate_state(check_count(repeats, "repeats")).tolist()
    # Drawn before any fit, so that a pool that is too small is reported at once.
    sets, settings = {}, settings or Settings()
    for value, (points, size) in pools.items():
        try:
            sets[value] = {each: subsample(points, size, seed=each) for each in seeds}
        except ValueError as error:
            raise ValueError(f"At {variable} = {value:g}: {error}") from None

    data = [points for drawn in sets.values() for points in drawn.values()]
    with _fits(f"{variable} study", len(data), target, [settings, seed], data, **options) as fit:
        fronts = {
            value: tuple(fit(points, settings, each) for each, points in drawn.items())
            for value, drawn in sets.items()
        }
    return Study(variable, fronts)


@contextmanager
def _fits(
    label: str,
    total: int,
    target: str,
    identity: list[Any],
    data: list[Points],
    *,
    inputs: Inputs = None,
    weights: str | None = None,
    process: PySRProcess | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Iterator[Callable[[Points, Settings, int], ParetoFront]]:
    """A function that runs a fixed series of fits, and replays those that a checkpoint holds."""
    if not isinstance(weights, str | None):
        raise ValueError('A study draws its own subsets, so its weights are None or "density".')
    file, tables, numbers = None, [], itertools.count()
    if checkpoint is not None:
        job = [label, total, target, identity, inputs, weights, [list(each) for each in data]]
        file = Checkpoint(checkpoint, fingerprint(job, (c for p in data for c in p.values())))
        tables = [json.loads(text.tobytes()) for text in file.read().states]

    def run(job: dict[str, Any]) -> dict[str, Any]:
        if (number := next(numbers)) == len(tables):
            tables.append(child.fit(job))
            if file is not None:
                texts = [np.frombuffer(json.dumps(table).encode(), "u1") for table in tables]
                file.write(Progress(states=texts), last=True)
        bar.update()
        return tables[number]

    with borrowed(process) as child, progress_bar(total, label, progress) as bar:
        yield lambda points, *search: fit_front(run, points, target, inputs, weights, *search)
