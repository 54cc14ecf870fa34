import numpy as np
import pytest
from matplotlib import pyplot

import spinfs
from spinfs import models, plots


def test_the_map_has_the_first_range_along_x():
    ax = plots.heat_map(models.dm, {"d": 0.2, "h": (0, 2), "gamma": (0, 1)}, points=11)
    values = ax.collections[0].get_array()
    assert values[5, 2] == pytest.approx(spinfs.log_negativity(models.dm(0.4, 0.5, 0.2)))
    assert values[6, 4] < 1e-12
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == (
        "h",
        "γ",
        "infinite chain, d = 0.2",
    )
    pyplot.close(ax.figure)


def test_a_ring_s_map_has_a_value_at_every_special_point():
    ranges = {"h": (0, 2), "gamma": (0, 1), "delta": 0.5}
    grid = plots.evaluate_grid(models.xyz, ranges, points=21, sites=8)
    assert np.isfinite(grid.values).all()
    assert grid.values[18, 12] < 1e-9 < grid.values[18, 13]


@pytest.mark.parametrize(
    ("ranges", "options", "message"),
    [
        ({"h": (0, 1), "gamma": 0.5}, {}, "exactly two"),
        ({"h": (1, 0), "gamma": (0, 1)}, {}, "low < high"),
        ({"h": (0, 1), "gamma": (0, 1)}, {"points": 10**6}, "from 2 to"),
        (
            {"h": (0, 1), "gamma": (0, 1)},
            {"points": 3, "quantity": spinfs.correlators},
            "one number",
        ),
    ],
)
def test_bad_ranges(ranges, options, message):
    with pytest.raises(ValueError, match=message):
        plots.heat_map(models.xy, ranges, **options)
