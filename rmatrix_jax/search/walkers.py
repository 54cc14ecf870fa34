"""The paper's explorer: networks that find integrable Hamiltonians by attraction and repulsion."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Sharding

from .._common.batch import CpuSizes, run_batch
from .._common.layout import build_mesh, build_sharding
from .._common.placement import (
    Origin,
    apply_resident,
    fetch_to_host,
    get_default_devices,
    namespace,
    put_on_devices,
    replicate_sharding,
)
from .._common.precision import by_precision
from .._common.progress import progress_bar
from .._common.store import PathLike
from ..algebra.inputs import as_hamiltonian
from ..algebra.reshetikhin import without_noise
from ..algebra.sutherland import taylor_coefficients
from ..algebra.tensors import Array, permute, squared_norm, traceless
from ..solver import scalar, spectral
from ..solver.adam import Adam
from ..solver.solution import Solution
from ..solver.solve import solve
from .ansatz import Ansatz, as_ansatz
from .clusters import Clusters, cluster
from .walker_kernel import Constraint, Landscape, PolishKernel, WalkerKernel

__all__ = ["Clusters", "Walk", "attract", "cluster", "follow", "repel"]

# Shorter epochs than the paper's suffice, since every find is polished afterwards.
_ATTRACTING = Adam(epochs=15, samples=2400, final_rate=1e-4, normalised=True)
_REPELLING = Adam(epochs=5, samples=2400, final_rate=1e-4, normalised=True)
_FOLLOWING = Adam(epochs=15, learning_rate=1e-4, patience=2)


@dataclass(frozen=True, repr=False, eq=False)
class Walk:
    """The models that walkers found.

    Attributes:
        hamiltonians: shape (n, d*d, d*d); polished, and each confirmed by `solve`.
        learned: the same models as the networks had them, good to about 1e-2.
        walker: which walker found each.
        lost: how many learned models had no exact one nearby, and were dropped.
        history: each walker's Yang-Baxter loss after each epoch.
    """

    hamiltonians: Array
    learned: Array
    walker: Array
    lost: int
    history: Array
    origin: Origin = Origin()

    KIND: ClassVar[str] = "walk"

    def __repr__(self) -> str:
        counts = f"{len(self.walker)} models from {len(self.history)} walkers, {self.lost} lost"
        return f"Walk({counts}; {self.origin.describe_result(self.history)})"

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return dict(vars(self)), {}

    @classmethod
    def from_saved(cls, arrays: dict[str, Any], metadata: dict[str, Any]) -> Walk:
        return cls(**arrays)


def attract(
    ansatz: Any,
    *,
    walkers: int = 8,
    hermitian: bool = False,
    constraint: Constraint | None = None,
    known: Any = None,
    method: Adam = _ATTRACTING,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Walk:
    """Train networks from random weights, with H free within an ansatz.

    H's traceless part is held near Frobenius norm 1, and its trace near 0 if the ansatz allows.

    Args:
        ansatz: a mask, named operators, a symmetry or a name, as for `explore`.
        walkers: how many networks train at once, under one `vmap`.
        constraint: a JAX function from H to an array that must vanish.
        known: Hamiltonians to be repelled from.
        method: the network and its training. The rate falls from `learning_rate` to `final_rate`
            in `epochs`. The pattern of R follows from the ansatz unless it is given.
    """
    space = as_ansatz(ansatz, hermitian)
    kernel = WalkerKernel(_suited(method, space), 1, 3, 1.0, 0.3, constraint, space.allows_shift)
    landscape = _landscape(space, np.zeros(space.basis.shape[1:]), 1.0, 1.0, known, None)
    walk = _walk(kernel, landscape, walkers, seed, progress, checkpoint, None)
    return _fetch_walk(walk)


def repel(
    H: Any,
    ansatz: Any,
    *,
    walkers: int = 10,
    models: int = 5,
    sigma: float = 0.3,
    hermitian: bool = False,
    constraint: Constraint | None = None,
    known: Any = None,
    method: Adam = _REPELLING,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> Walk:
    """Walk away from an integrable H, and from each model found on the way.

    One network is trained on H. Each walker copies it and is pushed in a random direction, and
    from then on is repelled for one epoch and left free for `method.epochs`, once for each model.

    Args:
        models: how many each walker finds.
        sigma: the range of the repulsion, relative to the norm of H's traceless part.

    The other arguments are those of `attract`.
    """
    space, given = as_ansatz(ansatz, hermitian), as_hamiltonian(H)
    H = without_noise(fetch_to_host(given))
    _check_count("models", models)
    if not 0 < sigma < np.inf:
        raise ValueError(f"sigma must be positive, not {sigma}.")
    if H.shape != space.basis.shape[1:]:
        raise ValueError(f"Give one H of shape {space.basis.shape[1:]}, not {H.shape}.")
    size, unit = np.sqrt(squared_norm(traceless(H))), 1 / spectral.natural_reach(H)
    if size == 0 or np.abs(space.hamiltonian(space.couplings(H)) - H).max() > 1e-6 * size:
        raise ValueError("H must lie in the ansatz, and not be a multiple of the identity.")
    options = _suited(method, space)
    kernel = WalkerKernel(options, models, 1, sigma, sigma, constraint, space.allows_shift)
    _check_count("walkers", walkers)
    pretraining = dataclasses.replace(options, epochs=3 * options.epochs)
    sharding = given.sharding if isinstance(given, jax.Array) else None
    resident = put_on_devices(H, replicate_sharding(sharding or _build_default_sharding(1)))
    params = solve(resident, method=pretraining, seed=seed, progress=progress).params
    # The network learns H without a large shift, which a scalar factor supplies.
    excess = scalar.unlearned_shift(H / unit) * unit * np.eye(len(H))
    known = H[None] if known is None else np.concatenate([H[None], _stacked(known, H.shape)])
    landscape = _landscape(space, H - excess, size, unit, known - excess, params)
    walk = _walk(kernel, landscape, walkers, seed, progress, checkpoint, sharding, excess)
    return walk if sharding else _fetch_walk(walk)


def follow(
    path: Any,
    start: Solution,
    *,
    method: Any = None,
    progress: bool | None = None,
) -> Solution:
    """Solve a sequence of Hamiltonians, each from the weights of the one before.

    Args:
        path: shape (steps, ..., d*d, d*d). Further batch axes are paths followed side by side.
        start: the solution to set out from. Its network and `u_max` are kept.
        method: by default `start`'s own, and for Adam 15 epochs from the rate 1e-4.

    Returns:
        A `Solution` whose first axis runs along the path.
    """
    path = as_hamiltonian(path)
    if not isinstance(start, Solution):
        raise TypeError("start must be a Solution: give `solve(H)` for the H to set out from.")
    if path.ndim < 3 or not len(path):
        raise ValueError(f"A path has shape (steps, ..., d*d, d*d), not {path.shape}.")
    if method is None:
        shape = {k: v for k, v in vars(start.network).items() if hasattr(_FOLLOWING, k)}
        method = dataclasses.replace(_FOLLOWING, **shape) if shape else "gauss-newton"
    solutions = [start]
    with progress_bar(len(path), "follow", progress) as bar:
        for index in range(len(path)):
            H = apply_resident(_select_step, path, index)
            solutions.append(
                solve(H, start.u_max, method=method, start=solutions[-1], progress=False)
            )
            bar.update()
    stacked = apply_resident(_stack_solutions, solutions[1:])
    return dataclasses.replace(stacked, origin=solutions[-1].origin)


def _select_step(path: Array, index: Array) -> Array:
    return path[index]


def _stack_solutions(solutions: list[Solution]) -> Solution:
    return jax.tree.map(lambda *leaves: namespace(leaves).stack(leaves), *solutions)


def _check_count(name: str, count: Any) -> None:
    if not isinstance(count, int | np.integer) or count < 1:
        raise ValueError(f"{name} must be a positive whole number, not {count!r}.")


def _stacked(known: Any, shape: tuple[int, ...]) -> np.ndarray:
    known = fetch_to_host(as_hamiltonian(known))
    if known.shape[-2:] != shape:
        raise ValueError(f"The known Hamiltonians must have shape {shape}, not {known.shape[-2:]}.")
    return known.reshape(-1, *shape)


def _suited(method: Adam, space: Ansatz) -> Adam:
    """R can have more entries than P + PH, so the pattern comes from Sutherland's recursion."""
    if not isinstance(method, Adam):
        raise TypeError(f"method must be Adam(...) with its options, or left out, not {method!r}.")
    if method.pattern is not None:
        return method
    generic = np.tensordot(np.random.default_rng(0).normal(size=len(space.basis)), space.basis, 1)
    series = np.abs(taylor_coefficients(generic / np.linalg.norm(generic, 2), 8))
    return dataclasses.replace(method, pattern=permute(series.max(0) > 1e-12))


