"""Zone ids that other programs have retyped: reading them, and matching them to those of another file."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odpipe.area import Integers

_EXPONENT = r"([0-9])(?:[.,]([0-9]+))?[eE]\+([0-9]{1,3})"


def spell_ids(values: pd.Series | pd.Index) -> pd.Series:
    """A column's distinct values as text, less what a number format added. An empty cell gives ""."""
    plain = isinstance(values.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(values)
    text = _series(values.astype("str") if plain else list(map(_as_text, values))).fillna("")
    if text.str.isdecimal().all():
        return text
    # Accents and spaces come in several forms that look the same.
    text = _normalized(text, "NFC").str.replace("[\u00a0\u202f]", " ", regex=True).str.strip()
    if (exponent := is_rounded(text)).any():
        first, others, power = text[exponent].str.extract(_EXPONENT).fillna("").T.to_numpy()
        whole = [len(digits) == int(count) for digits, count in zip(others, power, strict=True)]
        text[exponent] = np.where(whole, first + others, text[exponent])
    # pandas writes 101 as 101.0 once a column has had a gap. Beside 101.1, the ending is meant.
    if not text.str.fullmatch(r"\d+[.,]\d*[1-9]\d*").any():
        text = text.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True)
    # Beside 850, 1.200 is the zone 1200. Where all ids have a point or a space, it is part of a code.
    small = text.str.fullmatch(r"\d{1,3}|0\d+")
    for separator in (",", ".", " ") if small.any() else (",",):
        grouped = text.str.fullmatch(rf"[1-9]\d{{0,2}}([{separator}]\d{{3}})+")
        if grouped.any() and (small | grouped | ~text.str.match(r"\d")).all():
            return text.mask(grouped, text.str.replace(separator, ""))
    return text


def is_rounded(text: pd.Series) -> pd.Series:
    """Which of the ids that `spell_ids` gave have lost digits, as 3.6061E+10 has."""
    return text.str.fullmatch(_EXPONENT)


def match_ids(ids: Collection[str], zones: Collection[str]) -> Integers:
    """Where each of the distinct `ids` stands in `zones`, or -1.

    An id that is not there as it is written matches the zone that differs from it only in zeros (`0101`,
    `101`, `101.0`), letter case or spacing, if no other id and no other zone is spelled so alike.
    """
    wanted, known = _series(ids), _series(zones)
    positions = _positions(wanted, known)
    if (positions < 0).any():
        keys, targets = (text.mask(text.duplicated(keep=False)) for text in map(_keys, (wanted, known)))
        positions = np.where(positions < 0, _positions(keys, targets), positions)
    return positions


def distinct_zones(columns: Iterable[Collection[str]]) -> pd.Index:
    """The sorted zones to which all ids of all columns match, each under its longest spelling."""
    listed = list(map(_series, columns))
    zones = pd.concat(listed).drop_duplicates().sort_values(ignore_index=True)
    keys = _keys(zones)
    if keys.is_unique:
        return pd.Index(zones)
    # Spellings that one column has side by side are different zones.
    apart = pd.concat(own[own.duplicated()] for own in map(_keys, listed))
    shorter = keys.iloc[np.argsort(-zones.str.len(), kind="stable")].duplicated().sort_index()
    return pd.Index(zones[keys.isin(apart) | ~shorter])


def _as_text(value: object) -> str:
    if isinstance(value, float | np.floating) and value % 1 == 0:
        return f"{value:.0f}"
    return "" if pd.isna(value) is True else str(value)


def _series(ids: Collection[str]) -> pd.Series:
    return pd.Series(pd.array(ids if hasattr(ids, "dtype") else list(ids), dtype="str"))


def _normalized(text: pd.Series, form: str) -> pd.Series:
    return text if text.str.isascii().all() else text.str.normalize(form)


def _positions(ids: pd.Series, zones: pd.Series) -> Integers:
    """pandas would make a Python object of every id."""
    found = pc.index_in(pa.array(ids), value_set=pa.array(zones), skip_nulls=True)
    return np.asarray(found.fill_null(-1), dtype=np.int64)


def _keys(ids: pd.Series) -> pd.Series:
    """What the spellings of one id have in common."""
    text = _normalized(ids, "NFKC")
    keys = text.str.lstrip("0")
    if (other := ~text.str.isdecimal()).any():
        fraction = keys.str.replace(",", ".").str.rstrip("0").str.rstrip(".")
        name = text.str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
        # Word processors curl apostrophes and lengthen hyphens.
        name = name.str.replace("\u2019", "'").str.replace("[\u2010-\u2014]", "-", regex=True)
        keys = keys.mask(other, name).mask(text.str.fullmatch(r"[0-9]+[.,][0-9]*"), fraction)
    return keys
