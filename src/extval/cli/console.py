"""Printing where the console or a redirected file has no Unicode, as on Windows."""

import codecs
import io
import os
import sys
import unicodedata

ERROR_HANDLER = "extval.spell_out"
_IN_ASCII = {
    **dict.fromkeys("−–—‑", "-"),
    **dict.fromkeys("‘’′", "'"),
    **dict.fromkeys("“”", '"'),
    **{"≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-", "×": "x", "·": "*", "→": "->", "∞": "inf", "…": "..."},
    **{"²": "^2", "³": "^3", "µ": "u", "μ": "u", "α": "alpha", "β": "beta", "τ": "tau", "χ": "chi", "Δ": "delta"},
}


def print_any_character() -> None:
    codecs.register_error(ERROR_HANDLER, _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=ERROR_HANDLER)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """A letter of someone's name is escaped, never dropped or swapped for another."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    if unicodedata.category(character) == "Zs":
        return " ", error.start + 1
    return _IN_ASCII.get(character) or character.encode("ascii", "backslashreplace").decode(), error.start + 1


def abandon_output() -> None:
    """After a failed write, or Python would try it again on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
