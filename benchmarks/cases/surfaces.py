"""Discovery and the stages of the paper's pipeline. Those that fit need a PySR that can start."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import spinfs
from benchmarks.harness import Case, command
from spinfs import models, surfaces
from spinfs.surfaces import plots

TEMPLATE = "sqrt(max(0, 1.05 - 0.9 * h^2 - k^2))"
SHORT = surfaces.Settings(iterations=2)
# Shared, so that only the first call of all pays for starting Julia.
PROCESS = surfaces.PySRProcess()


def box(rng):
    return {"h": (0, rng.uniform(1, 2)), "gamma": (0, rng.uniform(0.8, 1.2))}


def long_range(rng, reach):
    return models.long_range_xy, box(rng) | {"alpha": (1, rng.uniform(2, 3)), "reach": reach}


def sphere(rng, size):
    vectors = abs(rng.normal(size=(3, size)))
    return (dict(zip(("h", "k", "gamma"), vectors / np.linalg.norm(vectors, axis=0), strict=True)),)


def catalogue(rng, size):
    return (surfaces.Catalogue(*sphere(rng, size), rng.random(size), 1.0, size),)


def front(rng, size):
    losses = np.sort(rng.random(size))[::-1]
    formula = surfaces.limit(TEMPLATE)
    rows = (surfaces.Fit("gamma", formula, loss, n, loss) for n, loss in enumerate(losses, 1))
    return (surfaces.ParetoFront(tuple(rows), ""),)


def fit_and_points(rng, size):
    return front(rng, 1)[0].best, *sphere(rng, size)


def band(rng, size):
    edges = np.sort(rng.random((2, size)), axis=0)
    return (surfaces.Band("gamma", *edges, {"h": np.linspace(0, 1, size)}),)


def save_and_load(result):
    with tempfile.TemporaryDirectory() as folder:
        surfaces.save(Path(folder, "result.npz"), result)
        return surfaces.load(Path(folder, "result.npz"))


def drawn(plot):
    def call(*arguments):
        plot(*arguments)
        plt.gcf().canvas.draw()
        plt.close()

    return call


def fitted(function, **options):
    return lambda data: function(data, "gamma", settings=SHORT, process=PROCESS, **options)


POINTS = (100, 100_000)
CASES = [
    Case(
        "discover, free fermions",
        spinfs.discover,
        lambda rng, _: (models.ksea, box(rng) | {"k": (0, 1)}),
    ),
    Case("discover, by reach", spinfs.discover, long_range, (2, 6)),
    Case(
        "discover with PySR",
        lambda *job: spinfs.discover(*job, regressor="pysr", settings=SHORT, process=PROCESS),
        lambda rng, _: (models.xy, box(rng)),
    ),
    Case(
        "spinfs discover",
        command,
        lambda rng, _: ("spinfs", "discover", "ksea", f"h=0:{rng.uniform(1, 2):.3f}"),
    ),
    Case(
        "surfaces.zero_band",
        lambda ranges, lines: surfaces.zero_band(models.dm, ranges, lines=lines),
        lambda rng, size: (box(rng) | {"d": rng.uniform(0.8, 1.2)}, size),
        (4, 1000),
    ),
    Case(
        "surfaces.sample", surfaces.sample, lambda rng, n: (models.xy, box(rng), n), (1000, 10**7)
    ),
    Case("surfaces.subsample", lambda points: surfaces.subsample(points, 50), sphere, POINTS),
    Case("surfaces.density_weights", surfaces.density_weights, sphere, POINTS),
    Case("surfaces.evaluate", lambda points: surfaces.evaluate(TEMPLATE, points), sphere, POINTS),
    Case(
        "surfaces.fit_template",
        lambda p: surfaces.fit_template(TEMPLATE, p, "gamma"),
        sphere,
        POINTS,
    ),
    Case("surfaces.limit", lambda k: surfaces.limit(TEMPLATE, k=k), lambda rng, _: (rng.random(),)),
    Case("surfaces.save and load", save_and_load, catalogue, (100, 10**6)),
    Case("surfaces.regress", fitted(surfaces.regress), sphere, (100, 10_000)),
    Case("surfaces.tune", fitted(surfaces.tune, choices={"maxsize": [15, 25]}), sphere, (400,)),
    Case("surfaces.size_study", fitted(surfaces.size_study, sizes=[100, 400]), sphere, (1000,)),
    Case(
        "surfaces.epsilon_study",
        fitted(surfaces.epsilon_study, epsilons=[0.5, 1], size=200, repeats=1),
        catalogue,
        (1000,),
    ),
    Case("surfaces.plots.surface", drawn(plots.surface), sphere, POINTS),
    Case("surfaces.plots.band", drawn(plots.band), band, (200,)),
    Case("surfaces.plots.pareto", drawn(plots.pareto), front, (20,)),
    Case("surfaces.plots.predicted", drawn(plots.predicted), fit_and_points, POINTS),
    Case(
        "surfaces.plots.slices",
        drawn(lambda fit, points: plots.slices(fit, points, "h", {"k": [0.2, 0.6]})),
        fit_and_points,
        POINTS,
    ),
    Case(
        "surfaces.plots.study",
        drawn(plots.study),
        lambda rng, size: (surfaces.Study("size", {n: front(rng, 20) * size for n in (1, 2)}),),
        (30,),
    ),
]
