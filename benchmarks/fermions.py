"""Free fermions beside a tight NumPy sum over momenta, and the memory of a very large sweep.

python -m benchmarks.fermions [--points 300_000_000]
"""

import argparse
import json

import numpy as np

import spinfs
from spinfs import models

from .harness import new_process, peak_gigabytes, print_table, side_by_side, timed

RANGES = {"h": (0, 2), "gamma": (0, 1), "k": (0, 1), "d": (0, 2)}
MODELS = {"xy": ("h", "gamma"), "ksea": ("h", "gamma", "k"), "dm": ("h", "gamma", "d")}
TARGETS = {None: 40, 100.0: 10}


def numpy_sum(h, gamma, k=None, d=None, beta=None, momenta=2000):
    """The baseline: momenta folded by p → −p, 32 points at a time, eigenvalues in closed form."""
    p = np.pi * (np.arange(momenta // 2) + 0.5) / (momenta // 2)
    cos, sin = np.cos(p), np.sin(p)
    sin2 = sin**2
    weights = np.stack([np.ones_like(p), cos, cos**2], axis=1) / len(p)
    pairing2 = gamma**2 if k is None else gamma**2 + k**2
    sums, current = np.empty((len(h), 3)), np.zeros(len(h))
    for start in range(0, len(h), 32):
        rows = slice(start, start + 32)
        length = h[rows, None] - cos
        length *= length
        length += pairing2[rows, None] * sin2
        np.sqrt(length, out=length)
        if d is None:
            even = 1.0 if beta is None else np.tanh(beta / 2 * length)
        else:
            shift = d[rows, None] * sin
            upper = 1.0 if beta is None else np.tanh(beta / 2 * (length + shift))
            lower = (
                np.sign(length - shift) if beta is None else np.tanh(beta / 2 * (length - shift))
            )
            even = (upper + lower) / 2
            current[rows] = (upper - even) @ sin / len(p)
        sums[rows] = np.divide(even, length, out=length) @ weights
    plain, first, second = sums.T
    z, a, s = h * plain - first, second - h * first, plain - second
    zz = z**2 - a**2 + pairing2 * s**2 - current**2
    lowest = np.minimum(
        (1 - zz) / 4 - np.sqrt(pairing2) * s / 2,
        (1 + zz) / 4 - np.sqrt(z**2 + a**2 + current**2) / 2,
    )
    return np.log2(1 + 2 * np.maximum(-lowest, 0))


def draw(name, count, rng):
    return {key: rng.uniform(*RANGES[key], count) for key in MODELS[name]}


def speed_row(name, beta, rng):
    many, few = draw(name, 2_000_000, rng), draw(name, 20_000, rng)

    def ours(parameters):
        return spinfs.log_negativity(getattr(models, name)(**parameters), beta=beta, progress=False)

    seconds = side_by_side(lambda: ours(many), lambda: numpy_sum(**few, beta=beta))
    rate, baseline = 2_000_000 / seconds[0], 20_000 / seconds[1]
    difference = np.median(abs(ours(few) - numpy_sum(**few, beta=beta)))
    temperature = "T = 0" if beta is None else f"β = {beta:g}"
    return name, temperature, rate, baseline, rate / baseline, TARGETS[beta], float(difference)


def large_sweep(points):
    """Run in a new process, whose peak memory then belongs to this sweep alone."""
    rng = np.random.default_rng(0)
    # Filled in place, so that no temporary of the set-up hides the sweep's own peak.
    chain = {"XX": -0.5, "YY": rng.uniform(-0.5, 0, points), "Z": rng.uniform(-2, 0, points)}
    seconds, values = timed(lambda: spinfs.log_negativity(chain, beta=100.0, progress=True))
    print(json.dumps([seconds, peak_gigabytes() - 3 * values.nbytes / 1e9]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=30_000_000, help="of the large sweep")
    points, rng = parser.parse_args().points, np.random.default_rng()
    print_table(
        ["Model", "State", "Points/s", "NumPy points/s", "Ratio", "Target", "Median difference"],
        (speed_row(name, beta, rng) for beta in TARGETS for name in MODELS),
    )
    code = f"from benchmarks.fermions import large_sweep; large_sweep({points})"
    print_table(
        ["Points in one call, β = 100", "Seconds", "Peak GB beyond input and output", "Target"],
        [[f"{points:,}", *json.loads(new_process(code)[1]), "under 2"]],
    )


if __name__ == "__main__":
    main()
