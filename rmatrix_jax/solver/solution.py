"""The result of `solve`, which gives R only where it was verified."""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any, ClassVar

import jax
import numpy as np
from flax import traverse_util

from .._common.placement import (
    Origin,
    apply_resident,
    as_array,
    convert_dtype,
    fetch_to_host,
    is_traced,
    select_elements,
)
from .._common.precision import as_working, epsilon
from ..algebra.tensors import (
    Array,
    dagger,
    namespace,
    permute,
    site_dimension,
)
from ..algebra.yang_baxter import normalise
from . import scalar, spectral
from .networks import PerceptronNetwork, SpectralNetwork
from .problem import Problem
from .verification import Status, verify

Network = SpectralNetwork | PerceptronNetwork


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """R-matrices and the verdicts on them. All arrays start with the batch's shape.

    Attributes:
        status: 0 where solved; `message` explains the other values.
        error: the worst relative Yang-Baxter error at real points that were not trained on.
        tolerance: the largest error that counts as solved.
        residual: H's residual in Reshetikhin's test.
        u_max: R holds on the real interval [−u_max, u_max].
        imag_max: it also holds in the ellipse with semi-axes u_max and imag_max, if that is not 0.
        hamiltonian: P R′(0), by `jax.jvp`.
        target: the H that was given.
        steps: Levenberg-Marquardt steps or Adam epochs taken.
        history: the losses by name after each step, padded with NaN.
        params: the weights of `network`.
    """

    status: Array
    error: Array
    tolerance: Array
    residual: Array
    u_max: Array
    imag_max: Array
    hamiltonian: Array
    target: Array
    steps: Array
    history: dict[str, Array]
    params: Any
    aspect: Array
    network: Network = field(metadata={"static": True})
    origin: Origin = field(default=Origin(), metadata={"static": True})

    KIND: ClassVar[str] = "solution"

    @property
    def solved(self) -> Array:
        """True where the error is small, R(0) = P, P R′(0) = H and Reshetikhin's test passes."""
        return apply_resident(_is_solved, self.status)

    @np.errstate(all="ignore")
    def R(self, u: Any) -> Array:
        """R(u), with shape batch + shape(u) + (d*d, d*d). It is fixed only up to a scalar function.

        For an unsolved H or a u outside the verified region it raises or, under `jit` and in a
        batch, gives NaN. `raw` has no such guard.
        """
        u = _as_points(u)
        if not self.status.ndim and not is_traced(self):
            if fetch_to_host(self.status) != Status.SOLVED:
                raise ValueError(f"{self.message} `raw(u)` gives the unverified network.")
            if not is_traced(u) and not fetch_to_host(apply_resident(_covers_points, self, u)):
                host, points = fetch_to_host((self, u))
                raise ValueError(host._outside(points[~_is_inside(host, points)].ravel()[0]))
        return apply_resident(_evaluate_verified, self, u)

    def braided(self, u: Any) -> Array:
        """Ř(u) = P R(u), which is 1 + uH + … ."""
        return apply_resident(permute, self.R(u))

    @np.errstate(all="ignore")
    def gate(self, tau: Any) -> Array:
        """The unitary two-site gate Ř(iτ) = 1 + iτH + … of an integrable circuit.

        H must be Hermitian, and τ real with |τ| ≤ `imag_max`.
        """
        tau = _as_points(tau)
        if np.iscomplexobj(tau):
            raise ValueError("The gate Ř(iτ) takes a real τ.")
        hermitian = apply_resident(_is_hermitian, self.target, self.tolerance)
        if not is_traced(hermitian) and not hermitian.ndim and not fetch_to_host(hermitian):
            raise ValueError("Ř(iτ) is unitary only for a Hermitian H. Use `braided(1j * tau)`.")
        braided = self.braided(apply_resident(_multiply_by_i, tau))
        return apply_resident(_normalise_gate, braided, hermitian)

    @np.errstate(all="ignore")
    def raw(self, u: Any) -> Array:
        """The network's value at any u, verified or not: for failed fits and extrapolation."""
        return apply_resident(_evaluate_raw, self, _as_points(u))

    @property
    def message(self) -> str:
        """The verdict on one Hamiltonian, in words."""
        if self.status.ndim:
            raise ValueError("A batch has one message for each member: use solution[i].message.")
        host = fetch_to_host(self)
        return _MESSAGES[Status(int(host.status))].format(self=host)

    def __getitem__(self, index: Any) -> Solution:
        if not self.status.ndim:
            raise TypeError("This is the solution for a single Hamiltonian, not for a batch.")
        return select_elements(self, index, self.status.shape)

    def __len__(self) -> int:
        return len(self.status)

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool(fetch_to_host(self.solved))

    def __repr__(self) -> str:
        if is_traced(self) or not hasattr(self.status, "ndim"):
            return f"Solution(status={self.status!r})"
        device = self.origin.describe_result(self.status)
        if not self.status.ndim:
            return f"Solution for d = {site_dimension(self.target)} ({device}). {self.message}"
        solved, error = fetch_to_host((self.solved, self.error))
        worst = f", worst error {error[solved].max():.1e}" if solved.any() else ""
        return f"Solution: {solved.sum()} of {solved.size} solved{worst} ({device})."

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        leaves = {name: value for name, value in vars(self).items() if name != "network"}
        names = [each.name for each in dataclasses.fields(self.network)]
        options = {n: getattr(self.network, n) for n in names if n not in ("parent", "name")}
        return traverse_util.flatten_dict(leaves, sep="."), {"network": options}

    @classmethod
    def from_saved(cls, arrays: dict[str, Any], metadata: dict[str, Any]) -> Solution:
        options = metadata["network"]
        network = (SpectralNetwork if "features" in options else PerceptronNetwork)(**options)
        return cls(**traverse_util.unflatten_dict(arrays, sep="."), network=network)

    def _outside(self, u: Any) -> str:
        off_axis = f"the ellipse that reaches ±{self.imag_max:.6g}i" if self.imag_max else "no more"
        return (
            f"R is not verified at u = {u:.6g}, only on [−{self.u_max:.6g}, {self.u_max:.6g}] and "
            f"{off_axis}. Solve again with a larger u_max for real u, or use `closed_form`. "
            "`raw(u)` extrapolates unchecked."
        )


