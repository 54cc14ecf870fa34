"""The families that `explore` finds, against what is known about each ansatz."""

import numpy as np
import pytest
import sympy

import rmatrix_jax as rj
from rmatrix_jax._common.precision import by_precision
from rmatrix_jax.search.ansatz import as_ansatz
from rmatrix_jax.symbolic import catalogue


def obstruction(H):
    """‖[Q₂, Q₃]‖ on a ring of four sites, written without the package."""
    d = round(len(H) ** 0.5)
    H = H - np.trace(H) / d**2 * np.eye(d**2)
    term = np.kron(H / np.linalg.norm(H), np.eye(d**2)).reshape((d,) * 8)
    turns = (np.roll(np.arange(4), step) for step in range(4))
    h = [term.transpose(*turn, *(turn + 4)).reshape(d**4, -1) for turn in turns]
    q2, q3 = sum(h), sum(h[i - 1] @ h[i] - h[i] @ h[i - 1] for i in range(4))
    return np.linalg.norm(q2 @ q3 - q3 @ q2)


def relation_sets(found):
    return {(family.dimension, frozenset(map(str, family.relations))) for family in found.families}


def check_families(found, families=None):
    """Fresh members are integrable and obey the exact relations, and no family holds another."""
    assert not found.unconfirmed and not len(found.unplaced)
    symbols = sympy.symbols(found.ansatz.names)
    for family in families or found.families:
        assert family.exact and family.relations_found
        assert not any(relation.atoms(sympy.Float) for relation in family.relations)
        fresh = family.draw(3, seed=1)
        assert max(map(obstruction, fresh)) < 1e-11
        values = sympy.lambdify(symbols, family.relations)(*found.ansatz.couplings(fresh).T)
        assert np.abs(values).max() < 1e-10
        assert found.holding(fresh[0]) == [family]


@pytest.mark.single
@pytest.mark.parametrize("hermitian", [False, True])
def test_the_six_vertex_pattern_has_three_families(hermitian):
    mask = [[1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]]
    found = rj.explore(mask, hermitian=hermitian)
    assert relation_sets(found) == {
        (4, frozenset(["h_1_2", "h_2_1"])),
        (5, frozenset(["h_0_0 - h_3_3"])),
        (5, frozenset(["h_0_0 - h_1_1 - h_2_2 + h_3_3"])),
    }
    assert [family.name for family in found.families] == ["6v2", "6v1", "4v"]
    check_families(found)
    H = found.hamiltonians
    assert max(map(obstruction, H[::50])) < 1e-12
    assert (np.abs(H - H.conj().swapaxes(1, 2)).max() == 0) == hermitian
    assert np.linalg.norm(H - H[:, :1, :1] * np.eye(4)[None], axis=(1, 2)).min() > 0.5
    solution = rj.solve(np.stack([family.hamiltonians[0] for family in found.families]))
    assert solution.solved.all()
    assert max(family.error for family in found.families) < by_precision(1e-12, 1e-4)


def test_spin_one_has_three_rays():
    exchange = sum(np.kron(s, s) for s in rj.spin_operators(1))
    found = rj.explore({"a": exchange, "b": exchange @ exchange})
    assert relation_sets(found) == {(1, frozenset([text])) for text in ("a", "a - b", "a + b")}
    check_families(found)


def test_couplings_keep_their_own_units():
    operators = {"x": {"XX": 1e6}, "y": {"YY": 1e-5}, "z": "ZZ", "h": {"Z": 1e3}}
    assert relation_sets(rj.explore(operators)) == {
        (3, frozenset(["z"])),
        (3, frozenset(["h"])),
        (2, frozenset(["x", "y"])),
    }


def test_the_eight_vertex_pattern_has_the_eight_classes():
    found = rj.explore("8-vertex")
    assert sorted(orbit[0].name for orbit in found.orbits) == sorted(catalogue.CLASSES[:8])
    assert all(len({family.name for family in orbit}) == 1 for orbit in found.orbits)
    assert len(found.families) == 12
    assert rj.integrability(found.hamiltonians).residual.max() < 1e-12
    check_families(found)


