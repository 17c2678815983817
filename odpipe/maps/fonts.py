"""Users' text in pictures: fonts that have its letters, and lines that fit."""

import logging
import textwrap
import unicodedata
from collections.abc import Iterator
from functools import cache

from matplotlib import get_cachedir
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path
from noto_cjk_sans_otc import FONT_PATH

log = logging.getLogger(__name__)

_USUAL, _CJK = "DejaVu Sans", "Noto Sans CJK SC"
_BOX = "□"


def typeset(text: str, points: float) -> tuple[str, FontProperties]:
    """`text` on one line, and Matplotlib's own font with as many others after it as the letters need."""
    text = " ".join(text.split())
    needed = {letter: _family_with(letter) for letter in text}
    families = list(dict.fromkeys([_USUAL, *filter(None, needed.values())]))
    return "".join(one if needed[one] else _BOX for one in text), FontProperties(family=families, size=points)


def wrap(text: str, font: FontProperties, room_points: float) -> list[str]:
    """Lines no wider than `room_points`, in any script, with or without spaces."""
    lines, line = [], text
    while text:
        if (width := text_to_path.get_text_width_height_descent(line, font, False)[0]) > room_points:
            line = textwrap.wrap(text, int(len(line) * room_points / width))[0]
        else:
            lines.append(line)
            line = text = text[len(line) :].lstrip()
    return lines


@cache
def _family_with(letter: str) -> str | None:
    family = next((family for family in _families() if ord(letter) in _letters(family)), None)
    if family is None:
        _warn_once(unicodedata.name(letter, "unnamed").split()[0].title())
    return family


@cache
def _warn_once(script: str) -> None:
    log.warning(
        "No installed font has the %s characters, so the picture has boxes for them. Install one, such as a "
        "Noto font, and delete Matplotlib's list of fonts in %s.",
        *(script, get_cachedir()),
    )


def _families() -> Iterator[str]:
    """One at a time, because nearly all text needs only the first."""
    yield _USUAL
    yield from _further_families()


@cache
def _further_families() -> list[str]:
    """The font for Chinese, Japanese and Korean that odpipe brings, and then the installed ones."""
    fontManager.addfont(str(FONT_PATH))
    upright = {font.name for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)}
    # Matplotlib's font of last resort has a box for every letter.
    return [_CJK, *sorted(name for name in upright if not name.startswith("Last Resort"))]


@cache
def _letters(family: str) -> set[int]:
    try:
        return set(get_font(findfont(FontProperties(family=[family]))).get_charmap())
    except OSError, RuntimeError:  # An installed font may be damaged, or hold only bitmaps.
        return set()
