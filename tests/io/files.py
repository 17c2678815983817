"""Small files of zones and flows, as planners' programs save them."""

from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd

from odpipe.io.flows import read_flows

IDS = ["101", "102", "205", "310"]
NUMBERS = list(map(int, IDS))
ZONES = pd.DataFrame(
    {
        "zone": NUMBERS,
        "lon": [-93.27, -93.24, -93.3, -93.21],
        "lat": [44.98, 44.96, 44.95, 44.99],
        "population": [2400, 5100, 3800, 850],
        "jobs": [900, 3100, 450, 1700],
    }
)
MATRIX = np.array([[90, 210, 0, 0], [0, 400, 0, 0], [0, 150, 0, 0], [30, 0, 0, 0]])
SQUARE = pd.DataFrame(MATRIX, ZONES["zone"].tolist(), ZONES["zone"].tolist())
FLOWS = SQUARE.rename_axis(index="origin", columns="destination").stack().reset_index(name="flow")
FLOWS = FLOWS[FLOWS["flow"] > 0].reset_index(drop=True)


def rows_of(table):
    return [list(table.columns), *table.astype(object).to_numpy().tolist()]


def write_text(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def write_csv(name, table, **options):
    table.to_csv(name, index=False, **options)
    return name


def write_book(name, rows=None, formats=None, **sheets):
    """`formats` gives the number formats of columns, by their letters."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, cells in (sheets or {"Sheet1": rows}).items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
        for column, number_format in (formats or {}).items():
            for cell in sheet[column]:
                cell.number_format = number_format
    book.save(name)
    return name


def write_omx(name, lookups, **matrices):
    with h5py.File(name, "w") as file:
        for group, arrays in (("data", matrices), ("lookup", lookups)):
            for key, values in arrays.items():
                file[f"{group}/{key}"] = values
    return name


def matrix_of(source, ids=IDS, **options):
    flows = read_flows(source, "The flows", **options)
    matrix = np.zeros((len(ids), len(ids)))
    matrix[flows.locate(ids, "the zones")] = flows.flow
    return matrix.tolist()
