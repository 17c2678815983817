"""Square and H3 cells, cut to a boundary."""

import math
from typing import NamedTuple, NoReturn

import numpy as np
import shapely

from odpipe.area import Floats
from odpipe.errors import InputError
from odpipe.geometry import Shapes
from odpipe.io.limits import MAX_ZONES
from odpipe.zoning.extra import zones_extra
from odpipe.zoning.outlines import DEGREES, Outlines, polygonal, reprojected, unit_m

# A national grid or a UTM zone is truer to scale than this. Web Mercator is not.
_SCALE_ERROR = 0.01
# A smaller share of a cell is a rounding error, where the boundary runs along the cell's edge.
_SLIVER = 1e-7


class Cells(NamedTuple):
    """The ids of cells, and their parts inside the boundary, in the same order."""

    ids: list[str]
    outlines: Outlines


def square_cells(boundary: Outlines, side_m: float) -> Cells:
    """Numbered from 1, row by row from the north-west. Their corners lie on multiples of the side."""
    if not 1 <= side_m <= 1e6:
        raise InputError(f"--grid is {side_m:g}, and must be a cell's side in metres, from 1 to 1,000,000.")
    crs = boundary.crs if _is_true_to_scale(boundary) else boundary.local_crs()
    area, side = shapely.union_all(boundary.to(crs)), side_m / unit_m(crs)
    remedy = "Give a larger --grid"
    corners = _squares_touching(area, side, 2 * MAX_ZONES, remedy)
    corners = corners[np.lexsort([corners[:, 0], -corners[:, 1]])]
    _, shapes = _cut(_squares(corners, side), area, remedy)
    return Cells([str(number) for number in range(1, len(shapes) + 1)], Outlines(shapes, crs))


def h3_cells(boundary: Outlines, resolution: int) -> Cells:
    """Every cell that the boundary touches, under its H3 index."""
    with zones_extra("--h3"):
        import h3

    if resolution not in range(3, 16):
        raise InputError(f"--h3 is {resolution}, and must be from 3 to 15. At 8, a cell has about 0.7 km².")
    crs, remedy = boundary.local_crs(), "Give a lower --h3"
    area = shapely.union_all(boundary.to(crs))
    # H3's own search takes only cells whose centre is inside. Every place in the area lies in the cell of a
    # point of this lattice, or in the next one.
    step = 0.7 * h3.average_hexagon_edge_length(resolution, "m")
    corners = _squares_touching(area, step, 10 * MAX_ZONES, remedy)
    lattice = reprojected(np.array([shapely.multipoints((corners + 0.5) * step)]), crs, DEGREES)
    hit = {h3.latlng_to_cell(lat, lon, resolution) for lon, lat in shapely.get_coordinates(lattice).tolist()}
    ids = sorted({near for cell in hit for near in h3.grid_disk(cell, 1)})
    # Neighbours compute a shared corner with different rounding errors, and would not touch.
    rings = [np.round(h3.cell_to_boundary(cell), 9)[:, ::-1] for cell in ids]
    owner = np.repeat(np.arange(len(ids)), list(map(len, rings)))
    cells = shapely.polygons(shapely.linearrings(np.concatenate(rings), indices=owner))
    kept, shapes = _cut(reprojected(cells, DEGREES, crs), area, remedy)
    return Cells([ids[row] for row in kept], Outlines(shapes, crs))


def _is_true_to_scale(boundary: Outlines) -> bool:
    """Whether squares in the boundary's own CRS are such on the ground, at two corners of the area."""
    if not boundary.crs.is_projected:
        return False
    corners = shapely.total_bounds(boundary.shapes).reshape(2, 2)
    discs = shapely.buffer(shapely.points(corners), 1000 / unit_m(boundary.crs))
    on_earth = reprojected(discs, boundary.crs, DEGREES)
    if not np.isfinite(shapely.bounds(on_earth)).all():
        return False
    flat = reprojected(on_earth, DEGREES, boundary.local_crs())
    radii = [
        shapely.minimum_bounding_radius(flat),
        shapely.distance(shapely.centroid(flat), shapely.boundary(flat)),
    ]
    return np.allclose(radii, 1000, rtol=_SCALE_ERROR)


def _squares_touching(area: shapely.Geometry, side: float, most: int, remedy: str) -> Floats:
    """Their south-west corners, in sides. Squares are quartered, so the sea between islands costs nothing."""
    shapely.prepare(area)
    levels = math.ceil(math.log2(np.abs(area.bounds).max() / side + 1))
    corners = np.array([[-1.0, -1], [-1, 0], [0, -1], [0, 0]])
    quarters = corners + 1
    for level in range(levels, -1, -1):
        corners = corners[shapely.intersects(area, _squares(corners, side * 2**level))]
        if max(len(corners), area.area / side**2) > most:
            _refuse_many(remedy)
        if level:
            corners = (2 * corners[:, None] + quarters).reshape(-1, 2)
    return corners


def _squares(corners: Floats, side: float) -> Shapes:
    return np.asarray(shapely.box(*(corners * side).T, *((corners + 1) * side).T))


def _cut(cells: Shapes, area: shapely.Geometry, remedy: str) -> tuple[list[int], Shapes]:
    """Which cells have a part inside the area, and those parts."""
    parts = np.where(shapely.intersects(area, cells), cells, shapely.Polygon())
    on_edge = ~shapely.contains_properly(area, parts)
    parts[on_edge] = polygonal(shapely.intersection(parts[on_edge], area))
    kept = np.flatnonzero(shapely.area(parts) > _SLIVER * np.minimum(shapely.area(cells), area.area))
    if len(kept) > MAX_ZONES:
        _refuse_many(remedy)
    return kept.tolist(), parts[kept]


def _refuse_many(remedy: str) -> NoReturn:
    raise InputError(
        f"The boundary would have more than {MAX_ZONES:,} cells, the most that odpipe takes. "
        f"{remedy}, or a smaller boundary."
    )
