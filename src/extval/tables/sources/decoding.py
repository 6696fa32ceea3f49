"""From the bytes of a text file to text. chardet names the encoding; where it cannot, the user is asked."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence

from extval.errors import ExtvalError
from extval.expressions.syntax import shorten
from extval.tables.sources.base import File, unreadable

CHUNK = 4 << 20
MAX_ROW_BYTES = 16 << 20
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What Excel and other programs save on Windows, the Mac and DOS.
_CODE_PAGES = (*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 850)), "gb18030", "big5", "mac-roman")
# Gives each byte a character of its own, so a file's cells can be found before their code page is known.
_UNDECODED = "latin-1"
# An encoding is likely if chardet's confidence is this share of its best. At a third, some place names were garbled.
_LIKELY = 0.25
# Digits with no-break spaces, dashes or apostrophes: Windows code pages agree on these, and chardet knows only words.
_FIGURES = re.compile(r"[ -@\x92\x96\x97\xa0]*")
_READINGS_SHOWN = 4


class Utf8Text:
    """A text file as UTF-8, whatever its encoding and compression.

    A file in an unnamed code page comes with one character for each byte. Its ASCII is right as it stands, and
    `legible` decodes the other cells, as only the words of a column can show which code page it is.
    """

    def __init__(self, file: File, encoding: str | None) -> None:
        self.file, self._named, self.is_undecoded = file, encoding, False
        self._encoding = encoding if encoding and encoding.startswith("utf") else None

    def chunks(self) -> Iterator[bytes]:
        """Pieces that end with a line."""
        pending = b""
        with unreadable(self.file.name):
            for place, decoded in enumerate(self._decoded()):
                piece = decoded if place else decoded.removeprefix(codecs.BOM_UTF8)
                # A carriage return at the very end may be the first half of a Windows line end.
                end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
                if end:
                    yield pending + memoryview(piece)[:end]
                pending = piece[end:] if end else pending + piece
                if len(pending) > MAX_ROW_BYTES:
                    raise too_long(self.file.name)
        if pending.strip(b"\x1a"):
            yield pending + b"\n"

    def legible(self, cells: Sequence[str], locate: Callable[[str], str]) -> dict[str, str]:
        """The true text of those cells that `chunks` left undecoded. Stops at one that has several likely readings."""
        readings = self.readings(cells)
        for cell, encodings in readings.items():
            if len(encodings) != 1:
                raise ExtvalError(f"{locate(cell)}: {ask_for_encoding(encodings)}")
        return {cell: next(iter(encodings)) for cell, encodings in readings.items()}

    def readings(self, cells: Sequence[str]) -> dict[str, dict[str, str]]:
        """For each cell that is still undecoded, its likely readings with their encodings, best first."""
        undecoded = sorted({cell for cell in cells if not cell.isascii()}) if self.is_undecoded else []
        words = [cell for cell in undecoded if not _FIGURES.fullmatch(cell)]
        likely = _likely_encodings("\n".join(words).encode(_UNDECODED)) if words else []
        # Rows in UTF-8 may have been added to the file.
        return {
            cell: _readings(cell, ["cp1252"] if _FIGURES.fullmatch(cell) else [*likely, "utf-8"]) for cell in undecoded
        }

    def _decoded(self) -> Iterator[bytes]:
        decoder = None
        with self.file.unpacked() as stream:
            piece = stream.read(CHUNK)
            is_wide = b"\0" in piece[:4]
            while piece:
                # ASCII needs no decoding, and most files are nothing else.
                if decoder is None and (is_wide or not piece.isascii()):
                    decoder = self._decoder(piece)
                following = stream.read(CHUNK)
                try:
                    text = piece if decoder is None else decoder.decode(piece, not following).encode()
                except UnicodeError:
                    raise ExtvalError(
                        f"{self.file.name} is not all in the encoding {self._encoding}. "
                        "Save it as UTF-8, or name its encoding with --encoding."
                    ) from None
                # Exports of fixed-width fields pad them with NUL.
                yield text.replace(b"\0", b"")
                piece = following

    def _decoder(self, piece: bytes) -> codecs.IncrementalDecoder:
        if self._encoding is None and not self.is_undecoded:
            best = next(iter(_likely_encodings(piece)), None)
            # One option serves several files, and Unicode is never in doubt.
            self._encoding = best if best in _UNICODE else self._named
            self.is_undecoded = self._encoding is None
        return codecs.getincrementaldecoder(self._encoding or _UNDECODED)()


def _likely_encodings(content: bytes) -> list[str]:
    """Best first; none if this does not look like text."""
    import chardet

    found = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content),
        include_encodings=_UNICODE + _CODE_PAGES,
        compat_names=False,
    )
    least = _LIKELY * found[0]["confidence"]
    return [each["encoding"] for each in found if each["encoding"] and each["confidence"] >= least]


def _readings(cell: str, encodings: Sequence[str]) -> dict[str, str]:
    readings: dict[str, str] = {}
    for encoding in encodings:
        text = cell.encode(_UNDECODED).decode(encoding, "replace")
        if "\ufffd" not in text:
            readings.setdefault(text, encoding)
    return readings


def ask_for_encoding(readings: dict[str, str]) -> str:
    """The end of a message about one cell."""
    choices = [f"'{shorten(text, 40)}' with --encoding {encoding}" for text, encoding in readings.items()]
    if not choices:
        return "the file does not say how its letters are encoded. Save it as UTF-8, or give its --encoding."
    return (
        f"the file does not say how its letters are encoded, and this reads {'; '.join(choices[:_READINGS_SHOWN])}. "
        "Give the option that spells it right, or save the file as UTF-8."
    )


def too_long(name: str) -> ExtvalError:
    return ExtvalError(
        f"{name} has a row of over {MAX_ROW_BYTES >> 20} MB, the most that extval reads. "
        "Check that it is a table, and that every quote in it is closed."
    )


def not_a_table(name: str) -> ExtvalError:
    return ExtvalError(
        f"{name} is not a table in a format that extval reads. Give CSV or other delimited text, JSON lines, Parquet, "
        "Excel, Stata (.dta), SPSS (.sav), SAS (.sas7bdat, .xpt) or R data (.rds, .RData)."
    )
