"""Tiny states as raw files, whose right tables can be worked out by eye."""

from dataclasses import dataclass

import numpy as np
import shapely
import xlwt

from odpipe.features import POI_NAMES
from odpipe.sample.mirror import Mirror
from odpipe.sample.people import make_acs_cells
from odpipe.sample.write_lodes import TractFlows, write_od
from odpipe.sources import cbsa, lodes
from odpipe.sources.tiger import Tracts
from odpipe.states import STATES, select_states


@dataclass
class RawState:
    """Tracts are squares in a row. Tract n, from 1, has 1,000 n residents and n cafes."""

    mirror: Mirror
    ids: list[str]

    @property
    def state(self):
        return self.mirror.state

    def tracts(self, north=0.0):
        west = -100 + int(self.state.fips) / 2 + 0.01 * np.arange(len(self.ids) + 1)
        squares = shapely.box(west[:-1], 40, west[1:], 40.01 + north)
        return Tracts(self.ids, squares, np.full(len(self.ids), 1e6))

    def write_lodes(self, rows, **options):
        """Rows are (home, work, jobs)."""
        columns = np.array([[int(value) for value in row] for row in rows], dtype=np.int64).reshape(-1, 3)
        self.mirror.write_lodes(TractFlows(*columns.T), jobs_per_row=50, **options)

    def acs_cells(self, tracts, scale=1000):
        return make_acs_cells(np.random.default_rng(0), scale * np.arange(1, tracts + 1), np.zeros(tracts))

    def write_acs(self, scale=1000):
        self.mirror.write_acs(self.ids, self.acs_cells(len(self.ids), scale))

    def write_osm(self, scale=1, day=None):
        counts = np.zeros((len(self.ids), len(POI_NAMES)), dtype=int)
        counts[:, POI_NAMES.index("poi_cafe")] = scale * np.arange(1, len(self.ids) + 1)
        self.mirror.write_osm(self.tracts().polygons, counts, day)

    def commutes(self):
        """From tract h to tract w there are 10 h + w jobs."""
        numbered = list(enumerate(self.ids, 1))
        return [(home, work, 10 * h + w) for h, home in numbered for w, work in numbered]


def write_state(folder, postal, year=2018, *, ids=None, counties=2, size=2, lodes=True):
    """Fill `folder` as a mirror of one state, which has the tracts `ids`, or `counties` of `size` tracts."""
    (state,) = select_states([postal], STATES)
    ids = ids or [f"{state.fips}{2 * c + 1:03d}{t + 1:04d}00" for c in range(counties) for t in range(size)]
    raw = RawState(Mirror(folder, state, year), ids)
    raw.mirror.write_boundaries(raw.tracts())
    raw.write_acs()
    raw.write_osm()
    if lodes:
        raw.write_lodes(raw.commutes())
    return raw


def write_cbsas(mirror, counties_by_code):
    """The list of 2020, with its title above the header and its notes below the data."""
    rows = [
        [code, county[:2], county[2:]] for code, counties in counties_by_code.items() for county in counties
    ]
    header = ["CBSA Code", "FIPS State Code", "FIPS County Code"]
    sheet = (workbook := xlwt.Workbook()).add_sheet("List 1")
    for number, row in enumerate([["Table"], ["List 1."], header, *rows, [], ["Note: 2020"]]):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    workbook.save(mirror.path(cbsa.list_file(mirror.year).url))


def snapshot(root):
    """Every table file with the time that it was written."""
    return {path.relative_to(root).as_posix(): path.stat().st_mtime_ns for path in root.glob("*/*.parquet")}


def rewritten(root, before):
    """The names of the tables that have a file which differs from the snapshot `before`."""
    return {name.partition("/")[0] for name, _ in snapshot(root).items() ^ before.items()}


def write_year(raw, year, jobs, blocks_of=None):
    """Add another year's LODES file, with `jobs` from the first tract to the second, or only a header."""
    path = raw.mirror.path(lodes.od_url(raw.state, year, "JT00", "main", blocks_of or raw.mirror.year))
    rows = np.array([[int(raw.ids[0]), int(raw.ids[1]), jobs]][: bool(jobs)], dtype=np.int64).reshape(-1, 3)
    write_od(path, TractFlows(*rows.T))
