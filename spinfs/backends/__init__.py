"""The solvers. Each module has `solve(chain, request) -> Measurement`; see `contract`."""
