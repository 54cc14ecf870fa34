"""Each device-resident call lowers for CUDA, and for a TPU in 32 bits, on any machine."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax._common import layout
from rmatrix_jax._common.batch import run_batch
from rmatrix_jax.search import descent, walkers
from rmatrix_jax.search.ansatz import as_ansatz
from rmatrix_jax.search.variety import Variety
from tests import resident_calls as calls

# The custom calls that each platform's compiler implements itself, with no call to the host.
SUPPORTED_TARGETS = {
    "cuda": r"cu(solver|blas)?_\w+",
    "tpu": r"Qr|ProductOfElementaryHouseholderReflectors|LuDecomposition|Eigh",
}


def list_faults(function, platform):
    with jax.enable_x64(platform != "tpu"):
        traced = jax.jit(function).trace(jnp.linspace(0.1, 0.9, 3))
        text = traced.lower(lowering_platforms=(platform,)).as_text()
    targets = set(re.findall(r"custom_call @\"?([\w.]+)", text))
    faults = sorted(name for name in targets if not re.fullmatch(SUPPORTED_TARGETS[platform], name))
    products = re.findall(r"stablehlo\.(?:dot|convolution).*", text)
    if any("precision = [HIGHEST, HIGHEST]" not in line for line in products):
        faults.append("default precision")
    if re.search(r"stablehlo\.(send|recv|infeed|outfeed)", text):
        faults.append("host transfer")
    if platform == "tpu" and re.search(r"[x<]f64>", text):
        faults.append("64-bit arithmetic")
    return faults


def train_walkers(seeds):
    space = as_ansatz("8-vertex", False)
    kernel = walkers.WalkerKernel(calls.SHORT_ADAM, 2, 1, 1.0, 0.3, None, True)
    landscape = walkers._landscape(space, np.zeros((4, 4)), 1.0, 1.0, None, None)
    learned, _ = run_batch(kernel, seeds, seeds.shape, shared=landscape)
    return run_batch(walkers.PolishKernel(None), learned, learned.shape[:-2], shared=landscape)


def sample_families(scales):
    variety = Variety(as_ansatz("6-vertex", False))
    identity = np.eye(variety.size, dtype=complex)
    starts = scales[..., None] * np.broadcast_to(identity.sum(0), (*scales.shape, variety.size))
    subspaces = np.broadcast_to(identity, scales.shape + identity.shape)
    table = variety.equations.table
    return run_batch(descent._Descend(), (starts, subspaces), scales.shape, shared=table)


def solve_larger_sites(scales):
    H = jnp.multiply.outer(scales, rj.permutation(4) + 0j)
    return rj.solve(H).error, rj.solve(H, 1.0).error


def compute_loss_gradient(u):
    return jax.grad(calls.compute_loss)(calls.initialise_network(), u)


def build_gradient(function):
    return jax.grad(lambda x: jax.tree.leaves(function(x))[-1].real.sum())


def evaluate_solution(u, **options):
    # `solve` has no derivative in H, so it is R that is differentiated in u.
    return rj.solve(calls.build_xyz(jax.lax.stop_gradient(u)), **options).R(u)


FORWARD = [*calls.CALLS, solve_larger_sites, train_walkers, sample_families, compute_loss_gradient]
DIFFERENTIABLE = {
    "solve": evaluate_solution,
    "adam": functools.partial(evaluate_solution, method=calls.SHORT_ADAM),
    **{call.__name__: call for call in (calls.check_integrability, *calls.FERMION_CALLS)},
}
PROGRAMS = (
    {call.__name__: call for call in FORWARD}
    | {f"vmap-{call.__name__}": jax.vmap(call) for call in FORWARD}
    | {f"grad-{name}": build_gradient(call) for name, call in DIFFERENTIABLE.items()}
    | {"vmap-grad-integrability": jax.vmap(build_gradient(calls.check_integrability))}
    | {"vmap-grad-fermions": jax.vmap(build_gradient(calls.compute_ring_density))}
    | {"jvp-nearest": lambda x: jax.jvp(calls.find_nearest, (x,), (x,))}
)


@pytest.mark.slow
@pytest.mark.parametrize("platform", SUPPORTED_TARGETS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_call_lowers_at_full_precision_without_the_host(name, platform, monkeypatch):
    monkeypatch.setattr(layout, "is_accelerator", lambda device: True)
    assert list_faults(PROGRAMS[name], platform) == []


@pytest.mark.slow
def test_64_bit_mode_gives_a_tpu_no_128_bit_complex_numbers(monkeypatch, request):
    # Importing the package turns that mode on, and the traces that JAX caches do not see the patch.
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    jax.clear_caches()
    request.addfinalizer(jax.clear_caches)
    for call in (*calls.CALLS, compute_loss_gradient):
        traced = jax.jit(call).trace(np.linspace(0.1, 0.9, 3))
        assert "complex<f64>" not in traced.lower(lowering_platforms=("tpu",)).as_text(), call


@pytest.mark.parametrize("platform", SUPPORTED_TARGETS)
def test_the_check_finds_each_kind_of_fault(platform):
    assert list_faults(lambda x: x @ x, platform) == ["default precision"]
    assert list_faults(lambda x: jnp.matmul(x, x, precision="highest"), platform) == []
    # A callback fails the check by raising, since the platform's runtime is absent.
    with pytest.raises(ValueError, match="platform"):
        list_faults(lambda x: jax.pure_callback(np.sin, x, x), platform)


def test_the_check_finds_an_operation_that_a_tpu_lacks():
    with pytest.raises(NotImplementedError, match="eig"):
        list_faults(lambda x: jnp.linalg.eigvals(jnp.diag(x)), "tpu")