@pytest.mark.slow
def test_the_triangular_pattern_has_a_member_of_every_other_class():
    found = rj.explore("non-xyz")
    check_families(found)
    assert rj.integrability(found.hamiltonians).residual.max() < 1e-12
    named = {family.name for family in found.families}
    assert named >= {"class1", "class2", "class3", "class4", "classB"}
    # Class 5 and family A are special members of a larger family, from a sub-pattern.
    H = found.hamiltonians
    hopping = H[:, 1, 2]
    gaps = [H[:, 1, 1] - H[:, 2, 2], H[:, 2, 1] - hopping, H[:, 0, 0] - H[:, 1, 1] - hopping]
    special = H[(np.abs(gaps).max(axis=0) < 1e-10) & (np.abs(hopping) > 0.01)]
    assert {each.name for each in rj.classify(special)} >= {"class5", "classA"}


@pytest.mark.parametrize(("zeros", "name"), [([5, 10], "classA"), ([5, 10, 3], "class5")])
def test_a_sub_pattern_makes_a_family_of_special_members(zeros, name):
    mask = as_ansatz("non-xyz").operators.any(axis=0)
    mask.flat[zeros] = False
    assert name in [family.name for family in rj.explore(mask, starts=1024).families]


@pytest.mark.slow
def test_all_sixteen_entries_give_each_class_in_every_gauge(rng):
    found = rj.explore(np.ones((4, 4), bool), starts=2048)
    check_families(found)
    for name in catalogue.CLASSES:
        assert found.holding(catalogue.random_member(name, rng, condition=3).hamiltonian), name


@pytest.mark.slow
def test_spin_three_halves_has_four_isotropic_chains():
    spins = rj.spin_operators(3 / 2)
    found = rj.explore(rj.Ansatz.from_symmetry(spins), starts=1024)
    total, states = np.linalg.eigh(sum(np.kron(s, s) for s in spins))
    j = np.sqrt(2 * total + 31 / 4).astype(int)
    energies = {
        "permutation": (-1.0) ** j,
        "Temperley-Lieb": 1.0 * (j == 0),
        "Takhtajan-Babujian": np.array([0, 1, 3 / 2, 11 / 6])[j],
        "sp(4)": (-1.0) ** j - 4 / 3 * (j == 0),
    }
    held = [found.holding(states * e[None] @ states.conj().T) for e in energies.values()]
    assert [len(each) for each in held] == [1] * 4
    assert {each[0] for each in held} == set(found.families)


@pytest.mark.slow
def test_the_fifteen_vertex_pattern_holds_su3():
    found = rj.explore("15-vertex", starts=2048)
    assert (len(found.families), len(found.orbits)) == (139, 20)
    check_families(found, [orbit[0] for orbit in found.orbits])
    assert found.holding(rj.permutation(3))


@pytest.mark.slow
def test_the_nineteen_vertex_pattern_holds_su3_and_zamolodchikov_fateev():
    found = rj.explore("19-vertex", starts=2048)
    check_families(found, [orbit[0] for orbit in found.orbits])
    assert found.holding(rj.permutation(3))
    (family,) = found.holding(catalogue.model("ZF", delta=0.7).hamiltonian)
    assert family.contains(catalogue.model("ZF", delta=1.9j).hamiltonian)


@pytest.mark.slow
def test_two_doublets_hold_su4_and_free_electrons():
    found = rj.explore("su2xsu2")
    assert (len(found.families), len(found.orbits)) == (25, 17)
    check_families(found)
    assert found.holding(rj.permutation(4))
    couplings = dict.fromkeys("ABDEGK", 0) | {"C": 1, "F": 1, "H": 1j, "L": -1j}
    H = found.ansatz.hamiltonian([couplings[name] for name in found.ansatz.names])
    assert len(found.holding(H)) == 1
    # On three open sites each spin has the modes 0 and ±√2.
    chain = np.kron(H, np.eye(4)) + np.kron(np.eye(4), H)
    free = np.array(list(np.ndindex(*[2] * 6))) @ (np.sqrt(2) * np.tile([-1, 0, 1], 2))
    np.testing.assert_allclose(np.linalg.eigvalsh(chain), np.sort(free), atol=1e-12)
