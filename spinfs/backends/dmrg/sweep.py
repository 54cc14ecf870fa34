"""One-site DMRG at a fixed bond dimension, as a kernel of the batch driver.

A state is an array (sites, blocks, χ, 2, χ). With one block it is a plain matrix product state.
With two it has a definite parity: block p joins left states of parity p, through spin s, to right
states of parity p xor s. That costs a quarter of a plain state of the same total bond dimension.

Every sweep runs from left to right and then mirrors the chain, so one direction is compiled.
An environment is an array (block of the bra, channel, bra, ket).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rmatrix_jax._common.batch import Kernel
from spinfs.backends.dmrg.lanczos import lowest_vector

# The variance varies smoothly along the chain. An odd stride sees both sublattices.
_VARIANCE_STRIDE = 3


class Task(NamedTuple):
    state: Any
    mpo: Any  # (channels, channels, 2, 2), as `mpo.build` returns it
    odd: Any  # (channels,): whether the channel changes the parity
    goal: Any  # the error at which to stop
    rival: Any  # an energy already reached; the run stops once it clearly cannot beat it


class Fit(NamedTuple):
    state: Any
    energy: Any
    truncation: Any  # the part of the energy's error that only a larger bond dimension removes
    drift: Any  # the part that more sweeps remove

    @property
    def error(self) -> Any:
        return self.truncation + self.drift

    def loses_to(self, energy: Any) -> Any:
        return self.energy - 5 * self.error > energy


def remaining_drift(change: Any, previous: Any, xp: Any = np) -> Any:
    """What later sweeps would add up to, if the energy's changes go on falling geometrically."""
    ratio = xp.clip(change / (previous + 1e-30), 0.5, 0.95)
    return change * ratio / (1 - ratio)


class _Run(NamedTuple):
    task: Task  # mirrored after an odd number of sweeps
    environments: Array  # to the right of each site
    energy: Array
    truncation: Array
    change: Array
    drift: Array
    sweeps: Array  # without the first pass


@dataclass(frozen=True)
class Sweeps(Kernel):
    """Sweep until the goal is met, or until more sweeps would gain little."""

    neighbours_only: bool
    lanczos_steps: int
    max_sweeps: int

    def init(self, member: Task, shared: None, key: Array) -> _Run:
        sites, blocks, bond = member.state.shape[:3]
        environments = jnp.zeros((sites, blocks, len(member.mpo), bond, bond), member.state.dtype)
        unknown = jnp.full_like(member.goal, jnp.inf)
        return _Run(member, environments, unknown, unknown, unknown, unknown, jnp.int32(-1))

    def advance(self, state: _Run, shared: None) -> _Run:
        task, environments, energy, variance = _sweep(self, state)
        change = jnp.abs(state.energy - energy)
        drift = remaining_drift(change, state.change, jnp)
        return _Run(task, environments, energy, variance, change, drift, state.sweeps + 1)

    def done(self, state: _Run) -> Array:
        fit = Fit(None, state.energy, state.truncation, state.drift)
        settled = fit.error < state.task.goal
        outgrown = (fit.truncation > state.task.goal) & (fit.drift < 2 * fit.truncation)
        decided = settled | outgrown | fit.loses_to(state.task.rival)
        return (decided & (state.sweeps >= 2)) | (state.sweeps >= self.max_sweeps)

    def finish(self, state: _Run, shared: None) -> Fit:
        tensors = state.task.state
        # Counting the first pass, an even number of sweeps leaves the chain mirrored.
        tensors = jnp.where(state.sweeps % 2 == 0, _mirror(tensors), tensors)
        return Fit(tensors, state.energy, state.truncation, state.drift)


