"""Names on a picture of a map. They are placed as it is drawn, when the panel's size is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from odpipe.maps.fonts import typeset
from odpipe.maps.names import Label
from odpipe.maps.style import INK

_TOWN_COLOUR = "#46515c"
_SQUARE_INCHES_PER_LABEL = 0.9
_SPARE_LABELS = 6
_MARGIN_POINTS = 2.5


class Labels(Artist):
    """Only the first labels within the panel compete for room, so that no village stands in for a city."""

    zorder = 4

    def __init__(self, labels: Sequence[Label], points: float) -> None:
        super().__init__()
        self.labels, self.points = labels, points
        self.drawn: dict[Label, Bbox] = {}
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        frame, margin, self.drawn = axes.bbox, renderer.points_to_pixels(_MARGIN_POINTS), {}
        room = frame.width * frame.height / axes.figure.dpi**2 / _SQUARE_INCHES_PER_LABEL
        places = axes.transData.transform(np.reshape([(label.x, label.y) for label in self.labels], (-1, 2)))
        inside = np.flatnonzero(((places > frame.min) & (places < frame.max)).all(axis=1))
        for position in inside[: int(room) + _SPARE_LABELS]:
            label = self.labels[position]
            text = self._text(label, *places[position])
            box = text.get_window_extent(renderer)
            # A label at the panel's side moves in, so that it is not cut.
            shift = max(frame.x0 - box.x0, 0) + min(frame.x1 - box.x1, 0)
            box = box.translated(shift, 0).padded(margin)
            if not box.count_overlaps(list(self.drawn.values())):
                text.set_x(places[position, 0] + shift)
                text.draw(renderer)
                self.drawn[label] = box

    def _text(self, label: Label, x: float, y: float) -> Text:
        """At a place in pixels."""
        is_town = label.kind == "town"
        letters, font = typeset(label.text, self.points - is_town / 2)
        return Text(
            x,
            y,
            letters,
            color=_TOWN_COLOUR if is_town else INK,
            fontproperties=font,
            horizontalalignment="center",
            verticalalignment="bottom" if label.kind == "disc" else "center",
            path_effects=[withStroke(linewidth=2.5, foreground="white", alpha=0.9)],
            figure=self.figure,
        )
