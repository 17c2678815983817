"""The reader of Overpass's XML answers, through osmnx."""

import re
import tempfile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from odpipe.sources.poi_tags import ANY, CATEGORY_OF, KEYS, categories
from odpipe.sources.pois import Pois, at_centroids


class GaveUpError(ValueError):
    """The server ran out of time or memory, and sent only a part."""


def osmnx_tags() -> dict[str, bool | str | list[str]]:
    """The POIs' tags as osmnx takes them: by key, the values that count, or True if any does."""
    return {key: (key, ANY) in CATEGORY_OF or [v for k, v in CATEGORY_OF if k == key] for key in KEYS}


def from_features(features: Any) -> Pois:
    """The POIs in a GeoDataFrame of osmnx's."""
    tags = features.reindex(columns=KEYS).to_dict("records")
    return at_centroids(features.geometry.to_numpy(), [categories(row.get) for row in tags])


def elements_of(answer: bytes) -> bytes:
    """The nodes, ways and relations of an answer that is whole. Raises `ValueError` for any other."""
    if remark := re.search(rb"<remark>\s*(.*?)\s*</remark>", answer, re.DOTALL):
        said = remark[1].decode(errors="replace")
        kind = GaveUpError if "timed out" in said or "out of memory" in said else ValueError
        raise kind(f"the server remarked {said!r}")
    # A server out of memory may send an empty answer, but not the count that the query ends with.
    body = re.search(rb"<osm\b[^>]*>(.*)<count\b.*</osm>", answer, re.DOTALL)
    if not body:
        raise ValueError(f"the answer is not whole, and begins {answer[:100]!r}")
    return body[1]


def read_elements(parts: list[bytes]) -> Pois:
    """The POIs among the elements of several answers. One that is in two of them counts once."""
    import osmnx

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.osm")
        path.write_bytes(b"".join([b"<osm>", *parts, b"</osm>"]))
        try:
            found = osmnx.features_from_xml(path, tags=osmnx_tags())
        except ParseError as error:
            raise ValueError(f"the answer is not XML: {error}") from None
    return from_features(found[~found.index.duplicated()])
