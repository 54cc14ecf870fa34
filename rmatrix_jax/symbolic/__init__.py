"""Named models and their closed-form R-matrices."""

lazy from . import catalogue

__all__ = ["catalogue"]
