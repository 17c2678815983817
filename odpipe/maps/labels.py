"""Names on a picture of a map. They are placed as it is drawn, when the panel's size is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patheffects import Stroke, withStroke
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from odpipe.maps.fonts import typeset
from odpipe.maps.names import Label
from odpipe.maps.style import CLEAR_HEADS, FIRST_LABELS, INK

# The id of the collection of arrowheads, whose largest come last.
HEADS = "heads"

_TOWN_COLOUR = "#46515c"
_SQUARE_INCHES_PER_LABEL = 0.9
_SPARE_LABELS = 6
_HALO: dict[str, Any] = {"linewidth": 2.5, "foreground": "white", "alpha": 0.9}
# An outline makes a zone's name bold in any script, whereas few fonts come with a bold face.
_BOLD: dict[str, Any] = {"linewidth": 0.4, "foreground": INK}
_MARGIN_POINTS = 2.5


class Labels(Artist):
    """Draws `labels`, the most important first, at the font size `points`, and skips those that collide.

    Only the first labels within the panel compete for room, so that no village stands in for a city.
    None covers the `scale` bar. `drawn` holds those that found room, with their boxes in pixels.
    """

    zorder = 4

    def __init__(self, labels: Sequence[Label], points: float, scale: Artist) -> None:
        super().__init__()
        self.labels, self.points, self.scale = labels, points, scale
        self.drawn: dict[Label, Bbox] = {}
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        frame, margin, self.drawn = axes.bbox, renderer.points_to_pixels(_MARGIN_POINTS), {}
        room = frame.width * frame.height / axes.figure.dpi**2 / _SQUARE_INCHES_PER_LABEL
        places = axes.transData.transform(np.reshape([(label.x, label.y) for label in self.labels], (-1, 2)))
        inside = np.flatnonzero(((places > frame.min) & (places < frame.max)).all(axis=1))
        heads = [
            at
            for one in axes.collections
            if one.get_gid() == HEADS
            for at in one.get_offsets()[-CLEAR_HEADS:]
        ]
        largest_heads = axes.transData.transform(np.reshape(heads, (-1, 2)))
        taken = [self.scale.get_window_extent(renderer)]
        for rank, position in enumerate(inside[: int(room) + _SPARE_LABELS].tolist()):
            # Measuring a text is slow, and this one is sure to collide.
            if any(other.contains(*places[position]) for other in taken):
                continue
            label = self.labels[position]
            text = self._text(label, *places[position])
            box = text.get_window_extent(renderer)
            gives_way = label.kind == "town" and rank >= FIRST_LABELS
            # A label at the panel's side moves in, so that it is not cut.
            across = max(frame.x0 - box.x0, 0) + min(frame.x1 - box.x1, 0)
            # It stands on its point or, for want of room, just above or below. A disc's stands above.
            for up in box.height * np.array([0.5] if label.kind == "disc" else [0, 0.5, -0.5]):
                moved = box.translated(across, up).padded(margin)
                if not moved.count_overlaps(taken) and not (
                    gives_way and moved.count_contains(largest_heads)
                ):
                    text.set_position(places[position] + [across, up])
                    text.draw(renderer)
                    taken.append(moved)
                    self.drawn[label] = moved
                    break

    def _text(self, label: Label, x: float, y: float) -> Text:
        """The label's text with a white halo, at `x` and `y` in pixels."""
        is_town = label.kind == "town"
        letters, font = typeset(label.text, self.points - is_town / 2)
        return Text(
            x,
            y,
            letters,
            color=_TOWN_COLOUR if is_town else INK,
            fontproperties=font,
            horizontalalignment="center",
            verticalalignment="center",
            path_effects=[withStroke(**_HALO)] if is_town else [Stroke(**_HALO), withStroke(**_BOLD)],
            figure=self.figure,
        )