_MESSAGES = {
    Status.SOLVED: "Solved: the Yang-Baxter error is {self.error:.1e} for |u| ≤ {self.u_max:.4g}.",
    Status.FAILS_RESHETIKHIN: (
        "Not solved: this density has no regular difference-form R-matrix, as it fails "
        "Reshetikhin's test with residual {self.residual:.1e}. `integrability(H).explain()` looks "
        "for a density nearby, or of the same chain, that passes."
    ),
    Status.ERROR_TOO_LARGE: (
        "Not solved: H passes Reshetikhin's test, but the Yang-Baxter error for |u| ≤ "
        "{self.u_max:.4g} is {self.error:.1e}, above {self.tolerance:.1e}. Try a smaller u_max, or "
        "a larger network or longer training through `method`."
    ),
    Status.WRONG_AT_ORIGIN: (
        "Not solved: the network misses R(0) = P or P R′(0) = H by more than {self.tolerance:.1e}. "
        "Train for longer, or from another seed."
    ),
    Status.BAD_INPUT: "Not solved: H must be finite, and u_max finite and positive.",
}


def conclude(
    network: Network, params: Any, problem: Problem, height: Array, steps: Array, history: Any
) -> Solution:
    """Verify one trained network, off the real axis up to `height` times u_max."""
    H, u_max, aspect = problem.H, problem.u_max, problem.aspect

    def evaluate_r(u: Array) -> Array:
        return _evaluate(network, params, u, H, u_max, aspect)

    def evaluate_multiple(x: Array) -> Array:
        if not isinstance(network, SpectralNetwork):
            return permute(network.apply(params, x))
        layer = spectral.Layer.from_params(params)
        layer = layer if np.iscomplexobj(H) else spectral.Layer(*(part.real for part in layer))
        psi = spectral.features(x, aspect, network.features)
        return spectral.braided(layer, problem.slope, x, psi)

    verdict = verify(evaluate_r, evaluate_multiple, problem, height)
    if isinstance(network, SpectralNetwork) and not np.iscomplexobj(H):
        verdict = verdict._replace(hamiltonian=verdict.hamiltonian.real)
    return Solution(
        **verdict._asdict(),
        tolerance=problem.tolerance,
        residual=problem.residual,
        u_max=u_max,
        target=H,
        steps=steps,
        history=history,
        params=params,
        aspect=aspect,
        network=network,
    )


