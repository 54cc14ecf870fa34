"""`integrability`, `nearest_integrable`, `scan` and `explore`."""

import functools

import numpy as np

import rmatrix_jax as rj
from rmatrix_jax.algebra import reshetikhin

from ..harness import Case


def _dense(d: int, rng: np.random.Generator, size: int) -> tuple:
    return (rng.normal(size=(size, d * d, d * d, 2)).view(complex)[..., 0],)


def _rounded(rng: np.random.Generator, size: int) -> tuple:
    names = rng.choice(rj.catalogue.CLASSES, size)
    members = [rj.catalogue.random_member(name, rng, condition=3) for name in names]
    return (np.stack([member.hamiltonian for member in members]).round(4),)


def _oscillating_field(rng: np.random.Generator, size: int) -> tuple:
    phase, anisotropy = rng.random(2)
    chain = {"XX": 1.0, "YY": anisotropy, "ZZ": 0.3}
    return lambda t: chain | {"Z": np.sin(np.pi * (t + phase))}, (0, size)


def _one_sided_field(rng: np.random.Generator, size: int) -> tuple:
    return (rj.from_paulis({"XX": 1.0, "ZI": rng.uniform(0.2, 2)}),)


def _family(rng: np.random.Generator, size: int) -> tuple:
    return _curved_family(), size, int(rng.integers(2**31))


@functools.cache
def _curved_family() -> object:
    return rj.explore("non-xyz", starts=512).families[0]


CASES = [
    *(
        Case(
            f"integrability, d = {d}",
            lambda H: rj.integrability(H).residual,
            functools.partial(_dense, d),
            (1, size),
            traceable=True,
            baseline=reshetikhin.residual,  # The same formula, batched in NumPy.
        )
        for d, size in ((2, 100_000), (3, 5_000))
    ),
    Case("Integrability.explain", lambda H: rj.integrability(H).explain(), _one_sided_field),
    Case(
        "nearest_integrable",
        lambda H: rj.nearest_integrable(H).hamiltonian,
        _rounded,
        (1, 64),
        traceable=True,
    ),
    Case("scan", rj.scan, _oscillating_field, (1, 30)),
    Case(
        "explore, eight-vertex",
        lambda starts, seed: rj.explore("8-vertex", starts=starts, seed=seed),
        lambda rng, size: (size, int(rng.integers(2**31))),
        (512, 30_000),
    ),
    Case("Family.draw", lambda family, count, seed: family.draw(count, seed), _family, (1, 5_000)),
]
