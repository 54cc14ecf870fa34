"""The descent, on the device, from random starts to integrable points."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from .._common import least_squares
from .._common.batch import CpuSizes, Kernel, run_batch
from .._common.precision import by_precision
from ..algebra.tensors import Array
from .tracking import correct
from .variety import Variety, jacobian, unit

_MAX_STEPS = 80
# A point counts as integrable below this residual.
RESIDUAL = 1e-13


@dataclass(frozen=True)
class _Descend(Kernel):
    """Levenberg-Marquardt on the unit sphere of a subspace, so that H never shrinks to zero."""

    def init(self, member: tuple[Array, Array], shared: Array, key: jax.Array) -> tuple:
        start, subspace = member
        return least_squares.init(self._linearisation(subspace, shared), start), subspace

    def advance(self, state: tuple, shared: Array) -> tuple:
        fit, subspace = state
        linearise = self._linearisation(subspace, shared)

        def retract(x: Array) -> Array:
            x = (subspace * x[None]).sum(axis=1)
            return x / jnp.linalg.norm(x)

        return least_squares.step(linearise, fit, retract), subspace

    def done(self, state: tuple) -> jax.Array:
        return least_squares.finished(state[0], by_precision(1e-15, 3e-7), _MAX_STEPS)

    def finish(self, state: tuple, shared: Array) -> tuple[Array, Array]:
        return state[0].x, state[0].norm

    def _linearisation(self, subspace: Array, table: Array) -> least_squares.Linearisation:
        def linearise(x: Array) -> tuple[Array, Array]:
            matrix = jacobian(table, jnp.outer(x, x))
            residual = (matrix * x[None]).sum(axis=1) / 3
            return residual, matrix @ (subspace - jnp.outer(x, x.conj()))

        return linearise


def descend(variety: Variety, starts: np.ndarray, subspaces: np.ndarray) -> np.ndarray:
    """The integrable points that the starts lead to. Those that lead to none are dropped."""
    points, norms = run_batch(
        _Descend(),
        (starts, subspaces),
        starts.shape[:1],
        shared=variety.equations.table,
        cpu_sizes=CpuSizes(256, 16),
        progress=False,
    )
    close = norms < by_precision(1e-9, 1e-4)
    # This also brings the points of a 32-bit device to the host's precision.
    subspaces = subspaces[close]
    points = unit((subspaces @ points[close, :, None])[..., 0])
    points, norms = correct(variety.equations, points, steps=12, subspaces=subspaces)
    return points[norms < RESIDUAL]