def _landscape(
    space: Ansatz, centre: np.ndarray, size: float, unit: float, known: Any, params: Any
) -> Landscape:
    basis = space.basis + 0j if space.hermitian else np.concatenate([space.basis, 1j * space.basis])
    known = np.zeros((0, *centre.shape)) if known is None else _stacked(known, centre.shape)
    return Landscape(basis, centre / unit + 0j, size / unit, unit, known / unit + 0j, params)


def _build_default_sharding(walker_count: int) -> Sharding:
    return build_sharding(build_mesh(get_default_devices(walker_count)), jax.P("batch"))


def _walk(
    kernel: WalkerKernel,
    landscape: Landscape,
    walkers: int,
    seed: int,
    progress: bool | None,
    checkpoint: PathLike | None,
    sharding: Sharding | None,
    shift: Any = 0,
) -> Walk:
    """Train, polish and confirm on the devices of `sharding`, or else on the default ones."""
    _check_count("walkers", walkers)
    sharding = replicate_sharding(sharding) if sharding else _build_default_sharding(walkers)
    shard_count = 1 if sharding.is_fully_replicated else sharding.num_devices
    shard_size = -(-walkers // shard_count)
    # A checkpoint's size must not depend on the devices, so that run starts from the host.
    inputs = np.zeros(walkers if checkpoint else shard_size * shard_count)
    learned, history = run_batch(
        kernel,
        inputs if checkpoint else put_on_devices(inputs, sharding),
        inputs.shape,
        shared=landscape,
        seed=seed,
        # The chunk is the whole shard, because padding would cost as much as walkers do.
        cpu_sizes=CpuSizes(min(shard_size, 64)),
        label="walkers",
        progress=progress,
        checkpoint=checkpoint,
    )
    if checkpoint:
        learned, history = put_on_devices((learned, history), replicate_sharding(sharding))
    exact, residuals = run_batch(
        PolishKernel(kernel.constraint),
        learned,
        learned.shape[:2],
        shared=landscape._replace(params=None),
        cpu_sizes=CpuSizes(32, 1),
    )
    exact, learned, converged = apply_resident(
        _restore_units, exact, learned, residuals, landscape.unit, shift
    )
    kept = fetch_to_host(converged & solve(exact, progress=False).solved)[:walkers]
    origin = Origin.from_result(history)
    exact, learned, walker, history = apply_resident(
        _select_models, exact, learned, history, np.nonzero(kept), count=walkers
    )
    return Walk(exact, learned, walker, int((~kept).sum()), history, origin)


def _restore_units(
    exact: Array, learned: Array, residuals: Array, unit: Array, shift: Array
) -> tuple[Array, Array, Array]:
    converged = residuals <= by_precision(1e-13, 2e-6)
    exact, learned = (H * unit + jnp.broadcast_to(shift, H.shape) for H in (exact, learned))
    return jnp.where(converged[..., None, None], exact, 0), learned, converged


def _select_models(
    exact: Array, learned: Array, history: Array, indices: tuple[Array, Array], count: int
) -> tuple[Array, ...]:
    return exact[indices], learned[indices], indices[0], history[:count]


def _fetch_walk(walk: Walk) -> Walk:
    return Walk(**fetch_to_host(vars(walk)))
