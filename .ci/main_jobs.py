"""Run each package's main job from an installed copy, against a known answer."""

import importlib.resources
import sys

import jax
import numpy as np
import sympy

import rmatrix_jax as rj
import spinfs

for package in (rj, spinfs):
    assert package.__file__.startswith(sys.prefix), package.__file__
    assert importlib.resources.files(package).joinpath("py.typed").is_file()

R = rj.solve(rj.permutation(3)).R(0.5)
np.testing.assert_allclose(R / R[1, 3], rj.permutation(3) + 0.5 * np.eye(9), atol=1e-12)
assert len(rj.explore("6-vertex").families) == 3

assert spinfs.log_negativity(spinfs.models.xy(h=0.8, gamma=0.6)) < 1e-9
found = spinfs.discover(spinfs.models.xy, {"h": (0, 1), "gamma": (0, 1)})
h, gamma = sympy.symbols("h gamma")
assert sympy.cancel(found.equation / (h**2 + gamma**2 - 1)).is_number

print(f"Both packages work on Python {sys.version.split()[0]} with JAX {jax.__version__}.")
