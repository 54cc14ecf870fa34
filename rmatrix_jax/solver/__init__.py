"""Networks for R(u), and their training."""

lazy from . import losses, networks

__all__ = ["losses", "networks"]
