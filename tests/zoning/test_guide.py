"""docs/guides/planner-anywhere.md, as written, on the real extract of Monaco."""

import shutil
import subprocess
from collections import Counter
from xml.etree import ElementTree

import geopandas as gpd
import pandas as pd
import pytest
from exactextract import exact_extract
from PIL import Image

from odpipe.features import POI_NAMES
from scripts.pictures import BLOCK, PROGRAMS
from tests.support import REPO, SHARED, dagster_env

EXTRACT = SHARED / "samples" / "osm" / "monaco.osm.pbf"


@pytest.mark.slow
@pytest.mark.skipif(not EXTRACT.exists(), reason="needs the real extract in ../shared/samples/osm")
@pytest.mark.skipif(not shutil.which("od2trips"), reason="needs SUMO")
def test_monaco_goes_from_its_boundary_to_trips_that_have_routes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXTRACT, tmp_path)
    guide = (REPO / "docs" / "guides" / "planner-anywhere.md").read_text()
    for language, code in BLOCK.findall(guide):
        if language in PROGRAMS:
            subprocess.run([*PROGRAMS[language], code], env=dagster_env(tmp_path / "home"), check=True)

    zones = gpd.read_file("monaco-zones.gpkg").set_index("zone")
    boundary = gpd.read_file("monaco.geojson").to_crs("EPSG:32632")
    (residents,) = exact_extract("synthetic.tif", boundary, "sum", output="pandas")["sum"]
    assert zones["population"].sum() == pytest.approx(residents, rel=1e-6)
    assert (len(zones), zones[list(POI_NAMES)].to_numpy().sum()) == (61, 457)
    assert "SYNTHETIC" in Image.open("monaco.png").info["Warning"]

    trips = list(ElementTree.parse("trips.xml").iter("trip"))
    assert len(trips) == 3000
    assert all(7.5 <= float(trip.get("depart")) / 3600 <= 8.5 for trip in trips)
    leaving = pd.Series(Counter(trip.get("fromTaz") for trip in trips))
    expected = pd.read_parquet("monaco-flows.parquet").groupby("origin")["flow"].sum() * 0.25
    assert expected.sub(leaving, fill_value=0).abs().max() < 1
    # duarouter fails if a single trip has no route.
    offline = [f"--xml-validation{kind}=never" for kind in ("", ".net", ".routes")]
    subprocess.run(
        ["duarouter", *offline, "-n", "monaco.net.xml", "-r", "trips.xml", "-o", "routes.xml"], check=True
    )
    assert len(list(ElementTree.parse("routes.xml").iter("route"))) == len(trips)
