"""The user and password inside a URL, which must reach their server but no message, note or run config."""

import re
from urllib.parse import unquote_to_bytes

_FOLDER = re.compile(r"[.~]|/(?!/)|\\|[A-Za-z]:(\\|/(?!/))")
_SCHEME = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*://")
_ADDRESS = re.compile(r"(\[[^\]]*\]|[^:/?#]*)(:[0-9]*)?([/?#]|$)")


def without_login(url: str) -> str:
    """Remove the user and password, however the URL is mistyped. A folder's path is returned as it is."""
    if _FOLDER.match(url):
        return url
    scheme, _, address = _parts(re.sub(r"(?is)[?&]password=.*", "", url))
    # A port that is no number may be a password whose @ was left out.
    return scheme + (address if _ADDRESS.match(address) else "***")


def split_mirror(mirror: str) -> tuple[str, tuple[str, str] | None]:
    """A mirror as a folder or a URL that is fit to show, and its user and password if it has them.

    Raises `ValueError`, which quotes nothing, unless the mirror can be read in one way only.
    """
    scheme, login, address = _parts(mirror)
    if not scheme and without_login(mirror) == mirror:
        return mirror, None
    scheme = scheme.strip().lower()
    if scheme not in ("http://", "https://") or not _ADDRESS.match(address):
        raise ValueError("write a folder's full path, or https://USER:PASSWORD@HOST/PATH")
    # Such a login also reads as HOST/PATH, and a guess could send the password to a stranger.
    if re.search(r"^[^/?#]*?(@[^@/?#]+|:[0-9]+)/", login):
        raise ValueError("write each / of the password as %2F, and each @ of the path as %40")
    # requests encodes a login as Latin-1, so these characters stand for its bytes in UTF-8.
    user, _, password = (unquote_to_bytes(part).decode("latin-1") for part in login.partition(":"))
    return scheme + address.strip(), (user, password) if login else None


def _parts(url: str) -> tuple[str, str, str]:
    """The scheme, the login and the rest. A password may hold any punctuation, so the last @ ends it."""
    scheme = found[0] if (found := _SCHEME.match(url)) else ""
    rest = url.removeprefix(scheme)
    login, _, address = rest.rpartition("@")
    if ":" in login:
        return scheme, login, address
    # With no password, only an @ before the path ends a user's name.
    user = rest.partition("/")[0].rpartition("@")[0] if scheme else ""
    return scheme, user, rest.removeprefix(f"{user}@") if user else rest
