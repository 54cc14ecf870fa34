"""The `rmatrix` command. Building its parser imports no JAX or NumPy, so `--help` is instant."""

import argparse
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._common.command import run_command

_MODELS = """\
MODEL is one of:
  a catalogue name    xxx, xxz, xyz, su, so, tb, zf, tl, or a class such as 6v1,
                      followed by any parameters:  xxz delta=1/2
  Pauli strings       XX=1 YY=0.6 ZZ=0.3
  a file              the d^2 x d^2 two-site density as .npy, CSV, plain text,
                      or a Python or Mathematica list
"""
_ANSATZE = """\
ANSATZ is one of:
  a name              6-vertex, 7-vertex, 8-vertex, non-xyz, 15-vertex, 19-vertex,
                      spin-1, su2xsu2
  Pauli strings       XX YY ZZ Z
  a file              a matrix of 1 and 0: the entries that may be non-zero
  named operators     J=exchange.txt h=Z
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 0 for yes, 1 for no, 2 for bad input."""
    parser = argparse.ArgumentParser(
        prog="rmatrix",
        description="R-matrices and integrability of quantum spin chains. Try: rmatrix solve xyz",
        epilog="Exit status: 0 for yes, 1 for no, 2 for bad input.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    solve = _command(commands, "solve", "find and verify the R-matrix of a Hamiltonian", "MODEL")
    solve.add_argument("--u-max", metavar="U", help="solve on [-U, U] (default: 1/||H||)")
    solve.add_argument(
        "--at",
        action="append",
        metavar="U",
        help="print R at this real or complex u; may be repeated (default: half of u_max)",
    )
    solve.add_argument(
        "--formula",
        choices=["text", "latex", "mathematica", "none"],
        default="text",
        help="how to write the closed form (default: text)",
    )
    solve.add_argument(
        "--nearest",
        action="store_true",
        help="solve the nearest integrable H instead, for one that was typed to a few digits",
    )
    solve.add_argument(
        "--method",
        choices=["gauss-newton", "adam"],
        default="gauss-newton",
        help="adam is the paper's recipe: far slower, and good to about 1e-3",
    )
    solve.add_argument("--tolerance", type=float, help="the largest error that counts as solved")

    check = _command(commands, "check", "test a Hamiltonian by Reshetikhin's condition", "MODEL")
    check.add_argument("--tolerance", type=float, help="the largest residual that passes")

    explore = _command(commands, "explore", "map the integrable families in an ansatz", "ANSATZ")
    explore.add_argument("--hermitian", action="store_true", help="keep to Hermitian H")
    explore.add_argument(
        "--starts", type=int, help="random starts (default: until no new family turns up)"
    )

    for command in (solve, explore):
        command.add_argument("--seed", type=_seed, default=0, help="the same seed repeats a run")
    for command in (solve, check, explore):
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.add_argument(
            "--save", type=_new_file, metavar="FILE", help="write the result for rmatrix_jax.load"
        )
        command.add_argument(
            "--checkpoint", type=_new_file, metavar="FILE", help="keep progress here, and resume"
        )
    return run_command(parser, argv)


def _command(commands: Any, name: str, summary: str, subject: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=summary[0].upper() + summary[1:] + ".",
        epilog=_MODELS if subject == "MODEL" else _ANSATZE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("words", nargs="+", metavar=subject, help="see below")
    parser.set_defaults(run=_run)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    report = importlib.import_module(f"{__name__}.{arguments.command}").run(arguments)
    print(report.as_json() if arguments.json else report.as_text())
    return 0 if report.verdict else 1


def _new_file(text: str) -> Path:
    """Refuse a place that cannot be written before a long run, and not after it."""
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} must name a file in a folder that exists")
    return path


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text} must be a whole number from 0 to {2**32 - 1}")
    return int(text)
