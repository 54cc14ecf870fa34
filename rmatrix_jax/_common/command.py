"""What the `rmatrix` and `spinfs` commands share. It imports no JAX, so `--help` is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
lazy from importlib import metadata

import platformdirs
lazy from matplotlib.backend_bases import FigureCanvasBase

lazy from .placement import describe_devices, get_default_devices

BAD_INPUT = 2
INTERRUPTED = 130


def figure_path(text: str) -> Path:
    """An argument type that refuses a figure's format now, not after the work is done."""
    formats = FigureCanvasBase.get_supported_filetypes()
    if Path(text).suffix[1:].lower() not in formats:
        raise argparse.ArgumentTypeError(f"the name must end in one of .{', .'.join(formats)}")
    return Path(text)


class _PrintVersion(argparse.Action):
    """Unlike argparse's own action, this imports JAX only when it is used."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        versions = {name: metadata.version(name) for name in ("rmatrix-jax", "jax")}
        device = describe_devices(get_default_devices(2))
        print(f"{parser.prog} {versions['rmatrix-jax']}, JAX {versions['jax']}: {device}")
        parser.exit()


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Parse `argv` and call the subcommand's `run(arguments)`, which returns the exit status."""
    parser.add_argument(
        "--version",
        action=_PrintVersion,
        nargs=0,
        help="show the version, the device and the precision, and exit",
    )
    arguments = parser.parse_args(argv)
    # JAX reads these on import; with them a second run of a command compiles nothing.
    cache = platformdirs.user_cache_path("rmatrix-jax") / "compiled"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    try:
        return int(arguments.run(arguments))
    except (ValueError, OSError, RuntimeError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
