import re

import numpy as np
import pandas as pd
import pytest

from odpipe.io.zones import read_zones
from odpipe.maps.classes import change_classes, count_classes, width_classes
from odpipe.maps.reading import zones_map


def test_new_yorks_flows_spread_over_the_classes_of_width(samples):
    folder = samples / "ny_counties_2011"
    zones = read_zones(folder / "NY_counties_2011.geojson", "tile_id")
    flows = zones_map(zones, folder / "NY_commuting_flows_2011.csv").lines(124).flow
    classes = pd.Series(flows).groupby(width_classes(flows).of(flows))
    assert len(classes) == 5
    assert (classes.max() < 5 * classes.min()).all()


@pytest.mark.parametrize("classify", [width_classes, count_classes, change_classes])
@pytest.mark.parametrize("values", [[7], [100, 140], [1, 1, 5, 50, 1416, 39296, 429343]])
def test_every_value_lies_in_the_range_of_its_class(classify, values):
    values = np.array(values + [-value for value in values[1:]] * (classify is change_classes), float)
    classes = classify(values)
    assert len(set(classes.looks)) == len(classes.labels) == len(classes.breaks) + 1
    for value, position in zip(values, classes.of(values), strict=True):
        label = classes.labels[position]
        ends = [float(end.replace(",", "")) for end in re.findall(r"[\d,]+", label)]
        assert ends[0] <= abs(value) <= ends[-1]
        assert label.startswith("loses") == (value < 0)
