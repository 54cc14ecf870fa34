"""Ground states of open chains as matrix product states."""

from spinfs.backends.dmrg.batch import MAX_SITES
from spinfs.backends.dmrg.jax_engine import solve
from spinfs.backends.dmrg.quimb_engine import solve as solve_with_quimb

__all__ = ["MAX_SITES", "solve", "solve_with_quimb"]
