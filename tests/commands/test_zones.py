import pytest

import odpipe
from odpipe.errors import InputError
from tests.support import run
from tests.zoning.inputs import SQUARE, raster


def test_the_command_writes_zones_but_not_over_its_input(tmp_path):
    SQUARE.to_file(boundary := tmp_path / "town.geojson")
    path = raster(tmp_path / "people.tif", [[0, 1500.0]])
    result = run(
        "odpipe", "zones", boundary, "--grid", "2000", "--population", path, "-o", tmp_path / "z.gpkg"
    )
    assert result.stdout.splitlines()[1:] == [
        "1,500 residents from people.tif. Zones that have none: 2.",
        "The population is synthetic.",
    ]
    with pytest.raises(InputError, match="overwrite an input"):
        odpipe.zones(boundary, output=boundary)
