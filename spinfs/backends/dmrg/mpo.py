"""A uniform open chain as a matrix product operator.

The operator is one array (channels, channels, 2, 2), the same on every site. A term enters in
channel 0, passes through a channel for each of its proper prefixes, and ends in the last one.
"""

from functools import cache

import numpy as np

from rmatrix_jax._common.paulis import PAULIS

# With iY in place of Y, a chain whose terms all have an even number of Y is real.
_REAL_LETTERS = {k: (1j * m if k == "Y" else m).real for k, m in PAULIS.items()}


@cache
def _channels(strings: tuple[str, ...]) -> dict[str, int]:
    prefixes = dict.fromkeys(string[:n] for string in strings for n in range(len(string)))
    return {prefix: channel for channel, prefix in enumerate(prefixes)}


def build(strings: tuple[str, ...], couplings: np.ndarray) -> np.ndarray:
    """The operator of one chain; its type is real if the Hamiltonian is."""
    channels = _channels(strings)
    mpo = np.zeros((len(channels) + 1, len(channels) + 1, 2, 2), complex)
    mpo[0, 0] = mpo[-1, -1] = np.eye(2)
    for prefix, channel in channels.items():
        if prefix:
            mpo[channels[prefix[:-1]], channel] = _REAL_LETTERS[prefix[-1]]
    for string, coupling in zip(strings, couplings, strict=True):
        phase = (1, -1j, -1, 1j)[string.count("Y") % 4]
        mpo[channels[string[:-1]], -1] += phase * coupling * _REAL_LETTERS[string[-1]]
    return mpo if mpo.imag.any() else mpo.real


def changes_parity(string: str) -> bool:
    """Whether the string anticommutes with the product of Z over all sites."""
    return (string.count("X") + string.count("Y")) % 2 == 1


def odd_channels(strings: tuple[str, ...]) -> np.ndarray:
    """For each channel, whether the operators placed so far change the parity."""
    return np.array([*map(changes_parity, _channels(strings)), False])
