"""Checks written apart from the package's own algebra."""

import numpy as np


def scalar_mismatch(R, exact):
    """The largest relative distance of R from a multiple of `exact`, point by point."""
    R, exact = (np.asarray(x).reshape(-1, x.shape[-1] ** 2) for x in (R, exact))
    factor = (exact.conj() * R).sum(1, keepdims=True) / (abs(exact) ** 2).sum(1, keepdims=True)
    return (np.linalg.norm(R - factor * exact, axis=1) / np.linalg.norm(R, axis=1)).max()


def swap(d):
    return np.eye(d * d).reshape(d, d, d, d).transpose(1, 0, 2, 3).reshape(d * d, d * d)


def yang_baxter_sides(R, u, v):
    """R₁₂(u−v) R₁₃(u) R₂₃(v) and its reverse, from Kronecker products."""
    first, second, third = (np.asarray(R(x)) for x in (u - v, u, v))
    d = round(len(first) ** 0.5)
    one = np.eye(d)
    swap_23 = np.kron(one, swap(d))
    r12, r13, r23 = (
        np.kron(first, one),
        swap_23 @ np.kron(second, one) @ swap_23,
        np.kron(one, third),
    )
    return r12 @ r13 @ r23, r23 @ r13 @ r12


def yang_baxter_error(R, u, v):
    left, right = yang_baxter_sides(R, u, v)
    d = round(len(left) ** (1 / 3))
    return np.linalg.norm(left - right) / np.prod([np.linalg.norm(R(x)) / d for x in (u - v, u, v)])
