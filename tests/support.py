"""What tests of every part share: synthetic areas, archives and places, and running a program."""

import io
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from odpipe.area import Area
from odpipe.features import FEATURE_NAMES
from odpipe.geometry import distances_m

REPO = Path(__file__).parents[1]
SHARED = REPO.parent / "shared"
BIN = Path(sys.executable).parent
BENCHMARK = ("dagster", "asset", "materialize", "--select", "benchmark_table")
ARCHIVE = (
    "github.com/tsinghua-fib-lab/CommutingODGen-Dataset/archive/aae834d1434f1d94ab043a8e8922276103f3b931.zip"
)


def make_area(size, seed=0, county="99001"):
    """Flows follow population, distance and restaurants, so a model has something to learn."""
    rng = np.random.default_rng([size, seed])
    lon, lat = rng.normal([[-72], [44]], 0.02 * np.sqrt(size), (2, size))
    distance = distances_m(lon, lat)
    features = rng.integers(1, 60, (size, len(FEATURE_NAMES))).astype(float)
    features[:, 0] = rng.integers(500, 8000, size)
    restaurants = FEATURE_NAMES.index("poi_restaurant")
    features[:, restaurants] = np.round(rng.lognormal(2, 1, size))
    pull = (features[:, restaurants] + 1) / (1 + distance / 3000)
    flows = rng.poisson(0.2 * features[:, :1] * pull / pull.sum(axis=1, keepdims=True)).astype(float)
    near = distance <= np.sort(distance, axis=1)[:, min(3, size - 1), None]
    zones = tuple(f"{county}{number:06d}" for number in range(size))
    adjacent = (near | near.T) & ~np.eye(size, dtype=bool)
    return Area(county, zones, lon, lat, rng.uniform(1e6, 2e7, size), features, distance, adjacent, flows)


def write_archive(mirror, areas):
    """Write `areas` into the folder `mirror` as the published archive, with a square for each zone."""
    import geopandas as gpd
    import shapely

    path = Path(mirror) / ARCHIVE
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive, tempfile.TemporaryDirectory() as folder:
        for area in areas:
            squares = shapely.box(area.lon - 0.01, area.lat - 0.01, area.lon + 0.01, area.lat + 0.01)
            tracts = gpd.GeoDataFrame(
                {"GEOID": area.zones, "ALAND": area.land_area_m2}, geometry=squares, crs=4269
            )
            # As in the real archive, the shapefile's order is not that of the arrays.
            tracts[::-1].to_file(Path(folder, f"{area.id}.shp"))
            for part in Path(folder).glob(f"{area.id}.*"):
                archive.write(part, f"top/assets/Boundaries_Regions_within_Areas/{area.id}/{part.name}")
            arrays = {"demos": area.features[:, :97], "pois": area.features[:, 97:], "od": area.flows}
            for name, array in arrays.items():
                if array is not None:
                    np.save(buffer := io.BytesIO(), array)
                    archive.writestr(f"top/data/{area.id}/{name}.npy", buffer.getvalue())
    return path


def vermont():
    """Fourteen counties that fill all three parts of the split."""
    return [make_area(5 + number % 4, number, f"50{2 * number + 1:03d}") for number in range(14)]


def write_places(folder, size=8):
    """Six synthetic places of four countries, as points, with a part for each country."""
    names = ("aa-north", "aa-south", "bb-east", "bb-west", "cc-all", "dd-all")
    for seed, name in enumerate(names):
        area = make_area(size, seed)
        (folder / name).mkdir(parents=True)
        zones = area.zone_table()[["zone", "lon", "lat", "population"]].assign(jobs=area.flows.sum(axis=0))
        zones.to_csv(folder / name / "zones.csv", index=False)
        area.flow_table().to_csv(folder / name / "flows.csv", index=False)
    (folder / "places.csv").write_text(
        "place,part\naa-north,train\nbb-east,train\ncc-all,validation\ndd-all,test\n"
    )
    return folder


def dagster_env(home, **settings):
    """The environment that `make` gives Dagster, with an instance of its own in `home`."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "dagster.yaml").write_bytes((REPO / "dagster_home" / "dagster.yaml").read_bytes())
    return os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "DAGSTER_HOME": str(home),
        "DAGSTER_CLI_ASSET_MATERIALIZE_MODULE_NAME": "odpipe.assets",
        **{f"ODPIPE_{name.upper()}": str(value) for name, value in settings.items()},
    }


def run(*command, env=None, timeout=300):
    """Run one of the environment's programs from the repository root."""
    program, *arguments = map(str, command)
    return subprocess.run(
        [BIN / program, *arguments], env=env, cwd=REPO, capture_output=True, text=True, timeout=timeout
    )
