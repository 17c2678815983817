import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from odpipe.maps.labels import Labels
from odpipe.maps.mercator import to_plane
from odpipe.maps.picture import make_picture
from odpipe.maps.style import house_style
from tests.maps.support import points_map


def drawn_picture(flow_map):
    with house_style():
        FigureCanvasAgg(figure := make_picture(flow_map)).draw()
    return figure


def test_the_picture_keeps_a_long_title_and_draws_chinese(caplog, recwarn):
    title = "北京市通勤流量图" * 12 + " and " + "WIDE WORDS " * 12 + "end"
    flows = [[1, 20, 0], [3, 4, 0], [0, 0, 1]]
    figure = drawn_picture(
        points_map([116.3, 116.6, 116.45], [39.9, 39.9, 40.1], flows, title, ["海淀区", "朝阳区", ""])
    )
    heading = [text for text in figure.texts if text.get_fontsize() == 16]
    assert "".join(text.get_text() for text in heading).replace(" ", "") == title.replace(" ", "")
    top = figure.axes[0].title.get_window_extent().y1
    for box in (text.get_window_extent() for text in figure.texts):
        assert (box.x1 < figure.bbox.x1, top < box.y0, box.y1 < figure.bbox.y1) == (True, True, True)
    labels = figure.findobj(Labels)[0].drawn
    assert {"海淀区", "朝阳区", "Beijing"} <= {label.text for label in labels}
    assert all(box.count_overlaps(list(labels.values())) == 1 for box in labels.values())
    assert (caplog.text, [str(warning.message) for warning in recwarn]) == ("", [])


def test_no_small_town_covers_the_head_of_an_arrow_or_the_scale():
    def covers_the_place_of_the_head(flow):
        # The head of the arrow from the first zone to the second lies on Simi Valley.
        lon, lat = [-118.9015, -118.7015, -118.9, -117.65], [34.288, 34.288, 34.6, 33.6]
        figure = drawn_picture(points_map(lon, lat, np.diag([flow, 0, 0], 1) + np.eye(4)))
        labels = figure.findobj(Labels)[0]
        assert not labels.scale.get_window_extent().count_overlaps(list(labels.drawn.values()))
        head = labels.axes.transData.transform(to_plane([-118.7815], [34.2785]))
        return any(box.count_contains(head) for box in labels.drawn.values())

    assert (covers_the_place_of_the_head(0), covers_the_place_of_the_head(5)) == (True, False)
