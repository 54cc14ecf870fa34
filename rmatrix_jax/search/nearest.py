"""The closest Hamiltonian that passes Reshetikhin's test.

It minimises |obstruction(X)|² + w² |X − H|² while the weight w falls to zero, from H itself and
from random points around it, and keeps the closest outcome.
"""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._common import least_squares
from .._common.batch import CpuSizes, Kernel, run_batch
from .._common.placement import (
    Origin,
    apply_resident,
    broadcast_array,
    fetch_to_host,
    is_traced,
    unwrap_scalars,
)
from .._common.precision import by_precision, real_dtype
from .._common.store import PathLike
from ..algebra import reshetikhin
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import Array, namespace, site_dimension, squared_norm, traceless
from .ansatz import Ansatz, as_ansatz, project_on_basis

# A step's Jacobian has this many entries at most: all of d = 5, or a smaller ansatz beyond it.
MAX_JACOBIAN_ENTRIES = 5**10
_MAX_STEPS = 200


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False, eq=False)
class Nearest:
    """The outcome of `nearest_integrable`. A member for which none was found holds NaN.

    Attributes:
        hamiltonian: the closest passing Hamiltonian found, in the units of H.
        distance: the Frobenius norm of its difference from H.
        relative_distance: that distance over the norm of H's traceless part.
        residual: its residual in `integrability`.
    """

    hamiltonian: Array
    distance: Array
    relative_distance: Array
    residual: Array
    origin: Origin = field(default=Origin(), metadata={"static": True})

    KIND: ClassVar[str] = "nearest integrable Hamiltonian"

    @property
    def found(self) -> Array:
        return ~namespace(self.distance).isnan(self.distance)

    def __repr__(self) -> str:
        arrays = ", ".join(f"{k}={value!r}" for k, value in vars(self).items() if k != "origin")
        return f"Nearest({arrays}; {self.origin.describe_result(self.distance)})"

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return dict(vars(self)), {}

    @classmethod
    def from_saved(cls, arrays: dict[str, Any], metadata: dict[str, Any]) -> Nearest:
        return cls(**arrays)


class _Path(NamedTuple):
    fit: least_squares.Fit
    weight: Array
    centre: Array  # the traceless part of H's projection on the ansatz, at norm 1
    residual: Array


@dataclass(frozen=True)
class _Approach(Kernel):
    """One path. Its unknowns are the components of X − centre in the ansatz's basis."""

    real: bool

    def init(self, member: tuple[Array, Array], shared: Array, key: jax.Array) -> _Path:
        centre, attempt = member
        dtype = centre.real.dtype if self.real else centre.dtype
        # Where families cross, the distance is as large as the residual's square root.
        reach = jnp.sqrt(reshetikhin.residual(centre))
        noise = jax.random.normal(key, (len(shared),), dtype) / np.sqrt(len(shared)).item()
        start = jnp.where(attempt > 0, 1.5 * reach, 0) * noise
        weight = jnp.where(attempt > 0, 0.1, 0.3) * reach
        fit = least_squares.init(self._linearisation(centre, weight, shared), start, 0.3)
        return _Path(fit, weight, centre, self._residual(centre, start, shared))

    def advance(self, state: _Path, shared: Array) -> _Path:
        fit, weight, centre, _ = state
        fit = least_squares.step(self._linearisation(centre, weight, shared), fit)
        # The point slides along its family only while the weight is large, so it falls slowly then.
        rate = jnp.where(fit.steps < 16, 0.85, 0.4).astype(weight.dtype)
        rate = jnp.where((fit.rejections == 0) | (fit.rejections > 2), rate, 1)
        unknowns = len(shared)
        fit = fit._replace(
            residual=fit.residual.at[-unknowns:].multiply(rate),
            jacobian=fit.jacobian.at[-unknowns:].multiply(rate),
            damping=jnp.maximum(fit.damping, 0.3 * weight * rate),
        )
        return _Path(fit, weight * rate, centre, self._residual(centre, fit.x, shared))

    def done(self, state: _Path) -> jax.Array:
        converged = ~(state.residual > by_precision(3e-15, 3e-7))
        return converged | least_squares.finished(state.fit, 0.0, _MAX_STEPS)

    def finish(self, state: _Path, shared: Array) -> tuple[Array, Array]:
        return jnp.tensordot(state.fit.x, shared, 1), state.residual

    def _residual(self, centre: Array, x: Array, basis: Array) -> Array:
        moved = traceless(centre + jnp.tensordot(x, basis, 1))
        # Shrinking to a multiple of the identity is no answer.
        return jnp.where(squared_norm(moved) > 1e-6, reshetikhin.residual(moved), jnp.nan)

    def _linearisation(
        self, centre: Array, weight: Array, basis: Array
    ) -> least_squares.Linearisation:
        def residual(x: Array) -> Array:
            broken = reshetikhin.obstruction(centre + jnp.tensordot(x, basis, 1))
            if self.real:  # The obstruction of a Hermitian H is Hermitian: this keeps its norm.
                broken = broken.real + broken.imag
            return jnp.concatenate([broken.ravel(), weight * x])

        return least_squares.linearisation(residual)


