"""`spinfs discover`. Heavy imports wait until it runs, so that `--help` is instant."""

import argparse
import functools
import json
import re
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

from rmatrix_jax._common.command import figure_path
lazy from rmatrix_jax._common.store import check_writable
lazy from spinfs import models, surfaces
lazy from spinfs.surfaces.discovery import discover
lazy from spinfs.surfaces.expressions import compile_formula, parse

_PLANE = {"h": (0, 2), "gamma": (0, 1)}
_RANGES: dict[str, dict[str, Any]] = {
    "xy": _PLANE,
    "ksea": _PLANE | {"k": (0, 1)},
    "dm": _PLANE | {"d": (0, 2)},
    "xyz": _PLANE | {"h": (0, 2.5), "delta": (0, 1)},
    "long_range_xy": _PLANE | {"alpha": (1, 3), "reach": 2},
}
_EXAMPLES = """examples:
  spinfs discover ksea --plot ksea.png
  spinfs discover long_range_xy reach=4 h=0:3
  spinfs discover dm h=1 d=1
  spinfs discover "XX=-1, YY=-j, Z=-h" j=0:1 h=0:3

exit status: 0 if a surface was found, 1 if not, 2 for bad input"""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "discover",
        help="find the equation of a model's factorization surface",
        description="Find where a product state is the ground state, and that surface's equation.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", help=f"{', '.join(_RANGES)}, or Pauli strings with formulas for their couplings")
    add("ranges", nargs="*", metavar="NAME=LOW:HIGH", help="a range, or NAME=VALUE to fix one")
    add("--where", metavar="INEQUALITY", help='a region of the ranges, such as "d > gamma"')
    add("--target", metavar="NAME", help="the parameter to solve for")
    add("--regressor", choices=["exact", "pysr"], default="exact")
    add("--sites", type=int, help="the ring on which ground states are computed")
    add("--samples", type=float, help="for PySR: the most random points to draw")
    add("--epsilon", type=float, help="for PySR: the log-negativity below which a point is kept")
    add("--size", type=int, help="for PySR: the number of training points")
    add("--seed", type=int, default=0)
    add("--plot", type=figure_path, metavar="FILE", help="save a figure, such as a .png or .pdf")
    add("--save", type=Path, metavar="FILE", help="save the result, for spinfs.surfaces.load")
    add("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    for path in filter(None, (arguments.plot, arguments.save)):
        check_writable(path)
    model, ranges = read_model(arguments.model, dict(map(read_range, arguments.ranges)))
    given = {name: getattr(arguments, name) for name in ("sites", "samples", "epsilon", "size")}
    options = {name: value for name, value in given.items() if value is not None}
    if arguments.regressor == "exact" and set(options) - {"sites"}:
        raise ValueError("--samples, --epsilon and --size need --regressor pysr.")
    found = discover(
        model,
        ranges,
        regressor=arguments.regressor,
        where=arguments.where,
        target=arguments.target,
        seed=arguments.seed,
        **options,
    )
    print(json.dumps(found.summary()) if arguments.json else found)
    if arguments.save:
        surfaces.save(arguments.save, found)
    if arguments.plot:
        surfaces.plots.surface(found).figure.savefig(arguments.plot, dpi=150)  # type: ignore[union-attr]
    return int(found.equation is None)


def read_range(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        ends = tuple(float(Fraction(end)) for end in value.split(":"))
    except ValueError, ZeroDivisionError:
        raise ValueError(f"Cannot read {text!r}. Write a range as h=0:2, or fix h=0.5.") from None
    return name.strip(), ends[0] if len(ends) == 1 else ends


def read_model(text: str, ranges: dict[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """A named model with its usual ranges, or one from text such as ``XX=-1, Z=-h``."""
    if (name := text.lower().replace("-", "_")) in _RANGES:
        return getattr(models, name), _RANGES[name] | ranges
    before, *parts = re.split(r"(?:^|[,;\s])\s*(\w+)\s*=", text)
    if not parts or before.strip() or len(set(parts[::2])) < len(parts) / 2:
        raise ValueError(
            f"Cannot read the model {text!r}. Name one of {', '.join(_RANGES)}, or give each "
            'Pauli string once with its coupling, as in "XX=-1, YY=-j, Z=-h".'
        )
    formulas = dict(zip(parts[::2], map(parse, parts[1::2]), strict=True))
    names = {str(symbol) for formula in formulas.values() for symbol in formula.free_symbols}
    if names != set(ranges):
        raise ValueError(
            f"The couplings use {sorted(names)}, but the ranges name {sorted(ranges)}. "
            "Give each parameter a range, as in h=0:2, or a value."
        )
    couplings = {
        string: compile_formula(formula, list(ranges)) for string, formula in formulas.items()
    }
    return functools.partial(_chain, couplings, list(ranges)), ranges


def _chain(couplings: dict[str, Callable[..., Any]], names: list[str], /, **values: Any) -> dict:
    return {string: f(*(values[name] for name in names)) for string, f in couplings.items()}
