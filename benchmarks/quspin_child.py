"""QuSpin's side of `benchmarks.exact`, for an interpreter in which QuSpin is installed.

It imports nothing from this project. The first input line is a JSON object with `strings`, `sites`
and `couplings`. Each later line requests one sweep, which is answered with a JSON list.
"""

import contextlib
import json
import sys

import numpy as np
from quspin.basis import spin_basis_1d
from quspin.operators import quantum_operator
from scipy.sparse.linalg import eigsh

UNCHECKED = {"check_symm": False, "check_herm": False, "check_pcon": False}


def build_matrix(string, basis):
    offsets = [n for n, letter in enumerate(string) if letter != "I"]
    site_lists = [[1.0, *((site + n) % basis.L for n in offsets)] for site in range(basis.L)]
    terms = {"term": [[string.replace("I", "").lower(), site_lists]]}
    return quantum_operator(terms, basis=basis, dtype=np.float64, **UNCHECKED).tocsr()


class QuSpinSweep:
    """QuSpin at its best: it is told that the ground state is even under shifts and reflection.

    Its operators are built once, as real matrices on one sparsity pattern, so that a point costs
    one small product and one ARPACK call for each parity. Only energies are asked of it at first,
    and it does not look for degeneracies.
    """

    def __init__(self, strings, sites):
        self.sectors = []
        for parity in (0, 1):
            counts = list(range(parity, sites + 1, 2))
            basis = spin_basis_1d(sites, Nup=counts, kblock=0, pblock=1)
            parts = [build_matrix(string, basis) for string in strings]
            pattern = sum(abs(part) for part in parts).tocsr()
            rows, columns = pattern.nonzero()
            data = np.array([np.asarray(part[rows, columns]).ravel() for part in parts])
            measured = [build_matrix(string, basis) / sites for string in ("Z", "XX", "YY", "ZZ")]
            self.sectors.append((pattern, data, measured))

    def compute_log_negativity(self, couplings):
        found = []
        for matrix, data, measured in self.sectors:
            matrix.data = couplings @ data
            start = np.ones(matrix.shape[0])
            (energy,), vectors = eigsh(matrix, k=1, which="SA", v0=start, tol=1e-11)
            found.append((energy, vectors[:, 0], measured))
        _, state, measured = min(found, key=lambda level: level[0])
        z, xx, yy, zz = (state @ (operator @ state) for operator in measured)
        excess = max(abs(xx - yy) + zz, np.hypot(2 * z, xx + yy) - zz, 1) - 1
        return float(np.log1p(excess / 2) / np.log(2))


def main():
    response_stream = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        job = json.loads(sys.stdin.readline())
        sweep, couplings = QuSpinSweep(job["strings"], job["sites"]), np.array(job["couplings"])
        for _ in sys.stdin:
            values = [sweep.compute_log_negativity(row) for row in couplings]
            print(json.dumps(values), file=response_stream, flush=True)


if __name__ == "__main__":
    main()
