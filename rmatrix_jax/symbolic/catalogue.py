"""Known solutions of the Yang-Baxter equation, each with its Hamiltonian and exact R-matrix.

`CLASSES` names the 14 classes of two-state models and the families A and B. `NAMES` adds the
chains "XXX", "XXZ" and "XYZ" and, with larger sites, "SU" (n), "SO" (n), "TB"
(Takhtajan-Babujian), "ZF" (Zamolodchikov-Fateev) and "TL" (Temperley-Lieb).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import sympy

from ..algebra.gauge import Gauge, random_basis
from ..algebra.tensors import permute
from . import functions
from .elliptic import cn, dn, jacobi, sn
from .formula import Formula, Rows
from .larger_sites import LARGER_SITES
from .triangular_classes import TRIANGULAR_CLASSES
from .vertex_classes import HEISENBERG_CHAINS, VERTEX_CLASSES
lazy from . import functions_sympy

__all__ = [
    "CLASSES",
    "NAMES",
    "Model",
    "cn",
    "defaults",
    "dn",
    "examples",
    "model",
    "random_member",
    "sn",
    "symbolic",
    "xyz_couplings",
]

FORMULAS = VERTEX_CLASSES | TRIANGULAR_CLASSES | HEISENBERG_CHAINS | LARGER_SITES
CLASSES = (*VERTEX_CLASSES, *TRIANGULAR_CLASSES)
NAMES = tuple(FORMULAS)

_MAX_STATES = 16


@dataclass(frozen=True, eq=False)
class Model:
    """A member of the catalogue, possibly in another gauge. Make one with `model`."""

    name: str
    parameters: Mapping[str, Any]
    gauge: Gauge = field(default_factory=Gauge, repr=False)

    @property
    def hamiltonian(self) -> np.ndarray:
        """H = P R'(0), with the parameters' batch shape in front."""
        rows = FORMULAS[self.name].hamiltonian(**self.parameters)
        return self.gauge.hamiltonian(stack_rows(rows))

    def R(self, u: ArrayLike) -> np.ndarray:
        """R at any complex u, with shape batch + shape(u) + (d*d, d*d) and R(0) = P."""
        return self.gauge.r_matrix(self._standard_r)(np.asarray(u, dtype=complex))

    def _standard_r(self, u: np.ndarray) -> np.ndarray:
        parameters = {
            key: value if key == "n" else np.asarray(value, complex)[(..., *[None] * u.ndim)]
            for key, value in self.parameters.items()
        }
        rate, rows = FORMULAS[self.name].braid(functions, u, **parameters)
        return np.exp(rate * u)[..., None, None] * permute(stack_rows(rows))


def stack_rows(rows: Rows) -> np.ndarray:
    """A batch of matrices from rows whose entries broadcast."""
    entries = np.stack(np.broadcast_arrays(*(entry for row in rows for entry in row)), axis=-1)
    return entries.reshape(*entries.shape[:-1], len(rows), len(rows)) * 1.0


def model(name: str, *, gauge: Gauge | None = None, **parameters: ArrayLike) -> Model:
    """The named model. Omitted parameters take their `defaults`, and arrays make a batch.

    >>> xxz = model("XXZ", delta=0.25)
    >>> xxz.hamiltonian[1].tolist()
    [0.0, -0.25, 2.0, 0.0]
    >>> xxz.R([0.1, 0.2j]).shape
    (2, 4, 4)
    """
    name = _known(name, parameters)
    values = {key: _numbers(key, value) for key, value in (defaults(name) | parameters).items()}
    _check_domain(name, values)
    if "n" in values:
        values["n"] = int(values["n"])
    # Broadcasting now gives every entry of H and R the batch shape.
    shape = np.broadcast_shapes(*map(np.shape, values.values()))
    for key in values.keys() - {"n"}:
        values[key] = np.broadcast_to(values[key], shape) if shape else values[key]
    return Model(name, values, gauge or Gauge())


def defaults(name: str) -> dict[str, Any]:
    """A model's parameters, with the values that they take when omitted.

    >>> defaults("XYZ")
    {'jx': 1.0, 'jy': 0.6, 'jz': 0.3}
    """
    return dict(FORMULAS[_known(name, {})].defaults)


def _known(name: str, parameters: Mapping[str, Any]) -> str:
    """The catalogue's spelling of a name, after checking it and the parameters' names."""
    spelling = {known.lower(): known for known in NAMES}.get(str(name).lower())
    if spelling is None:
        raise ValueError(f"The catalogue has no model {name!r}. Choose from {', '.join(NAMES)}.")
    allowed = FORMULAS[spelling].defaults
    if unknown := sorted(parameters.keys() - allowed.keys()):
        raise ValueError(
            f"{spelling} has no parameter {unknown[0]!r}. It takes {', '.join(allowed) or 'none'}."
        )
    return spelling


def _numbers(key: str, value: Any) -> Any:
    try:
        array = np.asarray(value, dtype=complex)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{key} must be a number or an array; `symbolic` takes symbols."
        ) from error
    if not np.isfinite(array).all():
        raise ValueError(f"{key} must be finite, but it has NaN or infinity.")
    array = array if array.imag.any() else array.real
    return array if array.ndim else array.item()


def _check_domain(name: str, values: Mapping[str, Any]) -> None:
    if "n" in values:
        least = 3 if name == "SO" else 2
        if np.ndim(values["n"]) or values["n"] not in range(least, _MAX_STATES + 1):
            raise ValueError(f"{name} needs n to be one integer from {least} to {_MAX_STATES}.")
    if name == "TL" and np.any(values["q"] == 0):
        raise ValueError("TL needs q to be non-zero.")
    if name == "class1":
        left, right = values["a1"] * values["a3"], values["a2"] * values["a4"]
        if not np.allclose(left, right, rtol=1e-12, atol=0):
            raise ValueError("class1 needs a1*a3 = a2*a4. Give all four, so that they satisfy it.")


def symbolic(name: str, **parameters: Any) -> tuple[Any, Any]:
    """H and R(u) as SymPy matrices, with a symbol for every coupling that is not given.

    Give a coupling its value here, not by substitution, to get the limit where the general
    formula divides by zero. In class 1, a4 is a1 a3 / a2 unless it is given.

    >>> H, R = symbolic("XXX")
    >>> R[1, 1]
    2*j*u*exp(-j*u)
    """
    name = _known(name, parameters)
    formula: Formula = FORMULAS[name]
    values = {key: sympy.Symbol(key) for key in formula.defaults}
    values |= {"n": sympy.S(formula.defaults["n"])} if "n" in values else {}
    values |= {key: sympy.sympify(value, strict=True) for key, value in parameters.items()}
    if name == "class1":
        if "a4" not in parameters and values["a2"] != 0:
            values["a4"] = values["a1"] * values["a3"] / values["a2"]
        sides = values["a1"] * values["a3"], values["a2"] * values["a4"]
        if not all(side.is_number for side in sides) and (sides[0] - sides[1]).expand() != 0:
            raise ValueError("class1 needs a1*a3 = a2*a4. Leave out a4, and it will be set so.")
    numbers = {key: complex(value) for key, value in values.items() if value.is_number}
    if name != "class1" or numbers.keys() >= {"a1", "a2", "a3", "a4"}:
        _check_domain(name, defaults(name) | numbers)
    u = functions_sympy.U
    rate, rows = formula.braid(functions_sympy, u, **values)
    R = sympy.Matrix(permute(np.array(rows, dtype=object))) * sympy.exp(rate * u)
    return sympy.Matrix(formula.hamiltonian(**values)), R


def random_member(
    name: str, seed: int | np.random.Generator = 0, *, condition: float | None = None
) -> Model:
    """A member with standard complex normal couplings.

    With `condition` it is also in a random gauge: a basis with up to that condition number, a
    complex scale and shift, and perhaps swapped sites and a transposition.

    >>> random_member("8v2", seed=1, condition=5).hamiltonian.shape
    (4, 4)
    """
    rng = np.random.default_rng(seed)

    def normal() -> complex:
        return complex(*rng.normal(size=2)) / 2**0.5

    name = _known(name, {})
    values: dict[str, Any] = {key: normal() for key in defaults(name) if key != "n"}
    if name == "class1":
        values["a3"], values["a4"] = values["a2"] * values["a3"], values["a1"] * values["a3"]
    member = model(name, **values)
    if condition is None:
        return member
    gauge = Gauge(
        basis=random_basis(rng, round(len(member.hamiltonian) ** 0.5), condition),
        scale=np.exp(complex(rng.uniform(-0.5, 0.5), rng.uniform(-np.pi, np.pi))),
        shift=normal(),
        swap=bool(rng.integers(2)),
        transpose=bool(rng.integers(2)),
    )
    return Model(name, member.parameters, gauge)


def xyz_couplings(eta: ArrayLike, m: ArrayLike) -> dict[str, Any]:
    """The couplings of "XYZ" for Baxter's η and m, scaled to jx + jy = 2. XXZ has m = 0.

    >>> round(xyz_couplings(np.pi / 3, 0)["jz"], 12)
    -0.5
    """
    s, c, d = jacobi(2 * np.asarray(eta), 1, m)
    split = np.sqrt(np.asarray(m, dtype=complex)) * s**2
    couplings = {"jx": 1 + split, "jy": 1 - split, "jz": c * d}
    return {key: _numbers(key, value) for key, value in couplings.items()}


def examples() -> dict[str, Model]:
    """Every model that the R-matrix paper trains on, by figure or equation and name.

    >>> examples()["figure 4: 6v1"].parameters
    {'a1': 0.3, 'b1': 0.45, 'b2': 0.6, 'c1': 0.4, 'c2': 0.25}
    """
    delta = np.cos(2 * np.pi / 3)
    conjugation = Gauge(basis=np.array([[0.4, 0.5], [-1.2, 1.0]]))
    found = {
        "figure 3": model("XYZ", **xyz_couplings(np.pi / 3, 0.6)),
        "figure 4": model("6v1"),
        "figure 5": model("class1"),
        "figure 6": model("XXZ", gauge=conjugation, delta=delta),
        "figure 8": model("6v1"),
        "figure 9": model("class4", a1=0.5, a2=0.3, a3=0.4, a4=0.9),
        "figure 15": model("4v"),
        "figure 16": model("6v2"),
        "figure 17": model("7v1"),
        "figure 18": model("7v2"),
        "figure 19": _figure_19(b1=0.4, eta=0.8, m=0.5, delta1=1.3, delta2=0.7),
        "figure 20": _figure_20(b1=0.4, alpha=0.5, beta=0.7, delta1=0.3, delta2=0.2),
        "figure 21": model("8v3"),
        "figure 22a": model("class2"),
        "figure 22c": model("class3"),
        "figure 22e": model("class4"),
        "figure 23": model("class5"),
        "figure 24": model("class6"),
        "figure 28": model("XXZ", delta=delta),
        "equation 4.14": model("6v1", a1=0.7, b1=0.6, b2=0.8, c1=0.5, c2=0.9),
        "equation B.4": model("6v1"),
    }
    return {f"{place}: {member.name}": member for place, member in found.items()}


def _figure_19(b1: float, eta: float, m: float, delta1: float, delta2: float) -> Model:
    s, c, d = jacobi(2 * eta, 1, m)
    corner = m**0.5 * s
    return model("8v1", a1=b1 + c * d / s, b1=b1, c1=1 / s, d1=delta1 * corner, d2=delta2 * corner)


def _figure_20(b1: float, alpha: float, beta: float, delta1: float, delta2: float) -> Model:
    root = (beta**2 - alpha**2) ** 0.5
    return model(
        "8v2", a1=b1 + alpha / root, b1=b1, c1=beta / root, d1=delta1 / root, d2=delta2 / root
    )
