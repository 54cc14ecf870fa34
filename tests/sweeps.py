"""Jobs that `test_scale_out.py` runs in other processes: `sweeps.py JOB OUTPUT [ARGUMENT ...]`."""

import sys

import jax
import numpy as np

import rmatrix_jax as rj
import spinfs
from rmatrix_jax._common import checkpoint

SHORT_ADAM = rj.Adam("8-vertex", widths=(4,), samples=160, epochs=3)


def xyz(count):
    return rj.from_paulis({"XX": 1.0, "YY": np.linspace(0.1, 0.9, count), "ZZ": 0.3})


def everything(port=None, process=None):
    if port is not None:
        address = f"127.0.0.1:{port}"
        jax.distributed.initialize(
            address,
            num_processes=2,
            process_id=int(process),
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
    results = {"devices": jax.device_count()}
    for count in (1, 3, 131):
        H = xyz(count)
        H[1::3, 0, 0] += 0.1
        results[f"solve {count}"] = rj.solve(H).R(0.2)
        results[f"integrability {count}"] = rj.integrability(H).residual
    results["adam"] = rj.solve(xyz(3), method=SHORT_ADAM).raw(0.2)
    found = rj.explore("6-vertex", starts=200)
    results["explore"] = found.hamiltonians
    results["families"] = [family.dimension for family in found.families]
    chain = spinfs.models.xy(h=np.linspace(0, 2, 1001), gamma=0.4)
    results["fermions"] = spinfs.log_negativity(chain)
    chain = spinfs.models.xyz(h=np.linspace(1.6, 2, 3), gamma=0.5, delta=0.3)
    results["dmrg"] = spinfs.ground_energy(chain, sites=16, boundary="open", backend="dmrg")
    return results


def sweep(path=None):
    checkpoint.SECONDS_BETWEEN_WRITES = checkpoint.WORK_PER_WRITE = 0
    return {"R": rj.solve(xyz(1500), checkpoint=path).R(0.2)}


def training(path=None):
    checkpoint.SECONDS_BETWEEN_WRITES = checkpoint.WORK_PER_WRITE = 0
    method = rj.Adam("xyz", widths=(8,), samples=8000, epochs=60, patience=60)
    solution = rj.solve(xyz(1), method=method, checkpoint=path)
    return {"R": solution.raw(0.2), **solution.history}


if __name__ == "__main__":
    job, output, *arguments = sys.argv[1:]
    np.savez(output, **globals()[job](*arguments))
