"""The observables of `spinfs`, its heat map, and their commands."""

import tempfile
from functools import partial

from matplotlib.figure import Figure

import spinfs
from spinfs import models, plots

from ..fermions import numpy_sum
from ..harness import Case, command


def plane(rng, size):
    return rng.uniform(0, 2, size), rng.uniform(0, 1, size)


def xyz(h, gamma):
    return models.xyz(h, gamma, 0.5)


def observable(name, model, sizes, baseline=None, **options):
    function = getattr(spinfs, name)
    settings = "".join(f", {key}={value}" for key, value in options.items())
    return Case(
        f"spinfs.{name}({model.__name__}{settings})",
        lambda h, gamma: function(model(h, gamma), **options),
        plane,
        sizes,
        traceable=True,
        baseline=baseline,
    )


def window(rng, size):
    return {"h": (0, rng.uniform(1, 2)), "gamma": (0, 1)}, size


def grid(ranges, points):
    return plots.evaluate_grid(models.xy, ranges, points=points)


def heat_map(ranges, points):
    plots.heat_map(models.xy, ranges, points=points, ax=Figure().add_subplot())


def map_command(ranges, points):
    with tempfile.TemporaryDirectory() as folder:
        options = ("--points", str(points), "-o", f"{folder}/map.png")
        command("spinfs", "map", "xy", f"h=0:{ranges['h'][1]}", *options)


CASES = [
    observable("log_negativity", models.xy, (1, 100_000), numpy_sum),
    observable("log_negativity", models.xy, (1, 100_000), partial(numpy_sum, beta=100), beta=100),
    observable("log_negativity", models.xy, (1, 10_000), distance=5),
    observable("log_negativity", models.xy, (1, 10_000), sites=12),
    observable("log_negativity", xyz, (1, 256), sites=14),
    observable("log_negativity", xyz, (1, 64), sites=10, beta=10),
    observable("negativity", models.xy, (1, 100_000)),
    observable("summed_log_negativity", models.xy, (1, 500)),
    observable("pair_density", models.xy, (1, 100_000)),
    observable("correlators", models.xy, (1, 100_000)),
    observable("magnetisation", models.xy, (1, 100_000)),
    observable("energy", models.xy, (1, 100_000), beta=10),
    observable("ground_energy", models.xy, (1, 100_000)),
    observable("ground_state", xyz, (1, 64), sites=12),
    observable("block_entropy", xyz, (1, 64), sites=12),
    observable("product_state", xyz, (1, 1000)),
    observable("factorization", models.xy, (1, 1000)),
    observable("is_factorized", models.xy, (1, 1000)),
    Case("spinfs.plots.evaluate_grid", grid, window, (21, 1001)),
    Case(
        "spinfs.plots.draw_grid",
        lambda values: plots.draw_grid(values, ax=Figure().add_subplot()) and None,
        lambda rng, size: (grid(*window(rng, size)),),
        (21, 1001),
    ),
    Case("spinfs.plots.heat_map", heat_map, window, (21, 1001)),
    Case("spinfs map", map_command, window, (21, 1001)),
    Case(
        "spinfs point",
        lambda h, gamma: command("spinfs", "point", "xy", f"h={h[0]}", f"gamma={gamma[0]}"),
        plane,
    ),
    Case("spinfs --help", lambda: command("spinfs", "--help"), lambda rng, size: ()),
]
