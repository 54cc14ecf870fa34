import numpy as np

from rmatrix_jax.search.ansatz import as_ansatz
from rmatrix_jax.search.galois import conjugate_points
from rmatrix_jax.search.tracing import describe, escapes, trace
from rmatrix_jax.search.variety import Variety, unit
from rmatrix_jax.symbolic import catalogue


def traced(variety, H, rng):
    point = unit(variety.points(H + 0j))
    return describe(trace(variety, point, rng), point, rng)


def test_a_walk_that_slipped_on_to_a_neighbour_does_not_merge_the_two(rng):
    variety = Variety(as_ansatz([[1, 1, 1, 1], [0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 1]]))
    first, second = (
        traced(variety, each, rng)
        for each in (catalogue.model("class1").hamiltonian, catalogue.model("class2").hamiltonian)
    )
    walkers = np.concatenate([first.points[:16], second.points[:16]])
    span = np.linalg.svd(walkers)[2][: len(first.span) + 1]
    slipped = type(first)(variety, span, walkers @ span.conj().T, first.dimension, first.nullity)
    repaired = describe(slipped, first.points[0], rng)
    assert repaired.misfit(first.points).max() < 1e-10 < 1e-4 < repaired.misfit(second.points).min()


def test_a_crossing_is_part_of_a_larger_family(rng):
    variety = Variety(as_ansatz(["XX", "YY", "ZZ", "Z"]))
    crossing = traced(variety, variety.ansatz.hamiltonian([1.0, 0.6, 0, 0]), rng)
    assert (crossing.dimension, crossing.nullity) == (2, 4)
    assert escapes(crossing, rng)[0]


def test_a_square_root_leads_to_the_conjugate_family(rng):
    doublets = as_ansatz("su2xsu2")
    A, E, H, L = (doublets.operators[doublets.names.index(name)] for name in "AEHL")
    ansatz = as_ansatz({"a": A + E, "b": H + 2 * L})
    variety = Variety(ansatz)
    ray = traced(variety, ansatz.hamiltonian([np.sqrt(2), 1]), rng)
    assert str(ray.ideal.expressions(ansatz.names)) == "[a - sqrt(2)*b]"
    ((a, b),) = conjugate_points(ray, rng) @ variety.to_couplings
    np.testing.assert_allclose(a / b, -np.sqrt(2), atol=1e-12)
