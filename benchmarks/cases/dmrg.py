"""DMRG through the public calls, on points drawn over the paper's ranges."""

import functools

import numpy as np

import spinfs
from spinfs.models import long_range_xy, xyz

from ..dmrg_peers import RANGES
from ..harness import Case

_OPEN = {"sites": 60, "boundary": "open"}


def _xyz(rng: np.random.Generator, count: int) -> tuple[dict]:
    return (xyz(*(rng.uniform(size=(count, 3)) * RANGES).T),)


def _long_range(rng: np.random.Generator, count: int) -> tuple[dict]:
    h, gamma, alpha = rng.uniform([0, 0.3, 1], [2.5, 1, 3], size=(count, 3)).T
    return (long_range_xy(h, gamma, alpha, reach=3),)


_negativity = functools.partial(spinfs.log_negativity, **_OPEN)

CASES = [
    Case("log_negativity, DMRG", _negativity, _xyz, (1, 32)),
    Case("log_negativity, long-range DMRG", _negativity, _long_range, (1, 8)),
    Case("log_negativity, quimb", functools.partial(_negativity, backend="quimb"), _xyz),
    Case("block_entropy, DMRG", functools.partial(spinfs.block_entropy, **_OPEN), _xyz, (1, 32)),
    Case("ground_state, DMRG", functools.partial(spinfs.ground_state, **_OPEN), _xyz, (1, 32)),
]
