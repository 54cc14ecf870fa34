"""The working precision, and tolerances that follow it."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np


def is_double() -> bool:
    """Whether arithmetic has 64 bits. A TPU has no complex128, so there it never does."""
    return bool(jax.config.read("jax_enable_x64")) and jax.default_backend() != "tpu"


def real_dtype() -> np.dtype:
    return np.dtype(np.float64 if is_double() else np.float32)


def complex_dtype() -> np.dtype:
    return np.dtype(np.complex128 if is_double() else np.complex64)


def get_working_dtype(dtype: np.dtype) -> np.dtype:
    """The type in the working precision: real stays real, and integers stay integers."""
    if jax.dtypes.issubdtype(dtype, np.inexact):
        return complex_dtype() if dtype.kind == "c" else real_dtype()
    return jax.dtypes.canonicalize_dtype(dtype)


def as_working(array: Any) -> Any:
    return array.astype(get_working_dtype(array.dtype), copy=False)


def limit_precision(value: Any) -> Any:
    """An array in at most the working precision, which on a TPU is below JAX's 64-bit mode."""
    is_wide = getattr(value, "dtype", None) in (np.float64, np.complex128)
    return as_working(value) if is_wide and not is_double() else value


def epsilon(*arrays: Any) -> float:
    """The rounding unit of the working precision or, if coarser, of one of the arrays."""
    dtypes = [real_dtype(), *(array.dtype for array in arrays if hasattr(array, "dtype"))]
    return max(
        float(jax.dtypes.finfo(dtype).eps)
        for dtype in dtypes
        if jax.dtypes.issubdtype(dtype, np.inexact)
    )


def by_precision[Value](double: Value, single: Value, *arrays: Any) -> Value:
    """`double` if the arithmetic and all the arrays have 64 bits, and otherwise `single`."""
    return double if epsilon(*arrays) < 1e-10 else single


def full_precision[**Args, Value](function: Callable[Args, Value]) -> Callable[Args, Value]:
    """Keep a function's matrix products from being rounded to TF32 or bfloat16."""

    @functools.wraps(function)
    def wrapped(*args: Args.args, **kwargs: Args.kwargs) -> Value:
        with jax.default_matmul_precision("highest"):
            return function(*args, **kwargs)

    return wrapped
