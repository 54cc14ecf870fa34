"""What every back end takes and returns.

A back end is a module with

    solve(chain: Chain, request: Request, *, progress=None, checkpoint=None, **options)
        -> Measurement

The caller has checked that the terms, pairs and cuts fit the size. The back end checks only its
own limits and options, and leaves out `chain.offset`. It reports a member that failed in `status`
and does not raise for it.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from spinfs.chain import Array


class Status(IntEnum):
    OK = 0
    UNCONVERGED = 1
    TOO_DEGENERATE = 2  # more ground states than the back end can resolve
    INVALID = 3  # input that could not be checked under a trace, such as NaN


@dataclass(frozen=True)
class Request:
    """The static part of a job, common to the whole batch."""

    sites: int | None  # None is the infinite chain
    periodic: bool = False
    pairs: tuple[tuple[int, int], ...] = ()  # (i, j) with 0 <= i < j < sites
    cuts: tuple[int, ...] = ()  # the entropy of sites 0 .. cut − 1 is wanted for each
    keep_state: bool = False


class Measurement(NamedTuple):
    """Every leaf starts with the chain's batch shape."""

    pairs: Array  # (len(request.pairs), 4, 4): complex, np.kron order, site i first, |0> is Z = +1
    energy: Array  # total, or per site on the infinite chain
    status: Array  # integer Status
    entropies: Array  # (len(request.cuts),): von Neumann, in bits
    # None unless request.keep_state. Exact diagonalisation: 2**sites amplitudes in np.kron order.
    # DMRG: a matrix product state (sites, χ, 2, χ), padded with zeros, whose end bonds use index 0.
    state: Any = None
