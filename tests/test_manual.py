"""The manual's commands run as written, but on synthetic places, and by default with two quick models.

The guides run as they do for someone without a checkout: from an installed wheel, in an empty folder.
"""

import re
import runpy
import shutil
import sys

import duckdb
import geopandas as gpd
import pandas as pd
import pytest

from odpipe.models import registry
from odpipe.settings import Settings
from scripts.pictures import BLOCK
from tests.support import REPO, dagster_env, make_area, vermont, write_archive, write_places
from tests.test_install import OFFLINE, succeed

GUIDES = sorted((REPO / "docs" / "guides").glob("*.md"))
PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md")), *GUIDES]
REPLACEMENTS = {
    "44007": "99007",
    "02020": "99161",
    "--partition 44": "--partition 99",
    "ODPIPE_STATES=AK": "ODPIPE_STATES=ZZ",
    "cbsa:39300": "99001,99003",
    "census-2018": "sample",
    "make demo": f"make -C {REPO} demo",
    "make paper": f"make -C {REPO} paper",
    "pip install --editable": "pip install --no-index --no-build-isolation --target site",
    "pytest tests/": f"pytest {REPO}/tests/",
}
# `make test` is this suite, benchmarks take too long, and the UI, Compose and named areas have other tests.
NOT_RUN = re.compile(
    r"make (test|ui|bench|accuracy|weights)|\. \.venv|docker|openssl|benchmarks/|kansas-city|dagster dev"
)
# Its commands are those of the other pages, at full size.
REFERENCE = [p for p in PAGES if p not in GUIDES and p.name != "results.md" and BLOCK.search(p.read_text())]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A user's working folder, with the files that the manual speaks of."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(REPO / "examples", folder / "examples")
    write_archive(folder / "mirror", vermont())
    zones, flows = (pd.read_csv(REPO / "examples" / f"{name}.csv") for name in ("zones", "flows"))
    sent, received = (flows.groupby(end)["flow"].sum().to_numpy() for end in ("origin", "destination"))
    zones = zones.assign(taz=zones["zone"], employment=zones["jobs"], sent=sent, received=received)
    zones.to_csv(folder / "zones.csv", index=False)
    for name in ("zones.geojson", "zones.gpkg"):
        gpd.GeoDataFrame(zones, geometry=gpd.points_from_xy(zones["lon"], zones["lat"]), crs=4326).to_file(
            folder / name
        )
    write_places(folder / "my-places")
    for script in sorted((REPO / "tests" / "manual").glob("*.py")):
        runpy.run_path(str(script))["write_files"](folder)
    rich = make_area(25)
    for name, columns in {"rich": 7, "my": 5}.items():
        rich.zone_table().iloc[:, :columns].to_csv(folder / f"{name}_zones.csv", index=False)
    rich.flow_table().to_csv(folder / "rich_flows.csv", index=False)
    rich.flow_table()[::4].to_csv(folder / "my_known_flows.csv", index=False)
    (folder / "my-model").mkdir()
    blocks = dict(BLOCK.findall((REPO / "docs" / "adding-a-model.md").read_text()))
    (folder / "my-model" / "spread.py").write_text(blocks["python"])
    (folder / "my-model" / "pyproject.toml").write_text(blocks["toml"])
    return folder


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder into which pip has installed a wheel of the working tree, without its dependencies."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for name in ("odpipe", "assets"):
        shutil.copytree(REPO / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPO / name, source)
    succeed(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site, source)
    shutil.rmtree(source)
    return site


@pytest.fixture
def env(folder):
    settings = {"dataset": "sample", "models": "gm_p,radiation", "masks": 1}
    return dagster_env(folder / "home", data=folder / "data", mirror=folder / "mirror", **settings)


def run_page(page, env):
    text = page.read_text()
    for real, synthetic in REPLACEMENTS.items():
        text = text.replace(real, synthetic)
    for language, code in BLOCK.findall(text):
        if language == "sh":
            lines = (line for line in code.splitlines() if not NOT_RUN.search(line))
            succeed("bash", "-ec", "\n".join(lines), env=env)
        elif language == "python":
            succeed(sys.executable, "-c", code, env=env)
        elif language == "sql":
            assert all(duckdb.sql(query).fetchall() for query in code.split(";") if query.strip())


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_works_without_a_checkout(page, installed, folder, env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(folder / "monaco.osm.pbf", tmp_path)
    # One store for all pages spares each its own build.
    (folder / "data").mkdir(exist_ok=True)
    (tmp_path / "data").symlink_to(folder / "data")
    env = {name: value for name, value in env.items() if not name.startswith("DAGSTER_")}
    env |= {"PYTHONPATH": str(installed), "DAGSTER_DISABLE_TELEMETRY": "1"}
    assert succeed(sys.executable, "-c", "import odpipe; print(odpipe.__file__)", env=env).startswith(
        str(installed)
    )
    run_page(page, env)


@pytest.mark.slow
@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_the_commands_work(page, folder, env, monkeypatch):
    env["PYTHONPATH"] = str(folder / "site")
    monkeypatch.chdir(folder)
    if not (folder / "data" / "sample" / "benchmark").exists():
        succeed("dagster", "asset", "materialize", "--select", "benchmark_table", env=env)
    run_page(page, env)


@pytest.mark.parametrize("page", [*PAGES, REPO / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_every_setting_and_model_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    variables = [f"ODPIPE_{name.upper()}" for name in Settings.model_fields if name != "census_api_key"]
    assert [name for name in [*variables, *registry.entries()] if f"`{name}" not in manual] == []
