"""Turn on JAX's 64-bit mode without importing JAX, which would slow every `--help`."""

import os
import sys


def enable_double_mode() -> None:
    """Do nothing if the user has set JAX_ENABLE_X64.

    The setting is global, because a local context under the user's own `jit` silently rounds
    inputs to 32 bits.
    """
    if "JAX_ENABLE_X64" in os.environ:
        return
    if "jax" in sys.modules:
        sys.modules["jax"].config.update("jax_enable_x64", True)
    else:
        os.environ["JAX_ENABLE_X64"] = "1"
