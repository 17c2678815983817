"""Whether the sources answer as odpipe expects: one small request for each kind of file. Keeps no file."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from odpipe.errors import NotFoundError, SourceError
from odpipe.settings import Settings
from odpipe.sources import cbsa, geofabrik, lodes, overpass, published
from odpipe.sources.acs_api import AcsApi
from odpipe.sources.acs_summary import SequenceFiles
from odpipe.sources.download import Downloader, Remote
from odpipe.sources.http import RefusedError, UnreachableError
from odpipe.sources.level_boundaries import boundary_files
from odpipe.tables.datasets import open_census
from odpipe.tables.state_files import StateFiles

Result = Literal["ok", "absent", "refused", "failed"]

_TIMEOUT_S = 10
_ZIP = b"PK\x03\x04"
# Every year's sequence 2 has a table that the features need.
_SEQUENCE = 2
# LODES has every year of this state. For another, an absent file may be a gap.
_NO_GAPS = "RI"
# Only `odpipe lodes` reads these.
_LEVELS = {"block_group": "block groups", "place": "places"}


class Question(NamedTuple):
    """One kind of file to ask for.

    The first of `urls` that exists should begin with bytes that match `pattern`, once unzipped. A build can
    do without an `optional` file. `key` is the Census API's.
    """

    kind: str
    urls: tuple[str, ...]
    pattern: bytes
    optional: bool = False
    key: str | None = None


class Answer(NamedTuple):
    """What came of a `Question`. `detail` is the address that answered, or what went wrong."""

    kind: str
    result: Result
    detail: str

    @property
    def expected(self) -> bool:
        """Whether a build could go on: the file is there, or it is optional."""
        return self.result in ("ok", "absent")


def ask_sources(settings: Settings) -> Iterator[Answer]:
    """Ask for the files of one selected state, in the selected year. Nothing is retried or waited for."""
    if settings.dataset == "published":
        return _answers(
            _impatient(Downloader.of(settings)), [Question("Published archive", (published.URL,), _ZIP)]
        )
    dataset = open_census(settings)
    if settings.synthetic:
        dataset.prepare()
    downloader = _impatient(dataset.downloader)
    state = next((state for state in dataset.states if state.postal == _NO_GAPS), dataset.states[0])
    files = StateFiles(
        dataset.settings, downloader, state, dataset.known_year() or dataset.newest_year(downloader)
    )
    return _answers(downloader, _census_questions(files))


def _impatient(downloader: Downloader) -> Downloader:
    return downloader.with_patience(
        retries=0,
        # These requests must not themselves earn the refusal that they are looking for.
        paces_mirror=True,
        connect_timeout_s=_TIMEOUT_S,
        read_timeout_s=_TIMEOUT_S,
        waits_for_server=False,
        waits_for_file=False,
    )


def _census_questions(files: StateFiles) -> list[Question]:
    def urls(remote: Remote) -> tuple[str, ...]:
        return remote.addresses or (remote.url,)

    (main,), (aux,), (crosswalk,) = (files.remotes(name) for name in ("lodes", "lodes_aux", "crosswalk"))
    checksums = (lodes.own_checksum_url(main.url), lodes.checksums_url(files.state, files.year))
    od_header, may_lack = rb"w_geocode\W+h_geocode\W+S000", files.state.postal != _NO_GAPS
    return [
        Question("LODES main", urls(main), od_header, optional=may_lack),
        Question("LODES aux", urls(aux), od_header, optional=may_lack),
        Question("LODES crosswalk", urls(crosswalk), rb"tabblk20[12]0\b.*\btrct\b", optional=True),
        Question("LODES checksum", checksums, rb"^[0-9a-f]{64}\b", optional=True),
        Question("TIGER tracts", urls(*files.remotes("tiger")), _ZIP),
        Question("Cartographic tracts", urls(*files.remotes("cartographic")), _ZIP),
        *(
            Question(f"{kind} {name}", urls(remote), _ZIP, optional=True)
            for level, name in _LEVELS.items()
            for kind, remote in zip(
                ("TIGER", "Cartographic"), boundary_files(level, files.state, files.year), strict=True
            )
        ),
        *_acs_questions(files),
        Question(
            "CBSA list", urls(cbsa.list_file(files.year)), b"^(%b|\xd0\xcf\x11\xe0)" % _ZIP, optional=True
        ),
        *_osm_questions(files),
    ]


def _acs_questions(files: StateFiles) -> list[Question]:
    acs = files.acs
    if isinstance(acs, SequenceFiles):
        return [
            Question("ACS lookup", (acs.lookup.url,), rb"Table ID"),
            Question("ACS geography", (acs.geography_url,), rb"ACSSF"),
            Question("ACS sequence", (acs.sequence_url(_SEQUENCE),), _ZIP),
            Question("ACS state archive", (acs.archive_url,), _ZIP, optional=True),
        ]
    first = acs.remotes()[0]
    kind = "ACS API" if isinstance(acs, AcsApi) else "ACS table"
    return [Question(kind, (first.url,), rb"GEO_ID\W+B\d{5}_", key=first.key)]


def _osm_questions(files: StateFiles) -> list[Question]:
    if files.settings.poi_source == "overpass":
        overpass.require_server(files.downloader)
        return [Question("Overpass", (f"{overpass.URL}/status",), rb"Rate limit")]
    extracts = geofabrik.extract_urls(files.state, files.osm_date)
    return [
        Question("OSM extract", extracts, rb"OSMHeader"),
        Question("OSM checksum", tuple(f"{url}.md5" for url in extracts), rb"^[0-9a-f]{32}\b", optional=True),
    ]


def _answers(downloader: Downloader, questions: list[Question]) -> Iterator[Answer]:
    """A server that cannot be reached is asked once, so that its time-outs do not add up."""
    silent = set()
    for question in questions:
        if (server := urlsplit(downloader.route(question.urls[0])).netloc) in silent:
            yield Answer(question.kind, "failed", f"Not asked, since {server} cannot be reached")
            continue
        try:
            yield _answer(downloader, question)
        except RefusedError as error:
            yield Answer(question.kind, "refused", error.reason)
        except SourceError as error:
            if isinstance(error, UnreachableError):
                silent.add(server)
            yield Answer(question.kind, "failed", str(error).partition(". ")[0])


def _answer(downloader: Downloader, question: Question) -> Answer:
    kind = question.kind
    for url in question.urls:
        with suppress(NotFoundError):
            opening = _unzipped(downloader.opening(url, question.key))
            if re.search(question.pattern, opening):
                return Answer(kind, "ok", url.partition("?")[0])
            return Answer(kind, "failed", f"{url} begins {opening[:60]!r}")
    return Answer(kind, "absent" if question.optional else "failed", f"{question.urls[0]} does not exist")


def _unzipped(opening: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=31).decompress(opening)
    except zlib.error:
        return opening
