"""Large batches that lie on JAX's devices, after a check that their answers equal the CPU's.

python -m benchmarks.accelerator [--release DIRECTORY] [--full]
"""

import argparse
import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import rmatrix_jax as rj
from rmatrix_jax._common.layout import build_mesh, build_sharding
from rmatrix_jax._common.placement import describe_devices

from .accelerator_cases import JOBS, Job, draw_xyz
from .harness import median_seconds, print_table, timed

CHECKED_COUNT = 16
# The largest difference from the CPU's answers, in 64 and in 32 bits.
CHECK_TOLERANCES = {True: 1e-10, False: 1e-4}
TURN_COUNT = 3

type Timer = Callable[[], float]


def compare_with_cpu(job: Job, x64: bool) -> float:
    """Device input on the default device beside host input on the CPU."""
    # Scaled down, so that 32 bits solve them all on the fixed interval too.
    inputs = jax.tree.map(lambda leaf: leaf / 8, job.draw_inputs(CHECKED_COUNT))
    with jax.enable_x64(x64):
        actual = job.extract_values(job.call(jax.device_put(inputs)))
        with jax.default_device(jax.devices("cpu")[0]):
            expected = job.extract_values(job.call(inputs))
    difference = float(np.abs(actual - expected).max())
    if not difference <= CHECK_TOLERANCES[x64]:
        raise SystemExit(f"{job.name}: x64={x64} differs from the CPU by {difference:.3g}.")
    return difference


def measure_limits() -> tuple[float, float]:
    """The device's flops in a large matrix product, and bytes a second in a large copy."""
    size = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size))
    multiply = jax.jit(lambda x: jnp.matmul(x, x, precision="highest"))
    vector, negate = jnp.tile(matrix.ravel(), 4), jax.jit(jnp.negative)
    return (
        2 * size**3 / median_seconds(lambda: multiply(matrix), 3),
        2 * vector.nbytes / median_seconds(lambda: negate(vector), 3),
    )


@contextlib.contextmanager
def start_release(directory: Path | None) -> Iterator[Callable[[int, int], float] | None]:
    """Time the jobs with the packages in `directory`, on the CPU in a process of their own."""
    if directory is None:
        yield None
        return
    path = os.pathsep.join(map(str, (directory.resolve(), Path(__file__).parent.parent)))
    # The release's own `benchmarks` package must not hide this one.
    code = (
        "import rmatrix_jax, spinfs, sys; del sys.path[0]\n"
        "from benchmarks.accelerator_cases import serve_timings; serve_timings()"
    )
    environment = os.environ | {"PYTHONPATH": path, "JAX_PLATFORMS": "cpu"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", "-c", code], env=environment, **pipes) as process:

        def time_job(index: int, count: int) -> float:
            print(index, count, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield time_job


def build_timers(job: Job, full: bool) -> dict[str, Timer]:
    """Functions that each time one way to run the job, in seconds for one element."""

    def build_timer(call: Callable[[Any], Any], inputs: Any) -> Timer:
        count = len(jax.tree.leaves(inputs)[0])
        return lambda: timed(lambda: call(inputs))[0] / count

    on_cpu = jax.default_backend() == "cpu"
    device_count = jax.device_count()
    inputs = job.draw_inputs(job.counts[full or not on_cpu] // device_count * device_count)
    inputs = jax.device_put(
        inputs, build_sharding(build_mesh(tuple(jax.devices())), jax.P("batch"))
    )
    timers = {"device": build_timer(job.call, inputs)}
    if job.traced:
        timers["jit"] = build_timer(jax.jit(job.call), inputs)
        timers["vmap"] = build_timer(jax.jit(jax.vmap(job.call)), inputs)

    def call_on_cpu(inputs: Any) -> Any:
        with jax.default_device(jax.devices("cpu")[0]):
            return job.call(inputs)

    return timers | {"cpu": build_timer(call_on_cpu, job.draw_inputs(job.counts[full]))}


def build_adam_timers() -> dict[int, Timer]:
    """The paper's recipe for one Hamiltonian and for many. A CPU gets a far shorter run."""
    count, samples = (8, 1600) if jax.default_backend() == "cpu" else (256, 20_000)
    solve = functools.partial(rj.solve, method=rj.Adam("6-vertex", epochs=3, samples=samples))
    H = draw_xyz(count) * (1 - np.eye(4)[::-1] * [1, 0, 0, 1])
    inputs = {size: jax.device_put(H[:size]) for size in (1, count)}
    return {size: lambda x=x: timed(lambda: solve(x))[0] for size, x in inputs.items()}


def time_in_turns(timers: dict[Any, Timer]) -> dict[Any, float]:
    turns = [[timer() for timer in timers.values()] for _ in range(TURN_COUNT)]
    return dict(zip(timers, np.median(turns, axis=0).tolist(), strict=True))


def format_row(job: Job, seconds: dict[str, float], limits: np.ndarray) -> list[Any]:
    floors = {"arithmetic": job.flops / limits[0], "memory": job.io_bytes / limits[1]}
    bound = max(floors, key=floors.get)
    traced = [seconds[way] / seconds["device"] if job.traced else "" for way in ("jit", "vmap")]
    return [
        job.name,
        1e6 * seconds["device"],
        f"{floors[bound] / seconds['device']:.1%} of {bound}",
        *traced,
        1e6 * seconds["cpu"],
        seconds["release"] / seconds["cpu"] if "release" in seconds else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="an earlier checkout, to time on the CPU")
    parser.add_argument("--full", action="store_true", help="an accelerator's sizes on a CPU too")
    arguments = parser.parse_args()
    print(f"{describe_devices(jax.devices())}; {os.process_cpu_count()} CPU cores.", flush=True)

    # Compilation takes most of the time, so the first calls run side by side.
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        # On a CPU both sides run the same kernels, so a few jobs suffice to compare the two paths.
        jobs = JOBS if jax.default_backend() != "cpu" else [JOBS[1], *JOBS[-2:]]
        checks = {
            job.name: pool.map(functools.partial(compare_with_cpu, job), (True, False))
            for job in jobs
        }
        rows = ((name, *differences) for name, differences in checks.items())
        print_table(("Difference from the CPU", "64 bits", "32 bits"), rows)
        timers, adam = [build_timers(job, arguments.full) for job in JOBS], build_adam_timers()
        for first_call in [pool.submit(t) for each in (*timers, adam) for t in each.values()]:
            first_call.result()

    # CPU devices share the cores on which the limits are measured.
    card_count = 1 if jax.default_backend() == "cpu" else jax.device_count()
    limits = card_count * np.array(measure_limits())
    print(f"\nLimits: {limits[0] / 1e9:,.0f} GFLOP/s and {limits[1] / 1e9:,.0f} GB/s.")
    with start_release(arguments.release) as time_release:

        def measure_job(index: int) -> list[Any]:
            if time_release:
                count = JOBS[index].counts[arguments.full]
                time_release(index, count)
                timers[index]["release"] = lambda: time_release(index, count) / count
            return format_row(JOBS[index], time_in_turns(timers[index]), limits)

        header = ("Each element of", "µs on the device", "Share of its limit", "jit over direct")
        header += ("vmap over direct", "µs on the CPU, NumPy input", "Release over that")
        print_table(header, map(measure_job, range(len(JOBS))))
    (_, alone), (count, together) = time_in_turns(adam).items()
    print(f"\nAdam: one takes {alone:.3g} s, and {count} take {together / alone:.3g} times that.")


if __name__ == "__main__":
    main()
