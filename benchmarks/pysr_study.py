"""The five models through the paper's pipeline on the real PySR, beside the paper's results.

    python -m benchmarks.pysr_study [xy] [ksea] [xyz] [xyz_dmrg] [dm] [long_range] [--repeats 30]

Fits are bounded by iterations and not by time, so the output does not depend on the machine's load.
The paper states only the ranges of XYZ; the others are ours.
"""

import argparse
import functools
from collections.abc import Callable

import numpy as np

from spinfs import log_negativity, models, surfaces
from spinfs.surfaces import Settings

SAMPLES = 30_000_000
SEARCH = functools.partial(Settings, time_limit=None)
FIELD_AND_ANISOTROPY = {"h": (0, 2), "gamma": (0, 1)}
XYZ_RANGES = {"h": (0, 2.5), "gamma": (0, 1), "delta": (0, 1)}
XYZ_SURFACE = "sqrt(max(0, (1 + delta)^2 - h^2))"
EQUATION_14 = "0.82 * sqrt(max(0, 0.9999 - h^2 + d^2))"
EQUATION_15 = "sqrt(max(0.0217, d^2 + min(0.2160, 1.0518 - h^2))) - 0.1472"


def xy(process: surfaces.PySRProcess, repeats: int) -> None:
    print("paper, equation 9: sqrt(0.99984 - min(0.99984, h^2))")
    _epsilon_study(models.xy, FIELD_AND_ANISOTROPY, 2000, process, repeats)


def ksea(process: surfaces.PySRProcess, repeats: int) -> None:
    print("paper, equation 10 (best): sqrt(1 - 0.99998 min(1, h^2 + k^2))")
    print("paper, equation 11 (highest score): 1.0003 sqrt(1 - 0.99946 h^2 - 0.99946 k^2)")
    ranges = FIELD_AND_ANISOTROPY | {"k": (0, 1)}
    best = _epsilon_study(models.ksea, ranges, 4000, process, repeats)
    print("as k -> 0:", surfaces.limit(best, k=0).evalf(5))


def xyz(process: surfaces.PySRProcess, repeats: int) -> None:
    print("paper, equation 12 and table 1: sqrt(max(0.0004, (delta + 0.9629)^2 - h^2))")
    ring = {"sites": 10, "boundary": "periodic"}
    catalogue = surfaces.sample(models.xyz, XYZ_RANGES, SAMPLES, epsilon=0.01, keep=6000, **ring)
    print(ring, catalogue)
    print(surfaces.size_study(catalogue.points, "gamma", settings=SEARCH(), process=process))
    print("loss of the exact surface:", _loss(XYZ_SURFACE, catalogue.points))
    print(surfaces.fit_template(XYZ_SURFACE.replace("1", "1.0"), catalogue.points, "gamma"))


def xyz_dmrg(process: surfaces.PySRProcess, repeats: int) -> None:
    # Only one sample in 70 is kept, so a small ring screens them before DMRG does.
    screened = surfaces.sample(models.xyz, XYZ_RANGES, SAMPLES, epsilon=0.01, keep=300, sites=10)
    values = log_negativity(models.xyz(**screened.points), sites=60, boundary="open")
    points = {name: column[values < 0.01] for name, column in screened.points.items()}
    print(
        f"{len(points['h'])} of {len(screened)} pass at 60 sites, {np.isnan(values).sum()} failed"
    )
    print(surfaces.regress(points, "gamma", settings=SEARCH(), process=process))
    print("loss of the exact surface:", _loss(XYZ_SURFACE, points))


def dm(process: surfaces.PySRProcess, repeats: int) -> None:
    ranges = FIELD_AND_ANISOTROPY | {"d": (0, 2)}
    sample = functools.partial(surfaces.sample, models.dm, ranges, SAMPLES)
    print("paper, equation 13 and table 2 (d < gamma): sqrt(0.995 - min(0.995, h^2))")
    print(weak := sample(epsilon=1e-3, where=lambda d, gamma: d < gamma, keep=4000))
    print(surfaces.regress(weak.points, "gamma", settings=SEARCH(), process=process))

    print(strong := sample(epsilon=5e-4, where=lambda d, gamma: d > gamma, keep=10_000))
    settings = SEARCH(batch_size=128)
    print(front := surfaces.regress(strong.points, "gamma", settings=settings, process=process))
    for number, formula in {14: EQUATION_14, 15: EQUATION_15}.items():
        print(f"paper, equation {number}: {formula}, loss {_loss(formula, strong.points)}")
        print("  refitted:", surfaces.fit_template(formula, strong.points, "gamma"))
    print("our best, refitted:", surfaces.fit_template(front.best, strong.points))


def long_range(process: surfaces.PySRProcess, repeats: int) -> None:
    print("paper, equation 16: sqrt(max(0, 0.99299 - h^2 / (2.3998 2^-alpha + 0.99299)))")
    for reach in (2, 3):
        ranges = FIELD_AND_ANISOTROPY | {"alpha": (1, 3), "reach": reach}
        ring = {"sites": 8, "boundary": "periodic"}
        catalogue = surfaces.sample(
            models.long_range_xy, ranges, SAMPLES, epsilon=1e-3, keep=2000, **ring
        )
        print(f"reach {reach}", ring, catalogue)
        decays = [f"{distance}^-alpha" for distance in range(2, reach + 1)]
        search = {"inputs": ["h", *decays], "settings": SEARCH(division=True)}
        print(surfaces.regress(catalogue.points, "gamma", process=process, **search))
        exact = f"sqrt(max(0, 1 - h^2 / (1 + {' + '.join(decays)})^2))"
        print("loss of the exact surface:", _loss(exact, catalogue.points))


def _epsilon_study(
    model: Callable, ranges: dict, size: int, process: surfaces.PySRProcess, repeats: int
) -> surfaces.Fit:
    """Print the study, and return the best equation of the first set at the smallest ε."""
    print(catalogue := surfaces.sample(model, ranges, SAMPLES, epsilon=0.05))
    print(catalogue.below(1e-4))
    study = surfaces.epsilon_study(
        catalogue, "gamma", size=size, repeats=repeats, settings=SEARCH(), process=process
    )
    print(study, study.fronts[1e-4][0], sep="\n")
    return study.fronts[1e-4][0].best


def _loss(formula: str, points: dict) -> str:
    return f"{np.mean((surfaces.evaluate(formula, points) - points['gamma']) ** 2):.3g}"


def main() -> None:
    parts = {part.__name__: part for part in (xy, ksea, xyz, xyz_dmrg, dm, long_range)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--repeats", type=int, default=2, help="data sets at each ε (paper: 30)")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(parts):
        parser.error(f"unknown models {sorted(unknown)}")
    with surfaces.PySRProcess() as process:
        process.start()
        for name in arguments.models or parts:
            print(f"\n## {name}, PySR {process.version}", flush=True)
            parts[name](process, arguments.repeats)


if __name__ == "__main__":
    main()
