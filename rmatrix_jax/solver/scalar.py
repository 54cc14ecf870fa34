"""The scalar factor that gives R the multiple of the identity in H, however large that is."""

from ..algebra.tensors import Array, mean_eigenvalue, namespace

# exp(shift·x) is the natural factor, and it is used while it stays within e^±2 on |x| ≤ 1.
_LARGEST_RATE = 2.0


def factor(shift: Array, x: Array) -> Array:
    """1 + shift·x + …: an exponential, times a rational function for any excess of the shift.

    The rational part has a modulus between 1/14 and 14 for every real x. For a real shift it is
    the exponential's [2/2] Padé approximant.
    """
    xp = namespace(shift, x)
    rate = shift * _LARGEST_RATE / xp.sqrt(xp.maximum(_square(shift), _LARGEST_RATE**2))
    excess = shift - rate
    even = 1 + _square(excess) * x**2 / 12
    return xp.exp(rate * x) * (even + excess * x / 2) / (even - excess * x / 2)


def unlearned_shift(H: Array) -> Array:
    """The shift of H if it is large, and otherwise 0: perceptrons learn only a small one."""
    shift = mean_eigenvalue(H)
    return shift * (_square(shift) > 1)


def _square(z: Array) -> Array:
    return z.real**2 + z.imag**2
