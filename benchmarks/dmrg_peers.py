"""The open XYZ chain in quimb and TeNPy, each set up to reach an energy within 1e-7 fast.

Both start from the classical ground state, which saves them sweeps, and stop when a sweep changes
the energy by less than 1e-7.
"""

import logging
import warnings

import numpy as np
lazy import quimb.tensor as qtn
lazy from tenpy import MPS, SpinChain, TwoSiteDMRGEngine

RANGES = np.array([2.5, 1.0, 1.0])  # the paper's: h, γ and Δ from 0 to these
ACCURACY = 1e-7
# The largest discarded weight, as a power of ten, whose truncation error is within ACCURACY.
CUTOFF = 1e-10
MAX_SWEEPS = 30


def classical_spin(h: float, gamma: float, delta: float) -> np.ndarray:
    # A slight tilt lets a polarised start leave its symmetry sector.
    polar = max(np.arccos(min(h / (1 + gamma + delta), 1)), 0.1)
    return np.array([np.cos(polar / 2), np.sin(polar / 2)])


def quimb_energy(h: float, gamma: float, delta: float, sites: int) -> float:
    # quimb's spins are σ/2. Writing YY with S± keeps the arithmetic real.
    builder = qtn.SpinHam1D(S=1 / 2)
    for first, second in ["+-", "-+", "++", "--"]:
        builder += -(gamma if first == second else 1) / 2, first, second
    builder += delta, "Z", "Z"
    builder += -h, "Z"
    start = qtn.MPS_product_state([classical_spin(h, gamma, delta)] * sites)
    solver = qtn.DMRG2(builder.build_mpo(sites), bond_dims=[256], cutoffs=CUTOFF, p0=start)
    solver.solve(tol=ACCURACY, sweep_sequence="RL", max_sweeps=2 * MAX_SWEEPS)
    return float(solver.energy.real)


def tenpy_energy(h: float, gamma: float, delta: float, sites: int) -> float:
    logging.getLogger("tenpy").setLevel(logging.ERROR)
    couplings = {"Jx": -(1 + gamma), "Jy": -(1 - gamma), "Jz": delta, "hz": h}
    with warnings.catch_warnings(action="ignore"):
        model = SpinChain(couplings | {"L": sites, "bc_MPS": "finite", "conserve": None})
        spins = [classical_spin(h, gamma, delta)[::-1]] * sites
        start = MPS.from_product_state(model.lat.mps_sites(), spins, unit_cell_width=sites)
        options = {
            "trunc_params": {"chi_max": 256, "trunc_cut": CUTOFF**0.5},
            "max_E_err": ACCURACY / (sites / 2),  # relative
            "max_S_err": np.inf,
            "max_sweeps": MAX_SWEEPS,
            "mixer": False,
            "combine": True,
        }
        return float(TwoSiteDMRGEngine(start, model, options).run()[0])


PEERS = {"quimb DMRG2": quimb_energy, "TeNPy": tenpy_energy}