def _sweep(kernel: Sweeps, run: _Run) -> tuple[Task, Array, Array, Array]:
    """Return the mirrored task, its environments, the energy and the two-site variance.

    The first pass only gives the state its canonical form. That also fills the zeros of a padded
    state with the products of its old basis and the next spin, as a two-site update would.
    """
    task = run.task
    sites, blocks, bond = task.state.shape[:3]
    dtype, real = task.state.dtype, task.goal.dtype
    # Near the ends the basis is complete, and there is nothing to optimise.
    edge = min(int(np.log2(blocks * bond)), sites // 4)

    def visit(carry: tuple, site: Array) -> tuple[tuple, tuple]:
        left, centre, used = carry
        extended = _extend(left, task.mpo)
        tensor = _by_right(centre @ task.state[site].reshape(blocks, bond, 2 * bond))
        inner = (site >= edge) & (site < sites - edge) & (run.sweeps >= 0)
        tensor = lax.cond(
            inner, lambda: _optimise(kernel, run, site, extended, tensor), lambda: tensor
        )
        basis, used = _basis(tensor, used)
        centre = _adjoint(basis) @ tensor
        centre /= jnp.linalg.norm(centre)
        acted = extended @ _kets(basis, task.odd)
        following = _adjoint(basis)[:, None] @ acted

        def leak() -> Array:
            outside = acted - basis[:, None] @ following
            return _variance(run, site, outside @ _kets(centre, task.odd))

        due = inner & (site < sites - 1) & ((site + run.sweeps) % _VARIANCE_STRIDE == 0)
        variance = lax.cond(due, leak, lambda: jnp.zeros((), real))
        return (following, centre, used), (basis, left, variance)

    used = (task.state[0] != 0).any(axis=(2, 3))
    left = jnp.zeros((blocks, len(task.mpo), bond, bond), dtype)
    left = left.at[:, 0, 0, 0].set(used[:, 0].astype(dtype))
    identity = jnp.broadcast_to(jnp.eye(bond, dtype=dtype), (blocks, bond, bond))
    (left, centre, _), (bases, lefts, variances) = lax.scan(
        visit, (left, identity, used), jnp.arange(sites)
    )
    energy = jnp.vdot(centre, left[:, -1] @ centre).real
    bases = bases.at[-1].set(bases[-1] @ centre).reshape(task.state.shape)
    mirrored = task._replace(
        state=bases[::-1].swapaxes(2, 4), mpo=_mirror_mpo(task.mpo), odd=task.odd[::-1]
    )
    return mirrored, lefts[::-1], energy, _VARIANCE_STRIDE * variances.sum()


def _optimise(kernel: Sweeps, run: _Run, site: Array, extended: Array, tensor: Array) -> Array:
    blocks, _, bond = tensor.shape
    right, task = run.environments[site], run.task
    apply: Callable[[Array], Array]
    if kernel.neighbours_only:
        # No term reaches across the site, so two small matrices hold the whole Hamiltonian.
        closing = _mirror_mpo(task.mpo.at[0, -1].set(0))[:, -1:]
        on_right = _extend(right, closing).reshape(blocks, bond, 2, bond, 2)
        on_right = on_right.transpose(0, 4, 3, 2, 1).reshape(blocks, 2 * bond, 2 * bond)
        on_left = extended[:, -1]

        def apply(x: Array) -> Array:
            return on_left @ x + _by_right(_by_left(x) @ on_right)
    else:
        on_right = right[:, ::-1].swapaxes(2, 3)
        on_left = extended.swapaxes(1, 2).reshape(blocks, 2 * bond, -1)

        def apply(x: Array) -> Array:
            return on_left @ (_kets(x, task.odd) @ on_right).reshape(blocks, -1, bond)

    floor = 0.01 * jnp.sqrt(task.goal / len(task.state))
    return lowest_vector(apply, tensor, kernel.lanczos_steps, floor)


def _variance(run: _Run, site: Array, outside: Array) -> Array:
    """The weight that H takes out of the kept basis, when this site and the next may change."""
    task = run.task
    blocks, bond = task.state.shape[1:3]
    tensor = task.state[site + 1].swapaxes(1, 3).reshape(blocks, 2 * bond, bond)
    extended = _extend(run.environments[site + 1], _mirror_mpo(task.mpo))[:, ::-1]
    leak = jnp.einsum("pwar,pwbr->pab", outside, extended @ _kets(tensor, task.odd))
    return jnp.vdot(leak, leak).real


def _basis(tensor: Array, used: Array) -> tuple[Array, Array]:
    """An isometry that spans the tensor's columns, and which of its columns are real states.

    Near the left end there are fewer than χ states. All are kept, and the other columns are zero.
    """
    bond = tensor.shape[-1]
    rows = _by_right(jnp.repeat(used, 2, axis=1).reshape(-1, bond, 2))[..., 0]
    count = rows.sum(axis=1, keepdims=True)
    position = jnp.where(rows, rows.cumsum(axis=1) - 1, -1)
    everything = (position[..., None] == np.arange(bond)[None, None]).astype(tensor.dtype)
    spanning = jnp.linalg.qr(tensor)[0]
    basis = jnp.where(count[..., None] <= bond, everything, spanning)
    return basis, jnp.arange(bond)[None] < count


def _extend(environment: Array, mpo: Array) -> Array:
    """Take in one more site: (block, channel, 2χ, 2χ), with rows and columns (bond, spin)."""
    blocks, _, bond, _ = environment.shape
    by_spin = jnp.stack([environment, environment[::-1]])
    extended = jnp.einsum("spwab,wvst->pvasbt", by_spin, mpo)
    return extended.reshape(blocks, -1, 2 * bond, 2 * bond)


def _kets(tensor: Array, odd: Array) -> Array:
    """For each block of the bra and each channel, the block of the ket that they join."""
    return jnp.where(odd[None, :, None, None], tensor[::-1, None], tensor[:, None])


def _regroup(tensor: Array) -> Array:
    """Relabel blocks (..., block, χ, 2, any) by the parity on the other side of the site."""
    return jnp.where(
        np.array([False, True])[:, None].reshape((1,) * (tensor.ndim - 2) + (2, 1)),
        jnp.flip(tensor, -4),
        tensor,
    )


def _by_right(tensor: Array) -> Array:
    """Matrices (left, spin × right) by left parity become (left × spin, right) by right parity."""
    blocks, bond, _ = tensor.shape
    return _regroup(tensor.reshape(blocks, bond, 2, -1)).reshape(blocks, 2 * bond, -1)


def _by_left(tensor: Array) -> Array:
    blocks, _, bond = tensor.shape
    return _regroup(tensor.reshape(blocks, bond, 2, bond)).reshape(blocks, bond, 2 * bond)


def _mirror(state: Array) -> Array:
    return _regroup(state)[::-1].swapaxes(2, 4)


def _mirror_mpo(mpo: Array) -> Array:
    return mpo[::-1, ::-1].swapaxes(0, 1)


def _adjoint(matrices: Array) -> Array:
    return matrices.conj().swapaxes(-1, -2)
