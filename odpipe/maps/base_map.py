"""The tiles that a page loads once its reader switches the base map on."""

import re
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from odpipe.errors import InputError


class BaseMap(NamedTuple):
    """A server of XYZ tiles.

    Attributes:
        url: The address of a tile, with {z}, {x} and {y}.
        credit: The attribution that is shown with the tiles. It links to `terms`.
        needs_referer: Whether the server's policy refuses requests without a Referer header.
    """

    url: str
    credit: str
    terms: str
    needs_referer: bool = False

    @classmethod
    def at(cls, url: str) -> Self:
        """A user's own server, credited by its name."""
        fields = set(re.findall(r"\{(.*?)\}", url))
        if not re.match(r"https?://[\w.:-]+/", url) or fields != {"z", "x", "y"}:
            raise InputError(
                f"--tiles is {url!r}. Give an address with {{z}}, {{x}} and {{y}} and no other field, "
                "such as https://example.org/tiles/{z}/{x}/{y}.png."
            )
        return cls(url, f"Base map: {urlsplit(url).hostname}", _origin(url))

    @property
    def origin(self) -> str:
        """The one server that the page is allowed to ask."""
        return _origin(self.url)


def _origin(url: str) -> str:
    return "{}://{}".format(*urlsplit(url))


OPENSTREETMAP = BaseMap(
    "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
    "© OpenStreetMap contributors",
    "https://www.openstreetmap.org/copyright",
    needs_referer=True,
)
