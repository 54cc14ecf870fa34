"""Send a checked job to its back end, and turn failures into errors or NaN."""

import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rmatrix_jax._common.placement import (
    apply_resident,
    fetch_to_host,
    has_jax_arrays,
    put_on_devices,
    remove_repeats,
)
from rmatrix_jax._common.precision import complex_dtype, real_dtype
from spinfs.backends import exact, fermions
from spinfs.backends.contract import Measurement, Request, Status
from spinfs.chain import Array, Chain, may_be_nonzero
from spinfs.pair import pauli_table
from spinfs.quantities import Pairs, Quantity
from spinfs.setting import Setting
lazy from spinfs.backends import dmrg

# Up to here, exact diagonalisation settles a degeneracy that free fermions cannot.
_FALLBACK_SITES = 20
_MAX_STATE_BYTES = 8e9
_FAILURES = {
    Status.UNCONVERGED: (
        "The ground state did not converge. With DMRG, raise max_bond= or tolerance=; otherwise "
        "move the couplings slightly, since many levels lie almost at the lowest."
    ),
    Status.TOO_DEGENERATE: (
        "The ground state is too degenerate for its purest states to be found. Lift the "
        "degeneracy with a small field, or give a finite beta=."
    ),
}


def measure_pairs(
    setting: Setting, quantity: Quantity, pairs: tuple[tuple[int, int], ...]
) -> Array:
    """The quantity of these pairs of sites, for each member."""
    if setting.backend != "fermions":
        found = solve(setting, Request(setting.sites, setting.periodic, pairs))
        return quantity(Pairs(pauli_table(found.pairs)))
    chain, distances = setting.chain, tuple(second - first for first, second in pairs)
    values = fermions.measure(
        chain, setting.beta, quantity, setting.sites, distances, **setting.options
    )
    if setting.sites is None or setting.is_traced:
        return values
    unresolved = fermions.failed(values, chain.batch_shape)
    if not may_be_nonzero(unresolved):
        return values
    resolved = np.array(fetch_to_host(values))
    if setting.sites <= _FALLBACK_SITES:
        unresolved = fetch_to_host(unresolved)
        rest = setting.fetch_arrays().members(unresolved)
        options = {"progress": setting.options.get("progress")}
        rest = replace(rest, backend="exact", beta=None, options=options)
        resolved[unresolved] = measure_pairs(rest, quantity, pairs)
    if not chain.batch_shape and np.isnan(resolved).any():
        raise RuntimeError(_FAILURES[Status.TOO_DEGENERATE])
    return put_on_devices(resolved, values.sharding) if has_jax_arrays(values) else resolved


def measure_energy(setting: Setting) -> Array:
    chain = setting.chain
    if setting.backend == "fermions":
        energy = fermions.measure(chain, setting.beta, None, setting.sites, (1,), **setting.options)
    else:
        energy = solve(setting, Request(setting.sites, setting.periodic)).energy
    if may_be_nonzero(chain.offset):
        offset = remove_repeats(chain.offset)
        energy = apply_resident(_add_offset, energy, offset, site_count=setting.sites or 1)
    return energy


def _add_offset(energy: Array, offset: Array, site_count: int) -> Array:
    return (energy + offset * site_count).astype(real_dtype())


def solve(setting: Setting, request: Request) -> Measurement:
    """Run exact diagonalisation or DMRG. Failed members hold NaN; a lone one raises."""
    if setting.is_traced:
        return _call_host(setting, request)
    found = _on_host(setting, request)
    if not setting.chain.batch_shape and found.status != Status.OK:
        wants_state = request.pairs or request.cuts or request.keep_state
        if wants_state or np.isnan(found.energy):
            raise RuntimeError(_FAILURES.get(Status(int(found.status)), "The couplings overflow."))
    return found


def _on_host(setting: Setting, request: Request) -> Measurement:
    if setting.backend == "exact":
        count = math.prod(setting.chain.batch_shape)
        if request.keep_state and 16 * count * 2 ** min(request.sites or 0, 24) > _MAX_STATE_BYTES:
            raise ValueError(
                f"{count} states of {request.sites} sites would fill more than 8 GB. Ask for "
                "fewer at a time, or for the observable itself."
            )
        return exact.solve(setting.chain, request, beta=setting.beta, **setting.options)
    engine = dmrg.solve if setting.backend == "dmrg" else dmrg.solve_with_quimb
    return engine(setting.chain, request, **setting.options)


def _call_host(setting: Setting, request: Request) -> Measurement:
    """These back ends decide by the couplings' values, so a traced call goes back to the host."""
    if setting.options.get("checkpoint") is not None:
        raise ValueError("A checkpoint cannot be written under jit or vmap: call directly.")
    if request.keep_state and setting.backend != "exact":
        raise ValueError(
            "The size of DMRG's state depends on the couplings, so it cannot be returned under "
            "jit or vmap. Call directly, with arrays as couplings."
        )
    strings, epsilon = setting.chain.strings, setting.chain.epsilon
    static = replace(setting, chain=None, beta=None)  # type: ignore[arg-type]

    def on_host(*arrays: Any) -> Measurement:
        columns, beta = jax.tree.map(np.asarray, arrays)
        chain = Chain(strings, columns, np.zeros(columns[0].shape), epsilon)
        return _on_host(replace(static, chain=chain, beta=beta), request)

    def shaped(dtype: Any, *shape: int) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(setting.chain.batch_shape + shape, dtype)

    shapes = Measurement(
        pairs=shaped(complex_dtype(), len(request.pairs), 4, 4),
        energy=shaped(real_dtype()),
        status=shaped(jnp.int32),
        entropies=shaped(real_dtype(), len(request.cuts)),
        state=shaped(complex_dtype(), 2 ** (request.sites or 0)) if request.keep_state else None,
    )
    # An empty batch shows at once whether the back end refuses the size or the options.
    on_host((np.zeros(0),) * len(strings), None if setting.beta is None else np.zeros(0))

    @jax.custom_jvp
    def call(*arrays: Any) -> Measurement:
        return jax.pure_callback(on_host, shapes, *arrays, vmap_method="broadcast_all")

    @call.defjvp
    def refuse(*_: Any) -> Any:
        raise TypeError(
            f"The {static.backend!r} back end cannot be differentiated; only free fermions can. "
            "Use finite differences, with the shifted couplings as one batch."
        )

    return call(setting.chain.columns, setting.beta)
