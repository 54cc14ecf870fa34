"""`explore`: rounds of random starts, sorted into families until no new one turns up."""

import json
from typing import Any

import numpy as np
import threadpoolctl

from .._common.checkpoint import Checkpoint, Progress, fingerprint
from .._common.placement import Origin, describe_devices, get_default_devices
from .._common.precision import real_dtype
from .._common.progress import progress_bar
from .._common.store import PathLike
from .ansatz import as_ansatz
from .assembly import assemble
from .component import Component
from .descent import descend
from .exploration import Exploration, pack, unpack
from .sorting import Sorter
from .starts import Starts
from .variety import Variety

# The result holds a matrix for each start, and 2 GB of them at most.
_MAX_ENTRIES = 2**27
_FIRST_ROUND = 512
# A round's projectors have this many entries at most, which keeps the working memory flat.
_ROUND_ENTRIES = 2**21
# By default the search ends at this multiple of the starts that found the last family.
_PATIENCE = 3
_DEFAULT_LIMIT = 2**16


def explore(
    ansatz: Any,
    *,
    hermitian: bool = False,
    starts: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Exploration:
    """Sample the integrable Hamiltonians in an ansatz, and sort them into families.

    The search is random, so it can miss a family and proves no list complete.

    Args:
        ansatz: a (d*d, d*d) mask of the entries that may be non-zero, a dict of named operators,
            a list of Pauli strings, an `Ansatz`, or one of the names "6-vertex", "7-vertex",
            "8-vertex", "non-xyz", "15-vertex", "19-vertex", "spin-1" and "su2xsu2".
        hermitian: whether to keep to Hermitian H.
        starts: the number of random starts, most of which give a Hamiltonian. By default it goes
            through the largest sub-patterns, and on until the last two thirds of the starts found
            no new family, or up to 65,536.
        checkpoint: a file from which the same call resumes after an interruption.

    >>> for family in explore("6-vertex").families:
    ...     print(family.name, family.dimension, family.relations)
    6v2 5 [h_0_0 - h_1_1 - h_2_2 + h_3_3]
    6v1 5 [h_0_0 - h_3_3]
    4v 4 [h_1_2, h_2_1]
    """
    space = as_ansatz(ansatz, hermitian)
    most = _MAX_ENTRIES // space.d**4
    if starts is not None and not (_is_whole(starts) and 1 <= starts <= most):
        raise ValueError(
            f"starts must be a whole number from 1 to {most} at d = {space.d}, not {starts!r}. "
            "For more, run again with another seed."
        )
    if not _is_whole(seed) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    starts, seed = starts and int(starts), int(seed)
    # The matrices are small, and BLAS threads would only get in each other's way.
    with threadpoolctl.threadpool_limits(1, "blas"):
        search = _Search(Variety(space), starts, seed)
        file = None if checkpoint is None else Checkpoint(checkpoint, search.fingerprint)
        if file:
            search.restore(file.read())
        with progress_bar(search.goal, "explore", progress) as bar:
            while search.done < search.goal:
                search.run_round()
                if file:
                    file.write(search.snapshot(), last=search.done == search.goal)
                bar.total = search.goal
                bar.set_postfix(families=len(search.sorter.components), refresh=False)
                bar.update(search.done - bar.n)
        found = assemble(search.sorter, search.points, np.random.default_rng(seed), progress)
    origin = Origin(describe_devices(get_default_devices(search.done)))
    return Exploration(space, *found, search.done, search.last_discovery, seed, origin)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


class _Search:
    """The state between rounds. A round's random numbers depend on the seed and its place alone."""

    def __init__(self, variety: Variety, starts: int | None, seed: int) -> None:
        self.variety, self.starts, self.seed = variety, starts, seed
        self.sorter, self.source = Sorter(variety), Starts(variety)
        self.points = [self.sorter.unplaced]
        self.done = self.last_discovery = 0

    @property
    def goal(self) -> int:
        patient = max(_PATIENCE * self.last_discovery, self.source.sweep_end)
        return self.starts or min(patient, _DEFAULT_LIMIT)

    @property
    def fingerprint(self) -> str:
        ansatz = self.variety.ansatz
        options = (ansatz.names, ansatz.hermitian, self.starts, self.seed, real_dtype())
        return fingerprint(options, [ansatz.operators, self.variety.basis.round(9) + 0.0])

    def run_round(self) -> None:
        size = max(_FIRST_ROUND, min(self.done // 2, _ROUND_ENTRIES // self.variety.size**2))
        size = min(size - size % _FIRST_ROUND, self.goal - self.done)
        rng = np.random.default_rng([self.seed, 1 + self.done])
        known = list(self.sorter.components)
        ends = descend(self.variety, *self.source.draw(self.done, size, rng))
        self.points.append(self.sorter.sort(ends, rng))
        self.done += size
        if self.sorter.components != known:
            self.last_discovery = self.done

    def snapshot(self) -> Progress:
        arrays, components = pack([each.to_saved() for each in self.sorter.components])
        notes = [list(arrays), components, self.sorter.hits, self.last_discovery]
        text = np.frombuffer(json.dumps(notes).encode(), "u1")
        states = [text, np.concatenate(self.points), self.sorter.unplaced, *arrays.values()]
        return Progress(self.done, states=states)

    def restore(self, snapshot: Progress) -> None:
        if not snapshot.finished:
            return
        text, points, self.sorter.unplaced, *arrays = snapshot.states
        names, components, self.sorter.hits, self.last_discovery = json.loads(text.tobytes())
        saved = unpack(dict(zip(names, arrays, strict=True)), components)
        self.sorter.components = [Component.from_saved(self.variety, *each) for each in saved]
        self.points, self.done = [points], snapshot.finished
