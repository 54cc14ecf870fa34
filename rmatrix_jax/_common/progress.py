"""The progress bar of long runs."""

import sys

from tqdm import tqdm

QUIET_SECONDS = 1.0


def progress_bar(total: int | None, label: str, progress: bool | None = None) -> tqdm:
    """A bar to use in `with`. By default it shows on a terminal or in a notebook, after 1 s."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=total,
        desc=label,
        disable=not (watched if progress is None else progress),
        delay=0 if progress else QUIET_SECONDS,
        unit_scale=(total or 0) >= 100_000,
        leave=False,
    )
