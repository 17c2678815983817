"""Small maps, and ways to read what a page holds."""

import json
import re

import shapely
from scipy import sparse
from typer.testing import CliRunner

from odpipe.commands.app import app
from odpipe.maps.flow_map import FlowMap
from odpipe.maps.ground import Ground
from odpipe.maps.names import Names


def draw(*arguments):
    return CliRunner().invoke(app, ["map", *map(str, arguments)], catch_exceptions=False)


def page_data(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def totals(path, measure="flow"):
    return {name: total["values"] for name, total in page_data(path)["measures"][measure]["totals"].items()}


def points_map(lon, lat, flows, title="Points", names=None):
    ids = [f"{n:011d}" for n in range(len(lon))]
    ground = Ground.of(shapely.points(lon, lat))
    return FlowMap(title, Names(ids, ground, names), sparse.csr_array(flows, dtype=float))
