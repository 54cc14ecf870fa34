"""The `spinfs` command. Heavy imports wait until a subcommand runs, so `--help` is instant."""

import argparse
import inspect
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy from matplotlib.figure import Figure

from rmatrix_jax._common.command import figure_path, run_command
from spinfs.surfaces import command as discover
lazy from rmatrix_jax._common.store import check_writable
lazy from spinfs import pair, plots
lazy from spinfs.observables import energy, log_negativity, pair_density
lazy from spinfs.summed import summed_log_negativity

_MAP_EXAMPLES = """examples:
  spinfs map xy h=-1.5:1.5 gamma=0:1 -o xy.png
  spinfs map dm d=1 --log --beta 100
  spinfs map xyz delta=0.5 --sites 60 --boundary open --data xyz.csv
  spinfs map "XX=-1, YY=-j, Z=-h" h=0:3 j=0:1

exit status: 0, or 1 if some points have no value, or 2 for bad input"""
_POINT_EXAMPLES = """examples:
  spinfs point xy h=0.3 gamma=0.5
  spinfs point "XX=1, YY=1, ZZ=1" --sites 16 --distance 2 --json"""
_SHARED_OPTIONS = ("sites", "boundary", "beta", "backend")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="spinfs", description="Pair entanglement and factorization of spin-1/2 chains."
    )
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    summary = "draw the logarithmic negativity over two parameters"
    add = _add_parser(subparsers, "map", summary, _MAP_EXAMPLES, _map).add_argument
    add("--summed", action="store_true", help="sum over all distances")
    add("--points", type=int, help="along each axis")
    add("--log", action="store_true", help="logarithmic colours")
    add("-o", "--output", type=figure_path, default="map.png", help="the figure (default: map.png)")
    add("--data", type=Path, metavar="FILE", help="also save the numbers, as CSV")
    add("--checkpoint", type=Path, metavar="FILE", help="a file to resume from if interrupted")
    summary = "print one chain's entanglement, correlators and energy"
    add = _add_parser(subparsers, "point", summary, _POINT_EXAMPLES, _point).add_argument
    add("--json", action="store_true", help="print the result as JSON")
    discover.add_parser(subparsers)
    return run_command(parser, argv)


def _add_parser(
    subparsers: Any, name: str, summary: str, examples: str, run: Callable[..., int]
) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        name,
        help=summary,
        description=summary.capitalize() + ".",
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", help="xy, ksea, dm, xyz, long_range_xy, or Pauli strings with their couplings")
    ranges = "or NAME=LOW:HIGH for each of the two axes" if name == "map" else "for each parameter"
    add("ranges", nargs="*", metavar="NAME=VALUE", help=ranges)
    add("--sites", type=int, help="the chain's length (default: infinite)")
    add("--boundary", choices=["periodic", "open"], help="of a finite chain (default: periodic)")
    add("--beta", type=float, help="the inverse temperature (default: the ground state)")
    add("--distance", type=int, help="between the two sites (default: 1)")
    add("--backend", choices=["fermions", "exact", "dmrg", "quimb"], help="override the choice")
    parser.set_defaults(run=run)
    return parser


def _map(arguments: argparse.Namespace) -> int:
    for path in filter(None, (arguments.output, arguments.data)):
        check_writable(path)
    if arguments.summed and arguments.distance is not None:
        raise ValueError("--summed covers all distances: leave out --distance.")
    model, ranges = _read_model(arguments)
    options = _options(arguments, *_SHARED_OPTIONS, "distance", "points", "checkpoint")
    quantity = summed_log_negativity if arguments.summed else log_negativity
    grid = plots.evaluate_grid(model, ranges, quantity=quantity, **options)
    if arguments.data:
        rows = np.stack([*np.meshgrid(grid.x, grid.y), grid.values], axis=-1).reshape(-1, 3)
        header = ",".join([*grid.names, quantity.__name__])
        np.savetxt(arguments.data, rows, "%.15g", ",", header=header, comments="")
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    plots.draw_grid(grid, log=arguments.log, ax=figure.add_subplot())
    figure.savefig(arguments.output, dpi=150)
    print(f"Saved {arguments.output}: {len(grid.x)}×{len(grid.y)} points, {grid.title}.")
    if missing := int(np.isnan(grid.values).sum()):
        print(f"{missing} grey points have no value; `spinfs point` says why.", file=sys.stderr)
    return int(missing > 0)


def _point(arguments: argparse.Namespace) -> int:
    model, values = _read_model(arguments)
    if unset := [name for name, value in values.items() if isinstance(value, tuple)]:
        raise ValueError(f"Give one number for {' and '.join(unset)}, as in {unset[0]}=0.5.")
    chain, options = model(**values), _options(arguments, *_SHARED_OPTIONS)
    table = pair.pauli_table(pair_density(chain, **options, **_options(arguments, "distance")))
    result = {
        "log_negativity": pair.logarithmic(pair.negativity(table)),
        "energy" if arguments.sites else "energy_per_site": energy(chain, **options),
    }
    for first, second in [(a, b) for a in (1, 2, 3) for b in range(4)]:
        result[(pair.LETTERS[first] + pair.LETTERS[second]).rstrip("I")] = table[first, second]
    numbers = {name: float(value) for name, value in result.items()}
    lines = (f"{name:<16}{round(value, 10) + 0: .10g}" for name, value in numbers.items())
    print(json.dumps(numbers) if arguments.json else "\n".join(lines))
    return 0


def _read_model(arguments: argparse.Namespace) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The model, and its parameters with the user's own first."""
    given = dict(map(discover.read_range, arguments.ranges))
    model, ranges = discover.read_model(arguments.model, given)
    try:
        inspect.signature(model).bind(**ranges)
    except TypeError:
        names = ", ".join(inspect.signature(model).parameters)
        raise ValueError(f"{arguments.model} takes {names}, not {', '.join(given)}.") from None
    # Fewer than two of the user's ranges leave the axes in the model's usual order.
    swept = {name: value for name, value in given.items() if isinstance(value, tuple)}
    return model, (swept if len(swept) == 2 else {}) | ranges


def _options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
