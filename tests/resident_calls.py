"""The calls that keep JAX arrays on their devices, each as a function of one coupling per element.

Every function returns arrays whose first axes are the batch's.
"""

import jax
import numpy as np

import rmatrix_jax as rj
import spinfs

SHORT_ADAM = rj.Adam("8-vertex", widths=(4,), samples=64, epochs=2)
NETWORK = rj.networks.PerceptronNetwork("8-vertex", widths=(4,))
LOSS_WEIGHTS = rj.losses.Weights(hermiticity=1.0, rtt=1.0, unitarity=1.0)


def build_xyz(coupling):
    return rj.from_paulis({"XX": 1.0, "YY": coupling, "ZZ": 0.3})


def build_chain(field):
    return {"XX": -0.4, "YY": -0.1, "Z": field}


def solve_default(coupling):
    solution = rj.solve(build_xyz(coupling))
    return solution.solved, solution.R(0.2), solution.gate(0.1)


def solve_long_interval(coupling):
    solution = rj.solve(build_xyz(coupling), 1.0)
    return solution.solved, solution.R(0.9)


def solve_cold(coupling):
    return rj.solve(build_xyz(coupling), 0.05, method=rj.GaussNewton(6, 3), start="cold").raw(0.05)


def solve_adam(coupling):
    return rj.solve(build_xyz(coupling), method=SHORT_ADAM).raw(0.2)


def check_integrability(field):
    result = rj.integrability({"XX": 1.0, "YY": 0.6, "Z": field})
    return result.passes, result.residual


def find_nearest(field):
    H = {"XX": 1.0, "YY": 0.6, "ZZ": 0.3, "Z": field}
    return rj.nearest_integrable(H, ansatz="8-vertex", hermitian=True, attempts=1).distance


def compute_ground_negativity(field):
    return spinfs.log_negativity(build_chain(field) | {"XY": 0.3, "YX": -0.3})


def compute_thermal_energy(field):
    # So cold that the first kernel fails, and the elements are run again.
    return spinfs.energy(build_chain(field) | {"I": 0.5}, beta=1e5)


def compute_ring_density(field):
    return spinfs.pair_density(build_chain(field), sites=6, distance=2)


def compute_summed_negativity(field):
    return spinfs.summed_log_negativity(build_chain(field))


def compute_loss(params, u):
    R = rj.losses.difference_form(lambda u: NETWORK.apply(params, u))
    H = np.diag([1.0, -1.0, -1.0, 1.0])
    return rj.losses.total(R, u, u / 3, H, weights=LOSS_WEIGHTS)


def initialise_network():
    return NETWORK.init(jax.random.key(0), 0.0)


SOLVER_CALLS = [solve_default, solve_long_interval, solve_cold, solve_adam]
FERMION_CALLS = [
    compute_ground_negativity,
    compute_thermal_energy,
    compute_ring_density,
    compute_summed_negativity,
]
CALLS = [*SOLVER_CALLS, check_integrability, find_nearest, *FERMION_CALLS]