def _as_points(u: Any) -> Array:
    points = as_array(u)
    if points.dtype.kind not in "iufc":
        raise TypeError(f"u must be a number or an array of numbers, not {u!r}.")
    return points if points.dtype.kind in "fc" else convert_dtype(points, float)


def _is_solved(status: Array) -> Array:
    return status == int(Status.SOLVED)


def _is_inside(solution: Solution, u: Array) -> Array:
    """Where u is in the verified region, with shape batch + shape(u)."""
    xp = namespace(u, solution)
    u_max, imag_max = (x[(..., *[None] * u.ndim)] for x in (solution.u_max, solution.imag_max))
    points = u[(None,) * solution.status.ndim]
    height = points.imag / xp.where(imag_max > 0, imag_max, 1)
    inside = xp.hypot(points.real / u_max, height) <= 1 + 8 * epsilon(u, u_max)
    return inside & ((imag_max > 0) | (points.imag == 0))


def _covers_points(solution: Solution, u: Array) -> Array:
    return _is_inside(solution, u).all()


def _evaluate_verified(solution: Solution, u: Array) -> Array:
    R = _evaluate_raw(solution, u)
    valid = _is_inside(solution, u) & _is_solved(solution.status)[(..., *[None] * u.ndim)]
    # A factor, unlike a selection, also makes the derivatives NaN.
    return R * namespace(R).where(valid, 1, np.nan).astype(R.real.dtype)[..., None, None]


def _evaluate_raw(solution: Solution, u: Array) -> Array:
    xp, network, H = namespace(u, solution), solution.network, solution.target
    problem = (xp.asarray(as_working(x)) for x in (H, solution.u_max, solution.aspect))
    R = _evaluate(network, solution.params, as_working(u), *problem)
    is_real = isinstance(network, SpectralNetwork) and np.isrealobj(u) and np.isrealobj(H)
    return xp.asarray(R.real if is_real else R)


def _is_hermitian(H: Array, tolerance: Array) -> Array:
    skew, largest = (abs(matrix).max((-2, -1)) for matrix in (H - dagger(H), H))
    return skew <= tolerance / spectral.natural_reach(H) + 8 * epsilon(H) * largest


def _multiply_by_i(tau: Array) -> Array:
    return 1j * tau


def _normalise_gate(braided: Array, hermitian: Array) -> Array:
    valid = hermitian[(..., *[None] * (braided.ndim - hermitian.ndim))]
    return normalise(braided) * namespace(braided).where(valid, 1, np.nan).astype(braided.dtype)


def _evaluate(
    network: Network, params: Any, u: Array, H: Array, u_max: Array, aspect: Array
) -> Array:
    if isinstance(network, SpectralNetwork):
        return spectral.r_matrix(params, u, H, u_max, aspect)
    return _evaluate_perceptrons(network, params, u, H, u_max)


@functools.partial(jax.jit, static_argnums=0)
def _evaluate_perceptrons(network: Network, params: Any, u: Array, H: Array, u_max: Array) -> Array:
    def one(params: Any, H: Array, u_max: Array) -> Array:
        factor = scalar.factor(scalar.unlearned_shift(H * u_max), u / u_max)
        return network.apply(params, u / u_max) * factor[..., None, None]

    for _ in u_max.shape:
        one = jax.vmap(one)
    return one(params, H, u_max)
