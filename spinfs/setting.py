"""A chain with its size, boundary, temperature and back end, all checked against one another."""

import numbers
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rmatrix_jax._common.placement import (
    broadcast_array,
    compute_extremes,
    fetch_to_host,
    is_traced,
)
from spinfs.backends.fermions import fermion_axes
from spinfs.chain import Array, Chain, Terms, common_shape, normalise, real_array

BACKENDS = ("fermions", "exact", "dmrg", "quimb")
# Up to here an open chain's exact answer comes sooner than DMRG can compile.
_EXACT_OPEN_SITES = 16
_DRIVER_OPTIONS = {"progress", "checkpoint"}
_DMRG_OPTIONS = {"tolerance", "max_bond"}


@dataclass(frozen=True)
class Setting:
    chain: Chain
    beta: Array | None  # of the batch's shape; None is zero temperature
    sites: int | None  # None is the infinite chain
    periodic: bool
    backend: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.sites is not None and not self.periodic

    @property
    def is_traced(self) -> bool:
        return is_traced(self.chain, self.beta)

    def fetch_arrays(self) -> Setting:
        """The same job with its arrays on the host."""
        return replace(self, chain=fetch_to_host(self.chain), beta=fetch_to_host(self.beta))

    def members(self, chosen: np.ndarray) -> Setting:
        """The members where `chosen` is true, as a job of their own with no checkpoint."""
        beta = None if self.beta is None else self.beta[chosen]
        options = self.options | {"checkpoint": None}
        return replace(self, chain=self.chain[chosen], beta=beta, options=options)


def read_setting(
    terms: Terms | Chain,
    needs_state: bool = False,
    /,
    *,
    sites: int | None = None,
    boundary: str | None = None,
    beta: Any = None,
    backend: str | None = None,
    **options: Any,
) -> Setting:
    """Check the options that all observables share, and choose the back end."""
    chain = normalise(terms, resident=True)
    if boundary not in (None, "periodic", "open"):
        raise ValueError(f"boundary is 'periodic' or 'open', not {boundary!r}.")
    if sites is None and boundary == "open":
        raise ValueError("An open chain needs a length: give sites=.")
    if sites is not None:
        sites = whole_number(sites, "sites", 2, cure=" Leave it out for the infinite chain.")
        if chain.span > sites:
            raise ValueError(
                f"The term {max(chain.strings, key=len)!r} covers {chain.span} sites, but the "
                f"chain has {sites}. Use more sites or a shorter term."
            )
    chain = chain.without_zeros()
    if beta is not None:
        if needs_state:
            raise ValueError("A state and its block entropy are the ground state's: omit beta=.")
        chain, beta = _with_beta(chain, beta)
    periodic = sites is not None and boundary != "open"
    setting = Setting(chain, beta, sites, periodic, backend or "", options)
    setting = replace(setting, backend=_backend(setting, needs_state))
    _check_options(setting)
    return setting if setting.backend == "fermions" else setting.fetch_arrays()


def whole_number(value: Any, name: str, low: int, high: float = np.inf, cure: str = "") -> int:
    if is_traced(value):
        raise TypeError(f"{name} sets the size of the job, so under jit it must be static.")
    value = value.item() if getattr(value, "shape", None) == () else value
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and low <= value <= high and value % 1 == 0):
        limits = f"at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number, {limits}, not {value!r}.{cure}")
    return int(value)


def _with_beta(chain: Chain, beta: Any) -> tuple[Chain, Array | None]:
    beta = real_array(beta, "beta", allow_infinite=True, resident=True)
    shape = common_shape({"the chain": chain.batch_shape, "beta": beta.shape})
    if not is_traced(beta) and beta.size:
        lowest = compute_extremes(beta)[0]
        if lowest < 0:
            raise ValueError(f"beta is 1/T and cannot be negative, but it reaches {lowest}.")
        if np.isinf(lowest):
            return chain.broadcast_to(shape), None
    return chain.broadcast_to(shape), broadcast_array(beta, shape)


def _backend(setting: Setting, needs_state: bool) -> str:
    backend, sites = setting.backend, setting.sites
    if backend and backend not in BACKENDS:
        raise ValueError(f"backend is one of {', '.join(map(repr, BACKENDS))}, not {backend!r}.")
    if needs_state and sites is None:
        raise ValueError("A state and its block entropy need a finite chain: give sites=.")
    free = fermion_axes(setting.chain.strings) is not None
    if not free and (backend == "fermions" or (sites is None and not backend)):
        raise ValueError(
            f"The terms {', '.join(setting.chain.strings)} are not free fermions (XX, YY, XY, YX "
            "and Z, or the same with the axes renamed), the only chains that can be infinite. "
            "Give sites= for a ring of up to 24, and also boundary='open' for a longer chain."
        )
    if backend == "fermions" and (setting.is_open or needs_state):
        raise ValueError(
            "Free fermions give the pairs and the energy of a ring or of the infinite chain. "
            "For an open chain, a state or a block entropy, leave out backend=."
        )
    if backend in ("dmrg", "quimb") and (not setting.is_open or setting.beta is not None):
        raise ValueError(
            "DMRG finds the ground state of an open chain: give sites= and boundary='open', and "
            "no beta=. For a ring or a thermal state, leave out backend=."
        )
    if backend:
        return backend
    if not setting.is_open:
        return "fermions" if free and not needs_state else "exact"
    return "exact" if setting.beta is not None or (sites or 0) <= _EXACT_OPEN_SITES else "dmrg"


def _check_options(setting: Setting) -> None:
    for name in setting.options.keys() - _DRIVER_OPTIONS:
        if name not in _DMRG_OPTIONS:
            raise TypeError(
                f"Unknown option {name!r}. All observables take sites, boundary, backend, progress "
                "and checkpoint, and DMRG also takes tolerance and max_bond."
            )
        if setting.backend not in ("dmrg", "quimb"):
            raise ValueError(
                f"{name}= belongs to DMRG, but the back end here is {setting.backend!r}. "
                "Leave it out, or give backend='dmrg'."
            )
