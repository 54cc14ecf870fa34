"""Files of named arrays with a kind and a format version: NumPy's .npz, never pickle."""

import glob
import importlib.metadata
import json
import os
import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

FORMAT_VERSION = 1
_HEADER = "__rmatrix_jax__"

PathLike = str | os.PathLike[str]


class Saved(NamedTuple):
    kind: str
    arrays: dict[str, np.ndarray]
    metadata: dict[str, Any]


def write(
    path: PathLike, kind: str, arrays: Mapping[str, Any], metadata: Mapping[str, Any]
) -> None:
    """Write atomically: whenever the process dies, `path` is the old file or the new one."""
    target = Path(path).resolve()
    check_writable(target)
    header = {
        "kind": kind,
        "version": FORMAT_VERSION,
        "metadata": dict(metadata),
        "libraries": {name: importlib.metadata.version(name) for name in ("jax", "numpy")},
    }
    contents: dict[str, Any] = {**arrays, _HEADER: np.frombuffer(json.dumps(header).encode(), "u1")}
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            np.savez(file, allow_pickle=False, **contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def partial_files(path: PathLike) -> list[Path]:
    """The unfinished files of writes to `path`."""
    target = Path(path).resolve()
    return list(target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.partial"))


def check_writable(path: PathLike) -> None:
    """Fail now, not after the work is done, if `path` cannot become a file."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder: give the name of a file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {target.parent}.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {target}: its folder is read-only.")


def read(path: PathLike, kind: str | None = None) -> Saved:
    """Read a file from `write`; `kind`, if given, is the only kind accepted."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive[_HEADER].tobytes())
                version, found, metadata = header["version"], header["kind"], header["metadata"]
                arrays = {name: archive[name] for name in archive.files if name != _HEADER}
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError, OSError) as error:
            raise ValueError(
                f"{path} is cut short or damaged, or was not written by rmatrix_jax."
            ) from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade rmatrix-jax."
        )
    if kind not in (None, found):
        raise ValueError(f"{path} holds a {found}, not a {kind}.")
    return Saved(found, arrays, metadata)
