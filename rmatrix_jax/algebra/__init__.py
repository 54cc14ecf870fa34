"""Linear algebra of two- and three-site operators, with no training."""
