"""Options whose value is one of a few words."""

from collections.abc import Collection

from odpipe.errors import InputError


def choose[ChoiceT: str](option: str, typed: object, choices: Collection[ChoiceT]) -> ChoiceT:
    """The choice that was typed, in any letter case, and with hyphens, spaces and underscores alike."""
    for choice in choices:
        if _spelling(choice) == _spelling(typed):
            return choice
    raise InputError(f"{option} is {typed!r}. Give one of {', '.join(choices)}.")


def _spelling(word: object) -> str:
    return str(word).strip().lower().replace("-", "_").replace(" ", "_")
