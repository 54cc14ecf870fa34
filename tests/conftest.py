import os

# The test workers already fill the cores, and BLAS reads this when it loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import jax
import matplotlib
import numpy as np
import pytest

import rmatrix_jax  # noqa: F401  (turns on 64-bit mode)

matplotlib.use("Agg")
jax.config.update("jax_numpy_rank_promotion", "raise")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True, scope="session")
def share_compilation_cache(tmp_path_factory):
    """Compile a program once for all workers and child processes, outside the home directory."""
    base = tmp_path_factory.getbasetemp()
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled"
    # With a size limit JAX locks the directory, so that no process reads a partial entry.
    options = {"jax_compilation_cache_dir": str(directory), "jax_compilation_cache_max_size": 2**32}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in options.items():
            jax.config.update(name, value)
            patch.setenv(name.upper(), str(value))
        yield
