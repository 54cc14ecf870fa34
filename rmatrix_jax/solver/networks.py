"""Flax models of R(u). Their weights are real, because optax does not conjugate gradients."""

import functools
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from .._common.placement import infer_sharding
from .._common.precision import full_precision, limit_precision, real_dtype
from ..algebra.inputs import as_hamiltonian
from ..algebra.tensors import permutation, site_dimension
from . import patterns, spectral

__all__ = ["ACTIVATIONS", "PerceptronNetwork", "SpectralNetwork"]

# elu and relu are not holomorphic; comparing real parts only lets complex u pass through them.
ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "swish": lambda z: z * jax.lax.logistic(z),
    "tanh": jnp.tanh,
    "sigmoid": jax.lax.logistic,
    "sin": jnp.sin,
    "elu": lambda z: jnp.where(z.real > 0, z, jnp.expm1(jnp.where(z.real > 0, 0, z))),
    "relu": lambda z: jnp.where(z.real > 0, z, 0),
}


class PerceptronNetwork(nn.Module):
    """The paper's network: one MLP for the real and one for the imaginary part of each entry.

    Attributes:
        pattern: the free and the tied entries of R: "4-vertex", "6-vertex", "7-vertex",
            "8-vertex", "16-vertex", "xxz", "xyz", a boolean mask of any size, or a matrix of
            integer labels in which 0 is a zero entry, equal labels are tied and −k is minus k.
        widths: the hidden layers' sizes.
        activation: a name from `ACTIVATIONS`.

    >>> network = PerceptronNetwork("6-vertex")
    >>> params = network.init(jax.random.key(0), 0.0)
    >>> network.apply(params, jnp.linspace(-1, 1, 5)).shape
    (5, 4, 4)
    """

    pattern: Any = "16-vertex"
    widths: tuple[int, ...] = (50, 50)
    activation: str = "swish"

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise ValueError(
                f"No activation is named {self.activation!r}: use {', '.join(ACTIVATIONS)}."
            )
        self.pattern, self.widths = patterns.as_labels(self.pattern), tuple(self.widths)
        if not all(isinstance(width, int) and width > 0 for width in self.widths):
            raise ValueError(f"widths must be positive whole numbers, not {self.widths}.")
        super().__post_init__()

    @nn.compact
    def __call__(self, u: Any) -> jax.Array:
        """R(u), with shape shape(u) + (d*d, d*d)."""
        count, dtype = 2 * len(patterns.generators(self.pattern)), real_dtype()
        he_normal = nn.initializers.variance_scaling(2.0, "fan_in", "normal", batch_axis=0)
        # All the MLPs are stacked along the first axis, so that a layer is one product.
        layers = []
        for depth, shape in enumerate(pairwise((1, *self.widths, 1))):
            kernel = self.param(f"kernel_{depth}", he_normal, (count, *shape), dtype)
            bias = self.param(f"bias_{depth}", nn.initializers.zeros, (count, 1, shape[1]), dtype)
            layers.append((kernel, bias))
        return infer_sharding(self._apply_layers, limit_precision(jnp.asarray(u)), layers)

    @nn.nowrap
    @full_precision
    def _apply_layers(self, u: jax.Array, layers: list[tuple[jax.Array, jax.Array]]) -> jax.Array:
        generators, signal = patterns.generators(self.pattern), u.reshape(1, -1, 1)
        for depth, (kernel, bias) in enumerate(layers):
            signal = bias + (signal * kernel if kernel.shape[1] == 1 else signal @ kernel)
            if depth < len(self.widths):
                signal = ACTIVATIONS[self.activation](signal)
        real, imaginary = signal.reshape(2, len(generators), -1)
        placement = generators.reshape(len(generators), -1).astype("f4")
        R = real.T @ placement + 1j * (imaginary.T @ placement)
        return R.reshape(jnp.shape(u) + generators.shape[1:])

    @nn.nowrap
    def near_permutation(self, params: Any) -> Any:
        """The weights with an output layer that starts R close to P.

        From He's initialisation alone, training mostly ends with an R that has shrunk to nothing
        away from u = 0.
        """
        generators, last = patterns.generators(self.pattern), len(self.widths)
        swap = permutation(site_dimension(generators))
        entries = np.tensordot(generators, swap, 2) / np.abs(generators).sum((1, 2))
        bias = np.concatenate([entries, 0 * entries]).reshape(-1, 1, 1)
        layers = dict(params["params"])
        layers[f"kernel_{last}"] *= 0.05
        layers[f"bias_{last}"] += bias.astype(real_dtype())
        return {"params": layers}


class SpectralNetwork(nn.Module):
    """The default network: a linear layer on Chebyshev features, holomorphic in u.

    R(0) = P and P R′(0) = H hold for any weights, and the weights start at zero.

    >>> network, H = SpectralNetwork(features=12), jnp.diag(jnp.array([1.0, 0, 0, 1]))
    >>> params = network.init(jax.random.key(0), 0.0, H, 1.0)
    >>> network.apply(params, 0.0, H, 1.0).real[1].tolist()
    [0.0, 0.0, 1.0, 0.0]
    """

    features: int = 28

    @nn.compact
    def __call__(self, u: Any, H: Any, u_max: Any) -> jax.Array:
        """R(u) for one Hamiltonian, with features that suit |u| ≤ u_max."""
        H, u_max = jnp.asarray(as_hamiltonian(H)), jnp.asarray(u_max, real_dtype())
        zeros = functools.partial(nn.initializers.zeros, dtype=real_dtype())
        params = {
            "weights": self.param("weights", zeros, (self.features - 1, *H.shape, 2)),
            "drift": self.param("drift", zeros, (2,)),
        }
        u, H = limit_precision(jnp.asarray(u)), limit_precision(H)
        return infer_sharding(_evaluate_spectral, {"params": params}, u, H, u_max)


def _evaluate_spectral(params: Any, u: jax.Array, H: jax.Array, u_max: jax.Array) -> jax.Array:
    aspect = spectral.ellipse_aspect(spectral.natural_reach(H), u_max)
    return spectral.r_matrix(params, u, H, u_max, aspect)
