"""The conserved charges Q₂, Q₃, … on a ring: by the boost from H, or from R's transfer matrix."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._common.placement import fetch_to_host, is_traced
from .._common.precision import epsilon
from . import reshetikhin
from .inputs import as_hamiltonian
from .tensors import mean_eigenvalue, permute, site_dimension, trace_last, traceless
from .transfer import check_ring, monodromy

_CIRCLE = np.exp(2j * np.pi * np.arange(48) / 48)


def charges(source: Any, sites: int, highest: int = 4) -> np.ndarray:
    """Q₂ to Q_highest on a ring, with shape (..., highest − 1, d^sites, d^sites).

    Qₙ₊₁ is the n-th derivative of log T(u) at 0, so Q₂ is the ring's Hamiltonian. The others are
    made traceless, which removes R's free scalar factor.

    Args:
        source: densities H, whose charges come from the boost operator; or one `Solution` or
            catalogue model, whose charges come from its transfer matrix.

    >>> Q2, Q3, Q4 = charges({"XX": 1.0, "YY": 0.6, "ZZ": 0.3}, sites=5)
    >>> np.allclose(Q3 @ Q4, Q4 @ Q3)
    True
    """
    has_r_matrix = hasattr(source, "R")
    source = fetch_to_host(source if has_r_matrix else as_hamiltonian(source))
    H = reshetikhin.without_noise(as_hamiltonian(source.hamiltonian) if has_r_matrix else source)
    if is_traced(H):
        raise TypeError("charges needs the values of H, so call it outside jit and vmap.")
    if not isinstance(highest, int | np.integer) or highest < 2:
        raise ValueError(f"highest must be a whole number from 2 up, not {highest!r}.")
    check_ring(site_dimension(H), sites, least=highest)
    if has_r_matrix and H.ndim > 2:
        raise ValueError("Give one member of the batch at a time, as in solution[i].")
    if has_r_matrix:
        return np.stack(
            [_on_ring(H, site_dimension(H), sites), *_from_r(source, H, sites, highest)]
        )
    allowed = reshetikhin.tolerance(H, reshetikhin.default_tolerance(H))
    if not (reshetikhin.residual(H) <= allowed).all():
        raise ValueError(
            "H fails Reshetikhin's test, so the boost gives no conserved charges. "
            "`integrability(H).explain()` looks for a density that passes."
        )
    shape = (highest - 1, *(site_dimension(H) ** sites,) * 2)
    found = np.empty(H.shape[:-2] + shape, np.result_type(H.dtype, float))
    for index in np.ndindex(H.shape[:-2]):
        found[index] = _by_boost(H[index], sites, highest)
    return found


def _by_boost(H: np.ndarray, sites: int, highest: int) -> np.ndarray:
    d, part = site_dimension(H), traceless(H)
    densities, density = [H], part
    for _ in range(highest - 2):
        density = _boost(part, density)
        densities.append(density)
    return np.stack([_on_ring(density, d, sites) for density in densities])


def _boost(H: np.ndarray, density: np.ndarray) -> np.ndarray:
    """The density of [Σ j Hⱼ, Q], one site longer than Q's."""
    d = site_dimension(H)
    one, length = np.eye(d), round(math.log(len(density), d))

    def commutator(site: int, operator: np.ndarray) -> np.ndarray:
        bond = np.kron(np.kron(np.eye(d**site), H), np.eye(d ** (length - 1 - site)))
        return bond @ operator - operator @ bond

    terms = [commutator(site, np.kron(density, one)) for site in range(length)]
    # Q is conserved, so the unweighted sum is 1⊗J − J⊗1 for a current J; partial traces give J.
    divergence = trace_last(sum(terms) + commutator(0, np.kron(one, density)), d) / d
    current = -divergence
    for _ in range(length):
        current = np.kron(one, trace_last(current, d) / d) - divergence
    return traceless(sum(site * term for site, term in enumerate(terms)) - np.kron(one, current))


def _on_ring(density: np.ndarray, d: int, sites: int) -> np.ndarray:
    states = d**sites
    term = np.kron(density, np.eye(states // len(density)))
    total = np.zeros_like(term)
    for _ in range(sites):
        total += term
        term = term.reshape(d, states // d, d, states // d).transpose(1, 0, 3, 2)
        term = term.reshape(states, states)
    return total


def _from_r(source: Any, H: np.ndarray, sites: int, highest: int) -> list[np.ndarray]:
    """Q₃ onwards, from the Taylor coefficients that Cauchy's integral gives of T(0)⁻¹T(u)."""

    def R(u: Any, v: Any = 0.0) -> np.ndarray:
        values = np.asarray(source.R(u - v))
        return values / mean_eigenvalue(permute(values))[..., None, None]

    def transfer(u: complex) -> np.ndarray:
        return monodromy(R, u, sites).trace(axis1=0, axis2=2)

    shift = transfer(0.0)
    radius = _radius(R, source, H, highest)
    series = np.zeros((highest, *shift.shape), complex)
    for point in _CIRCLE:
        value = shift.conj().T @ transfer(radius * point)
        series += np.multiply.outer(point ** -np.arange(highest), value / len(_CIRCLE))
    # The coefficients commute, so u d/du log T follows from T′ = T (log T)′ order by order.
    slopes: list[np.ndarray] = []
    for n in range(1, highest):
        slopes.append(n * series[n] - sum(x @ series[n - k] for k, x in enumerate(slopes, 1)))
    found = [traceless(x) * math.factorial(n - 1) / radius**n for n, x in enumerate(slopes, 1)]
    return [Q if np.iscomplexobj(H) else Q.real for Q in found[1:]]


def _radius(R: Callable[[Any], np.ndarray], source: Any, H: np.ndarray, highest: int) -> float:
    """A circle with any pole well outside, and large enough to show R's derivatives."""
    size = np.linalg.norm(traceless(H), 2)
    noise = max(100 * epsilon(H), float(getattr(source, "error", 0)))
    radius = min(0.5 / (size or 1), getattr(source, "imag_max", np.inf))
    # Each order divides the noise by radius·size, and a third of the digits must be left.
    while radius > 0 and (not size or (radius * size) ** (highest - 1) >= noise ** (2 / 3)):
        with np.errstate(all="ignore"):  # A large shift can overflow, and then this fails.
            if np.abs(np.fft.fft(R(radius * _CIRCLE), axis=0)[24:]).max() <= 48 * noise:
                return radius
        radius /= 2
    raise ValueError(
        f"This R is not known far or well enough off the real axis to give Q{highest}. Give H, to "
        "use the boost, or a solution with the default u_max."
    )
