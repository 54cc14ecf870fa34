from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
import sympy
lazy import quimb
lazy import qutip

import rmatrix_jax as rj

H = np.array([[1, 0, 0, 3], [0, -1, 2, 0], [0, 4, -1, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "form",
    [
        *(lambda H, kind=kind: H.astype(kind) for kind in ("i1", "f2", "f4", "c16", "g")),
        lambda H: jnp.asarray(H, jnp.bfloat16),
        lambda H: [[Fraction(int(x)) for x in row] for row in H],
        lambda H: H.reshape(2, 2, 2, 2),
        np.ndarray.tolist,
        scipy.sparse.csr_array,
        sympy.Matrix,
    ],
)
def test_every_form_gives_the_same_matrix(form):
    np.testing.assert_array_equal(rj.as_hamiltonian(form(H)), H)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_quimb_and_qutip_operators():
    forms = [
        quimb.pauli("X") & quimb.pauli("Y"),
        quimb.pauli("X", sparse=True) & quimb.pauli("Y", sparse=True),
        qutip.tensor(qutip.sigmax(), qutip.sigmay()),
    ]
    for found in (*map(rj.as_hamiltonian, forms), *rj.as_hamiltonian(forms)):
        np.testing.assert_array_equal(found, np.kron([[0, 1], [1, 0]], [[0, -1j], [1j, 0]]))


def test_four_equal_axes_that_could_be_a_batch_are_one():
    assert rj.as_hamiltonian(np.zeros((4, 4, 4, 4))).shape == (4, 4, 4, 4)
    assert rj.as_hamiltonian(np.zeros((3, 3, 3, 3))).shape == (9, 9)


def test_pauli_strings_broadcast_and_trace():
    expected = [np.diag([1.0 + h, -1, -1, 1 - h]) for h in (0.0, 0.5)]
    fields = np.array([0, 0.5])
    np.testing.assert_allclose(rj.from_paulis({"ZZ": 1, "Z": fields}), expected)
    np.testing.assert_allclose(
        jax.vmap(lambda h: rj.from_paulis({"ZZ": 1, "Z": h}))(fields), expected
    )


@pytest.mark.parametrize("spin", [0.5, 1, 2.5])
def test_spin_operators_obey_the_algebra(spin):
    x, y, z = rj.spin_operators(spin)
    np.testing.assert_allclose(x @ y - y @ x, 1j * z, atol=1e-14)
    np.testing.assert_allclose(
        x @ x + y @ y + z @ z, spin * (spin + 1) * np.eye(len(x)), atol=1e-14
    )


@pytest.mark.parametrize(
    ("H", "cause"),
    [
        ([[1, 2], [3]], "same length"),
        (sympy.eye(4) * sympy.Symbol("J"), "symbols"),
        ({"XQ": 1}, "Pauli letter"),
        ({"XIX": 1}, "3 sites"),
        ({"XX": [1, 2], "Z": [1, 2, 3]}, "broadcast"),
        ("XYZ", "text"),
    ],
)
def test_bad_input_names_its_cause(H, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        rj.as_hamiltonian(H)


@pytest.mark.parametrize("field", ["scale", "shift", "basis"])
def test_a_gauge_refuses_arrays_that_would_broadcast_along_columns(field):
    with pytest.raises(ValueError, match="not batches"):
        rj.Gauge(**{field: np.arange(4.0)})
