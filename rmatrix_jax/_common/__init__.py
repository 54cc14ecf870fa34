"""Machinery shared by `rmatrix_jax` and `spinfs`."""
