import mpmath
import numpy as np
import pytest

import spinfs
from spinfs.surfaces import zero_band


def eigenvalues(h, gamma, d):
    """The partial transpose's two eigenvalues that can be negative, by quadrature in the band."""
    spread = mpmath.sqrt((d**2 - gamma**2) * (1 + d**2 - gamma**2 - h**2))
    inner, outer = (mpmath.acos((h + s * spread) / (1 + d**2 - gamma**2)) for s in (1, -1))

    def paired(numerator):
        def term(p):
            return numerator(p) / mpmath.hypot(h - mpmath.cos(p), gamma * mpmath.sin(p))

        return (mpmath.quad(term, [0, inner]) + mpmath.quad(term, [outer, mpmath.pi])) / mpmath.pi

    z = paired(lambda p: h - mpmath.cos(p))
    hop = paired(lambda p: mpmath.cos(p) * (mpmath.cos(p) - h))
    pair = gamma * paired(lambda p: mpmath.sin(p) ** 2)
    current = (mpmath.cos(inner) - mpmath.cos(outer)) / mpmath.pi
    zz = z**2 - hop**2 + pair**2 - current**2
    return (1 - zz) / 4 - pair / 2, (1 + zz) / 4 - mpmath.norm([z, hop, current]) / 2


@pytest.mark.parametrize(("h", "rough"), [(1, (0.846736, 0.900096)), (1.2, (0.624403, 0.659996))])
def test_edges_against_mpmath(h, rough):
    band = zero_band(spinfs.models.dm, {"h": h, "d": 1, "gamma": (0, 1)})
    assert len(band) == 1
    for edge, guess, which in zip((band.lower[0], band.upper[0]), rough, (1, 0), strict=True):
        truth = mpmath.findroot(lambda g, i=which: eigenvalues(h, g, 1)[i], (guess, guess + 1e-5))
        assert abs(edge - truth) < 1e-10


@pytest.mark.single
def test_an_edge_beyond_the_range_is_nan():
    band = zero_band(spinfs.models.dm, {"h": 1, "d": 1, "gamma": (0, 0.87)})
    np.testing.assert_allclose([*band.lower, *band.upper], [0.846736, np.nan], atol=1e-4)


@pytest.mark.parametrize("ranges", [{"h": 0, "d": 0.75}, {"h": 0.6, "d": 0.1}])
def test_no_band_at_zero_field_nor_at_a_factorized_point(ranges):
    assert len(zero_band(spinfs.models.dm, ranges | {"gamma": (0, 1)})) == 0


def test_negativity_vanishes_between_the_edges_only():
    band = zero_band(spinfs.models.dm, {"h": (0.9, 1.3), "d": 1, "gamma": (0, 1)}, lines=9)
    assert len(band) == 9
    gamma = np.stack([band.lower - 1e-6, band.lower + 1e-6, band.upper - 1e-6, band.upper + 1e-6])
    entangled = spinfs.log_negativity(spinfs.models.dm(band.at["h"], gamma, 1)) > 0
    assert entangled.T.tolist() == [[True, False, False, True]] * 9
