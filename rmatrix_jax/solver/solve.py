"""`solve`: check the input, choose the kernel, and run it over the batch."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from .._common.batch import CpuSizes, Kernel, run_batch
from .._common.placement import (
    Origin,
    apply_resident,
    as_array,
    broadcast_array,
    compute_extremes,
    convert_dtype,
    fetch_to_host,
    is_traced,
    unwrap_scalars,
)
from .._common.precision import by_precision, complex_dtype, epsilon, real_dtype
from .._common.store import PathLike
from ..algebra import reshetikhin
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import Array, permute, site_dimension
from . import patterns
from .adam import Adam, AdamKernel
from .gauss_newton import MAX_UNKNOWNS, GaussNewton, GaussNewtonKernel, select_for_training
from .networks import SpectralNetwork
from .problem import Limits, Request
from .solution import Network, Solution
from .warm_start import DiscKernel, EllipseKernel, get_disc_orders

MAX_DIMENSION = 6
_METHODS = {"gauss-newton": GaussNewton, "adam": Adam}
# Checkpoints of format 1 identify a Gauss-Newton job by this name and these options.
_GaussNewtonIdentity = dataclasses.make_dataclass(
    "GaussNewtonKernel", ["degree", "steps", "cold", "trains"]
)


def solve(
    H: Any,
    u_max: Any = None,
    *,
    method: str | GaussNewton | Adam = "gauss-newton",
    start: Solution | str | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Solution:
    """Find the R-matrix with R(0) = P and P R′(0) = H, and verify it.

    It works under `jax.jit` and `jax.vmap`. An H without such an R-matrix comes back unsolved. For
    a JAX array, the result stays on its devices.

    Args:
        H: densities of shape (..., d*d, d*d) with d ≤ 6, in any form that `as_hamiltonian` takes.
        u_max: R is wanted on [−u_max, u_max]; by default 1/‖H‖, for the spectral norm of the
            traceless part. It broadcasts against the batch.
        method: "gauss-newton", or "adam" for the paper's recipe, or an instance of `GaussNewton`
            or `Adam` with its options.
        start: an earlier solution whose weights to start from, or "cold" for an untrained network.
            By default Gauss-Newton starts from Sutherland's equation, and Adam close to R = P.
        tolerance: the largest error that counts as solved. By default 1e-10, or 1e-4 in 32 bits,
            and 1e-2 for Adam.
        seed: for Adam's first weights and samples.
        checkpoint: a file from which the same call resumes after an interruption.

    >>> solution = solve({"XX": 1.0, "YY": 0.6, "ZZ": 0.3})
    >>> bool(solution.solved), solution.R([0.1, 0.2j]).shape
    (True, (2, 4, 4))
    """
    H = as_hamiltonian(H, MAX_DIMENSION)
    d, options = site_dimension(H), _as_options(method)
    u_max = None if u_max is None else _as_interval(u_max)
    if not (start is None or isinstance(start, Solution) or start == "cold"):
        raise ValueError(f'start must be an earlier Solution or "cold", not {start!r}.')
    if tolerance is not None and not 0 < tolerance < 1:
        raise ValueError(f"The tolerance must lie between 0 and 1, not {tolerance}.")

    if isinstance(options, Adam):
        network: Network = _perceptrons(options, H)
        usual_tolerance, chunk_size = 1e-2, 4
    else:
        network = _spectral_network(options, d, u_max is None, start)
        usual_tolerance, chunk_size = by_precision(1e-10, 1e-4, H), {2: 32, 3: 8}.get(d, 1)
    request, shape = _request(H, u_max, start, network)
    limits = [tolerance or usual_tolerance, reshetikhin.default_tolerance(H), epsilon(H)]
    run_kernel = functools.partial(
        run_batch,
        batch_shape=shape,
        shared=Limits(*np.array([*limits, tolerance is None])),
        seed=seed,
        cpu_sizes=CpuSizes(chunk_size, 1),
        label="solve",
        progress=progress,
    )
    first, fallback, identity = _choose_kernels(options, network, d, u_max is None, start)
    identify = functools.partial(_identify_job, identity)
    solution = run_kernel(first, request, checkpoint=checkpoint, identify=identify)
    if fallback is not None:
        active_mask = apply_resident(select_for_training, solution)
        request = request._replace(start=solution.params)
        solution = run_kernel(fallback, request, rerun=(active_mask, solution))
    return unwrap_scalars(dataclasses.replace(solution, origin=Origin.from_result(solution.status)))


def _choose_kernels(
    options: GaussNewton | Adam, network: Network, d: int, default_interval: bool, start: Any
) -> tuple[Kernel, Kernel | None, Any]:
    """The kernel for all elements, one for those that it leaves inexact, and the job identity."""
    cold = isinstance(start, str)
    if isinstance(options, Adam):
        adam = AdamKernel(options, d, cold)
        return adam, None, adam
    degree = network.features
    training = GaussNewtonKernel(degree, options.steps, is_fallback=start is None)
    # Beyond d = 2 a step costs far more than the whole warm start, so it is taken only on request.
    trains = start is not None or (d == 2 and (degree - 1) * d**4 <= MAX_UNKNOWNS)
    identity = _GaussNewtonIdentity(degree, options.steps, cold, trains)
    if start is not None:
        return training, None, identity
    on_disc = default_interval and degree >= get_disc_orders().polynomial
    warm_start = (DiscKernel if on_disc else EllipseKernel)(degree, options.steps + 1)
    return warm_start, training if trains and options.steps else None, identity


def _identify_job(identity: Any, request: Request) -> tuple[Any, Request]:
    """Format 1 identifies H by its complex value."""
    return identity, request._replace(H=request.H.astype(complex_dtype()))


def _as_options(method: Any) -> GaussNewton | Adam:
    if isinstance(method, GaussNewton | Adam):
        return method
    if not isinstance(method, str) or method not in _METHODS:
        raise ValueError(
            f'method must be "gauss-newton", "adam", GaussNewton(...) or Adam(...), not {method!r}.'
        )
    return _METHODS[method]()


def _as_interval(u_max: Any) -> Array:
    values = as_array(u_max)
    is_valid = values.dtype.kind in "iuf"
    if is_valid and values.size and not is_traced(values):
        low, high = compute_extremes(values)
        is_valid = low > 0 and high < np.inf
    if not is_valid:
        raise ValueError(f"u_max must be real, positive and finite, not {u_max!r}.")
    return convert_dtype(values, real_dtype())


def _perceptrons(options: Adam, H: Array) -> Network:
    network = options.network(site_dimension(H))
    if len(network.pattern) != H.shape[-1]:
        raise ValueError(f"The pattern has {len(network.pattern)} rows, but H has {H.shape[-1]}.")
    if not is_traced(H) and not fetch_to_host(
        apply_resident(_fits_pattern, H, pattern=network.pattern)
    ):
        raise ValueError("R′(0) = PH does not fit the pattern's zeros and ties: widen the pattern.")
    return network


def _fits_pattern(H: Array, pattern: patterns.Labels) -> Array:
    return patterns.holds(pattern, permute(H))


def _spectral_network(options: GaussNewton, d: int, default: bool, start: Any) -> SpectralNetwork:
    degree = options.degree(default)
    if isinstance(start, Solution) and isinstance(start.network, SpectralNetwork):
        degree = options.features or start.network.features
    unknowns = (degree - 1) * d**4
    if start is not None and unknowns > MAX_UNKNOWNS:
        raise ValueError(
            f"Training from `start` would take {unknowns} weights, and the limit is "
            f"{MAX_UNKNOWNS}. Leave `start` out, or ask for fewer features."
        )
    return SpectralNetwork(degree)


def _request(H: Array, u_max: Any, start: Any, network: Network) -> tuple[Request, tuple[int, ...]]:
    shapes = {"H": H.shape[:-2], "u_max": np.shape(u_max)}
    params = None
    if isinstance(start, Solution):
        if start.network != network or start.target.shape[-1] != H.shape[-1]:
            raise ValueError(
                "`start` has another network than this call trains. Use the same d, the same "
                "method and the same options of the network."
            )
        params, shapes["start"] = start.params, start.status.shape
    try:
        shape = np.broadcast_shapes(*shapes.values())
    except ValueError as error:
        raise ValueError(f"The batch shapes do not broadcast: {shapes}.") from error

    def broadcast_leaves(tree: Any, name: str) -> Any:
        axes = len(shapes.get(name, ()))
        tree = jax.tree.map(lambda x: broadcast_array(x, shape + x.shape[axes:]), tree)
        return jax.tree.map(lambda x: _without_derivative(x) if is_traced(x) else x, tree)

    given = {"H": H, "u_max": u_max, "start": params}
    return Request(**{name: broadcast_leaves(tree, name) for name, tree in given.items()}), shape


@jax.custom_jvp
def _without_derivative(leaf: jax.Array) -> jax.Array:
    return leaf


@_without_derivative.defjvp
def _refuse_derivative(primals: Any, tangents: Any) -> Any:
    raise TypeError(
        "`solve` cannot be differentiated: most changes of H leave the integrable set, and then "
        "there is no R-matrix. Solve first; `solution.R(u)` is differentiable in u."
    )
