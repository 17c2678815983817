"""A flow map as a picture: the arrows, and below them the zones' totals and the trip lengths."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from odpipe.maps.drawing import draw_lengths, draw_lines, draw_total, draw_zones
from odpipe.maps.flow_map import FlowMap, Lines
from odpipe.maps.fonts import typeset, wrap
from odpipe.maps.style import BLUE, GREY, INK, WIDTH_INCHES, house_style, save
from odpipe.maps.towns import CREDIT
from odpipe.storage.files import atomic

_LINES_INCHES, _TOTALS_INCHES = 7.6, 3.2
_KEYS_INCHES = 1.1
_MARGIN_INCHES, _PAD_INCHES = 0.2, 0.08
_HEADING_POINTS = 72 * (WIDTH_INCHES - 2 * _MARGIN_INCHES) - 10


def write_picture(flow_map: FlowMap, path: Path) -> None:
    """Write the picture atomically, as a PNG."""
    with house_style(), atomic(path) as temporary:
        save(make_picture(flow_map), temporary, synthetic=flow_map.synthetic)


def make_picture(flow_map: FlowMap) -> Figure:
    """Of a scenario, the maps show the change. The figure grows with its heading, which is never cut."""
    shown, bounds = flow_map.shown, flow_map.focus()
    totals, figure = shown.totals(), Figure()
    rows = [["lines"] * 3, ["inflow", "outflow", "lengths"], ["entering", "leaving", "."]]
    rows = rows[: 1 + len(totals) // 2]
    heights = [_LINES_INCHES, *[_TOTALS_INCHES] * (len(rows) - 1)]
    grid = figure.subplot_mosaic(rows, height_ratios=heights)  # type: ignore[arg-type]

    centres = flow_map.ground.centres[flow_map.has_commuters]
    all_in_view = ((bounds[:2] <= centres) & (centres <= bounds[2:])).all()
    cropped = "" if all_in_view else " The maps show the busiest part."
    credit = "" if flow_map.names.towns.empty else f" {CREDIT}."
    _head(figure, flow_map.title, f"{flow_map.summary}. {flow_map.note}".strip() + cropped + credit, heights)

    lines = shown.lines(shown.readable_lines)
    draw_zones(grid["lines"], flow_map, bounds, points=9)
    draw_lines(grid["lines"], shown, lines, large=True)
    grid["lines"].set_title(_describe(shown, lines))
    for name, total in totals.items():
        draw_total(grid[name], flow_map, total, bounds)
        grid[name].set_title(f"{total.title}{', change' * shown.signed}: commuters who\n{total.who}")
    trips = flow_map.trip_lengths()
    draw_lengths(grid["lengths"], trips, fill=True, color=BLUE)
    grid["lengths"].set_title(
        f"Trip lengths between zones:\nmean {trips.mean_km:,.1f} km{' in the plan' * shown.signed}"
    )
    return figure


def _head(figure: Figure, title: str, summary: str, heights: list[float]) -> None:
    """Write the heading, and size the figure so that rows of these heights in inches fit below it."""
    corner = ScaledTranslation(0, 1, figure.transFigure)  # type: ignore[arg-type]
    top, from_top_left = 0.1, figure.dpi_scale_trans + corner
    for text, points, colour in ((title, 16, INK), (summary, 10, GREY)):
        letters, font = typeset(text, points)
        for line in wrap(letters, font, _HEADING_POINTS):
            top += 1.5 * points / 72
            figure.text(
                _MARGIN_INCHES, -top, line, fontproperties=font, color=colour, transform=from_top_left
            )
    height = top + 0.15 + sum(heights) + _KEYS_INCHES * len(heights)
    figure.set_size_inches(WIDTH_INCHES, height)
    side = (_MARGIN_INCHES - _PAD_INCHES) / WIDTH_INCHES
    panels = (side, 0, 1 - 2 * side, 1 - (top + 0.15) / height)
    figure.set_layout_engine("constrained", h_pad=_PAD_INCHES, w_pad=_PAD_INCHES, rect=panels)


def _describe(flow_map: FlowMap, lines: Lines) -> str:
    if not len(lines.flow):
        return "No flow between zones changes" if flow_map.signed else "No commuter leaves their zone"
    share = abs(lines.flow).sum() / flow_map.between
    kind, whole = ("gains and losses", "change") if flow_map.signed else ("flows", "commuters")
    return f"The {len(lines.flow):,} largest {kind}: {share:.0%} of the {whole} between zones"
