"""The paper's method: random samples, an ε filter, and symbolic regression with PySR."""
