"""Exact discovery in a new process, beside the time that PySR needs for KSEA.

PySR is timed from its start until it has the right form, on the paper's 4,000 points, which are
already there. It stops as soon as it gets there. Set SPINFS_PYSR_COMMAND as docs/pysr.md says.
"""

import json
import statistics
import time

import numpy as np

from spinfs import models, surfaces

from .harness import new_process, print_table

UNIT = (0, 1)
KSEA = {"h": UNIT, "gamma": UNIT, "k": UNIT}
LONG_RANGE = {"h": (0, 3), "gamma": UNIT, "alpha": (0.5, 3)}
# The model as source text, its ranges, and the share of PySR's time that it may take.
JOBS = {
    "KSEA": ("spinfs.models.ksea", KSEA, 0.2),
    "XY": ("spinfs.models.xy", {"h": (0, 2), "gamma": UNIT}, 1),
    "XYZ": ("spinfs.models.xyz", {"h": (0, 2.5), "gamma": UNIT, "delta": UNIT}, 1),
    **{
        f"long range, reach {reach}": (
            "spinfs.models.long_range_xy",
            LONG_RANGE | {"reach": reach},
            1,
        )
        for reach in range(2, 7)
    },
    "DM": ("spinfs.models.dm", {"h": (0, 2), "gamma": UNIT, "d": (0, 2)}, 1),
    "DM band": ("spinfs.models.dm", {"h": 1, "gamma": UNIT, "d": 1}, 1),
    "antiferromagnet, tilted field": (
        "lambda hx, hz, y: {'XX': 1, 'YY': y, 'ZZ': 0.25, 'X': hx, 'Z': hz}",
        {"hx": (0, 4), "hz": (0, 4), "y": UNIT},
        1,
    ),
}
DISCOVER = "import json, spinfs; print(json.dumps(spinfs.discover({model}, {ranges}).summary()))"
SAMPLE = """
from benchmarks.harness import peak_gigabytes
from spinfs import models, surfaces
surfaces.sample(models.ksea, {ranges}, {samples})
print(peak_gigabytes())
"""


def pysr_seconds(points: dict, seed: int) -> float:
    # A loose bound, which the right form meets before its constants are polished.
    settings = surfaces.Settings(iterations=10_000, stop_loss=1e-4)
    start = time.perf_counter()
    front = surfaces.regress(points, "gamma", settings=settings, seed=seed)
    seconds = time.perf_counter() - start
    h, k = np.random.default_rng(0).uniform(0, 0.65, (2, 100))
    errors = front.best.predict({"h": h, "k": k}) - np.sqrt(1 - h**2 - k**2)
    if not abs(errors).max() < 0.01:
        raise RuntimeError(f"PySR did not reach the right form: {front.best}")
    print(f"PySR {front.version}, seed {seed}: {seconds:.1f} s, {front.best}", flush=True)
    return seconds


def discovery_row(name: str, baseline: float) -> tuple:
    model, ranges, target = JOBS[name]
    seconds, output = new_process(DISCOVER.format(model=model, ranges=ranges))
    found = json.loads(output)
    result = str(found["band"]["edges"]) if found["equation"] is None else found["equation"]
    conditions = found["branches"][0]["conditions"] if found["branches"] else []
    text = ", ".join([result, *conditions])
    return name, seconds, seconds / baseline, f"≤ {target}", found["evaluations"], f"`{text}`"


def main() -> None:
    points = surfaces.sample(models.ksea, KSEA, 30_000_000, keep=4000).points
    baseline = statistics.median(pysr_seconds(points, seed) for seed in range(3))
    header = (
        "model",
        "seconds",
        f"share of PySR's {baseline:.1f} s",
        "target",
        "ground states",
        "result",
    )
    print_table(header, (discovery_row(name, baseline) for name in JOBS))

    sizes = 30_000_000, 300_000_000
    runs = ((size, *new_process(SAMPLE.format(ranges=KSEA, samples=size))) for size in sizes)
    rows = ((f"{size:,}", seconds, float(memory)) for size, seconds, memory in runs)
    print_table(("KSEA samples, new process", "seconds", "peak GB (target: flat)"), rows)


if __name__ == "__main__":
    main()
