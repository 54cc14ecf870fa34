"""Free fermions: any chain of XX, YY, XY, YX and Z, or the same with the axes renamed.

Everything is pure JAX. Unlike the other back ends this one reduces each pair to the wanted
quantity inside its kernel, because a sweep can have too many members to keep their matrices.
"""

from spinfs.backends.fermions.band import fermion_axes
from spinfs.backends.fermions.kernel import MAX_DISTANCE, MAX_SITES, failed, measure, spoiled

__all__ = ["MAX_DISTANCE", "MAX_SITES", "failed", "fermion_axes", "measure", "spoiled"]
