import os
import subprocess
import sys

import numpy as np
import pytest

SWEEPS = """
import numpy as np, spinfs
chain = spinfs.models.dm(np.linspace(0, 2, 37), 0.6, 0.7)
results = [
    spinfs.log_negativity(chain),
    spinfs.log_negativity(chain, beta=np.geomspace(1, 1e6, 37)),
    spinfs.log_negativity(chain, sites=8, distance=2),
    spinfs.product_state(chain).energy,
]
"""


@pytest.mark.slow
def test_four_devices_give_what_one_does(tmp_path):
    code = (
        f"{SWEEPS}\nimport jax, sys; assert jax.device_count() == 4; np.save(sys.argv[1], results)"
    )
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    path = tmp_path / "results.npy"
    subprocess.run([sys.executable, "-c", code, path], env=environment, check=True)
    here = {}
    exec(SWEEPS, here)
    np.testing.assert_allclose(np.load(path), here["results"], atol=1e-13)
