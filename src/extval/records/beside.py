"""The small files that a cohort file names: code lists, dictionaries and look-ups."""

from dataclasses import dataclass, field
from pathlib import Path

from extval.errors import ExtvalError
from extval.options.reading import ReadOptions
from extval.records import concept_sets
from extval.records.design.values import Saved
from extval.records.files import is_url
from extval.records.text import with_plain_quotes_escaped
from extval.tables import Table, open_table


@dataclass
class Beside:
    """Paths start at `folder`, which holds the cohort file."""

    folder: Path
    scratch: Path
    _opened: dict[tuple[object, ...], Table] = field(default_factory=dict)

    def open(self, file: str, saved: Saved | None = None) -> Table:
        if is_url(file):
            raise ExtvalError(
                "A list or look-up is given as a URL, and extval fetches nothing. Save it beside the cohort file."
            )
        options = saved.read_options if saved else {}
        key, path = (file, *options.items()), self.folder / file
        if key not in self._opened:
            if path.suffix.lower() == ".json":
                self._opened[key] = concept_sets.read_json(path)
            else:
                self._opened[key] = open_table(
                    with_plain_quotes_escaped(path, self.scratch), ReadOptions.parse(options)
                )
        return self._opened[key]
