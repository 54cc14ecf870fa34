"""What users ask of a chain. `log_negativity` describes the options that all of these share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rmatrix_jax._common.placement import is_traced, unwrap_scalars
from spinfs import quantities
from spinfs.backends.contract import Request
from spinfs.chain import Array, Terms
from spinfs.dispatch import measure_energy, measure_pairs, solve
from spinfs.setting import Setting, read_setting, whole_number

Distances = int | Sequence[int]


def log_negativity(
    chain: Terms, *, distance: Distances = 1, site: int | None = None, **options: Any
) -> Array:
    """The logarithmic negativity log₂(1 + 2N) of two sites, for each member of the batch.

    Args:
        chain: a dict from Pauli strings to couplings, which broadcast into the batch.
        distance: between the two sites. A list adds an axis after the batch's.
        site: the first of the two, counted from 0. By default the pair is at the centre.
        sites: the chain's length. By default it is infinite.
        boundary: "periodic", the default, or "open".
        beta: the inverse temperature, which broadcasts too. By default, the ground state.
        backend: "fermions", "exact", "dmrg" or "quimb", to override the choice.
        progress: whether to show a bar. By default, on a terminal once a second has passed.
        checkpoint: a file from which the same call resumes if it is interrupted.
        tolerance, max_bond: DMRG's own options.

    A member whose ground state was not found is NaN, and a lone chain raises `RuntimeError`.

    >>> from spinfs.models import xy
    >>> log_negativity(xy(h=[0.3, 0.8, 1.5], gamma=[0.5, 0.6, 0.5])).round(4)
    array([0.1786, 0.    , 0.2118])
    """
    return _of_pairs(quantities.log_negativity, read_setting(chain, **options), distance, site)


def negativity(
    chain: Terms, *, distance: Distances = 1, site: int | None = None, **options: Any
) -> Array:
    """N, the size of the negative eigenvalue of two sites' partial transpose.

    >>> print(negativity({"XX": 1, "YY": 1, "ZZ": 1}, sites=2, boundary="open").round(6))
    0.5
    """
    return _of_pairs(quantities.negativity, read_setting(chain, **options), distance, site)


def pair_density(
    chain: Terms, *, distance: Distances = 1, site: int | None = None, **options: Any
) -> Array:
    """The density matrix (..., 4, 4) of two sites, in `np.kron` order with Z = +1 first.

    >>> pair_density({"Z": 1.0}).diagonal().real.round(6)
    array([0., 0., 0., 1.])
    """
    return _of_pairs(quantities.density, read_setting(chain, **options), distance, site)


def correlators(
    chain: Terms, *, distance: Distances = 1, site: int | None = None, **options: Any
) -> Array:
    """⟨σᵃ σᵇ⟩ of two sites, as matrices (..., 3, 3) over X, Y and Z. No mean is subtracted.

    >>> correlators({"ZZ": -1.0, "X": -1.0}, distance=[1, 10])[:, 2, 2].round(4)
    array([0.6366, 0.3627])
    """
    return _of_pairs(quantities.correlators, read_setting(chain, **options), distance, site)


def magnetisation(chain: Terms, *, site: int | None = None, **options: Any) -> Array:
    """⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of one site (..., 3); by default the first of the central pair.

    >>> magnetisation({"ZZ": -1.0, "X": -1.0}).round(4)
    array([0.6366, 0.    , 0.    ])
    """
    setting = read_setting(chain, **options)
    if site is not None and setting.sites is not None:
        last = setting.sites - 1
        if whole_number(site, "site", 0, last) == last:
            return _of_pairs(quantities.second_spin, setting, 1, last - 1)
    return _of_pairs(quantities.first_spin, setting, 1, site)


def energy(chain: Terms, **options: Any) -> Array:
    """The mean energy at `beta`: in total, or per site on the infinite chain.

    >>> print(energy({"ZZ": 1.0}, beta=0.5).round(6))  # −tanh β
    -0.462117
    """
    return unwrap_scalars(measure_energy(read_setting(chain, **options)))


def ground_energy(chain: Terms, **options: Any) -> Array:
    """The lowest energy: in total, or per site on the infinite chain.

    >>> print(ground_energy({"XX": 1, "YY": 1, "ZZ": 1}, sites=4).round(6))
    -8.0
    """
    if options.get("beta") is not None:
        raise TypeError("The ground energy has no beta=. For a thermal state, call spinfs.energy.")
    return energy(chain, **options)


def ground_state(chain: Terms, **options: Any) -> Array:
    """The ground state of a finite chain; at a degeneracy, one of greatest one-site purity.

    Exact diagonalisation gives 2**sites amplitudes in `np.kron` order. DMRG gives a matrix product
    state (sites, χ, 2, χ), padded with zeros, whose end bonds use index 0. The global phase is
    arbitrary.

    >>> abs(ground_state({"XX": 1, "YY": 1, "ZZ": 1}, sites=2, boundary="open")).round(4)
    array([0.    , 0.7071, 0.7071, 0.    ])
    """
    setting = read_setting(chain, True, **options)
    return solve(setting, Request(setting.sites, setting.periodic, keep_state=True)).state


def block_entropy(chain: Terms, *, cut: Distances | None = None, **options: Any) -> Array:
    """The von Neumann entropy, in bits, of the first `cut` sites of `ground_state`.

    By default the block is half the chain. A list of cuts adds an axis after the batch's.

    >>> print(block_entropy({"XX": 1, "YY": 1, "ZZ": 1}, sites=2, boundary="open").round(6))
    1.0
    """
    setting = read_setting(chain, True, **options)
    sites = setting.sites or 0
    cut = sites // 2 if cut is None else cut
    request = Request(sites, setting.periodic, cuts=_listed(cut, "cut", sites - 1))
    return _like(cut, solve(setting, request).entropies, setting)


def _of_pairs(
    quantity: quantities.Quantity, setting: Setting, distance: Distances, site: int | None
) -> Array:
    sites = setting.sites
    distances = _listed(distance, "distance", sites - 1 if sites else np.inf)
    if site is not None:
        last = np.inf if sites is None else sites - (max(distances) if setting.is_open else 0) - 1
        site = whole_number(site, "site", 0, last, " Both sites of the pair must be on the chain.")
    if sites is not None and setting.is_open:
        firsts = [(sites - r) // 2 if site is None else site for r in distances]
    else:
        firsts = [0] * len(distances)
    pairs = tuple((first, first + r) for first, r in zip(firsts, distances, strict=True))
    return _like(distance, measure_pairs(setting, quantity, pairs), setting)


def _listed(value: Any, name: str, high: float) -> tuple[int, ...]:
    several = not is_traced(value) and np.ndim(value) == 1 and len(value) > 0
    cure = "" if high == np.inf else " For a larger one, use more sites."
    return tuple(
        whole_number(each, name, 1, high, cure) for each in (value if several else [value])
    )


def _like(asked: Distances, values: Array, setting: Setting) -> Array:
    """Drop the axis after the batch's, unless a list was asked for."""
    return (
        values if np.ndim(asked) else unwrap_scalars(values.squeeze(len(setting.chain.batch_shape)))
    )
