"""What a subcommand has to say, for people and for programs."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_LISTED_FAILURES = 10


@dataclass
class Report:
    verdict: bool
    lines: list[str] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)

    def add(self, *lines: str, **fields: Any) -> None:
        self.lines += lines
        self.fields |= fields

    def add_failures(self, verdicts: np.ndarray) -> None:
        """Name the first members of a batch that failed."""
        failed = [str(index.tolist()) for index in np.argwhere(~verdicts)[: _LISTED_FAILURES + 1]]
        if len(failed) > _LISTED_FAILURES:
            failed[-1] = "and more; --json has them all"
        if failed:
            self.add("Failed: " + ", ".join(failed))

    def as_text(self) -> str:
        return "\n".join(self.lines)

    def as_json(self) -> str:
        return json.dumps(_plain(self.fields), allow_nan=False)


def parts(values: Any) -> dict[str, Any] | None:
    """Numbers that may be complex, in one form for JSON whether they are or not."""
    return None if values is None else {"real": np.real(values), "imag": np.imag(values)}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