def nearest_integrable(
    H: Any,
    *,
    ansatz: Any = None,
    hermitian: bool = False,
    attempts: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Nearest:
    """Find the Hamiltonian closest to H that passes `integrability`.

    This also restores an integrable H that was typed to a few digits. The search is local, so for
    an H far from every family the distance is an upper bound. It never answers with a multiple of
    the identity unless H is one. If it finds nothing it raises, or gives NaN in a batch.

    Args:
        H: densities of shape (..., d*d, d*d).
        ansatz: a mask, named operators or an `Ansatz` that the answer must lie in.
        hermitian: whether the answer must be Hermitian.
        attempts: the number of starting points; by default 16, or fewer where they are costly.

    >>> near = nearest_integrable({"XX": 1.0, "YY": 0.6, "ZZ": 0.3, "Z": 1e-4})
    >>> round(float(near.distance), 6)
    0.000141
    """
    H = as_hamiltonian(H)
    d = site_dimension(H)
    space = _space(ansatz, hermitian, d)
    work = d**6 * len(space.basis) ** 2
    attempts = int(np.clip(2e7 // work, 1, 16)) if attempts is None else attempts
    if not isinstance(attempts, int | np.integer) or attempts < 1:
        raise ValueError(f"attempts must be a positive whole number, not {attempts!r}.")
    shape, basis = (
        (*H.shape[:-2], attempts),
        space.basis if ansatz is not None or hermitian else None,
    )
    precise, projected, centre, scale = apply_resident(
        _centre_problem, H, basis, real=space.hermitian
    )
    moves, residuals = run_batch(
        _Approach(space.hermitian),
        (
            broadcast_array(centre, shape + H.shape[-2:]),
            np.broadcast_to(np.arange(attempts), shape),
        ),
        shape,
        shared=space.basis + 0j,
        seed=seed,
        cpu_sizes=CpuSizes(32, 1),  # The smallest size, so that no batch compiles again.
        label="nearest_integrable",
        progress=progress,
        checkpoint=checkpoint,
    )
    nearest = apply_resident(_closest, precise, projected, scale, moves, residuals)
    if H.ndim == 2 and not is_traced(nearest) and not fetch_to_host(nearest.found):
        raise ValueError(
            "No integrable Hamiltonian but a multiple of the identity was found from this H. "
            "Widen the ansatz, or raise `attempts`."
        )
    return unwrap_scalars(replace(nearest, origin=Origin.from_result(residuals)))


def _centre_problem(H: Array, basis: Array | None, real: bool) -> tuple[Array, ...]:
    """H, its projection on the basis, and that one's unit traceless part and the part's norm."""
    H = reshetikhin.without_noise(H)
    H = H.astype(np.result_type(H.dtype, real_dtype()))
    projected = H if basis is None else project_on_basis(H, basis, real=real)
    centre, scale = reshetikhin.unit_traceless(projected)
    return H, projected, centre[..., None, :, :] + 0j, scale


def _space(ansatz: Any, hermitian: bool, d: int) -> Ansatz:
    unknowns = d**4 if ansatz is None else len(as_ansatz(ansatz).names)
    if unknowns * d**6 > MAX_JACOBIAN_ENTRIES:
        raise ValueError(
            f"At d = {d} the limit is {MAX_JACOBIAN_ENTRIES // d**6} free couplings, and there are "
            f"{unknowns}: give a smaller `ansatz`."
        )
    space = as_ansatz(np.ones((d * d, d * d), bool) if ansatz is None else ansatz, hermitian)
    if space.d != d:
        raise ValueError(f"H has sites of dimension {d}, but the ansatz has d = {space.d}.")
    return space


def _closest(H: Array, projected: Array, scale: Array, moves: Array, residuals: Array) -> Nearest:
    xp = namespace(H, moves)
    size = reshetikhin.unit_traceless(H)[1]
    lengths = xp.where(residuals <= by_precision(1e-12, 2e-6), squared_norm(moves), np.inf)
    # The path from H itself keeps H's symmetries, so it wins unless another is clearly shorter.
    attempt = np.arange(lengths.shape[-1]).reshape((1,) * scale.ndim + (-1,))
    lengths = xp.where(attempt == 0, 0.999 * lengths, lengths)
    is_best = attempt == lengths.argmin(axis=-1, keepdims=True)
    move = xp.where(is_best[..., None, None], moves, 0).sum(-3)
    residual = xp.where(is_best, residuals, 0).sum(-1)
    found = xp.isfinite(lengths.min(axis=-1)) & (scale > by_precision(1e-12, 1e-5) * size)
    # A multiple of the identity passes as it is.
    trivial = (size == 0) & (scale <= 1e-12 * xp.abs(H).max((-2, -1)))
    move = xp.where(trivial[..., None, None], 0, move)
    answer = xp.where(
        (found | trivial)[..., None, None], projected + scale[..., None, None] * move, np.nan
    )
    unit = xp.where(size > 0, size, 1)
    relative = xp.sqrt(squared_norm((answer - H) / unit[..., None, None]))
    residual = xp.where(found, residual, xp.where(trivial, 0, np.nan))
    return Nearest(answer, relative * unit, relative, residual)
