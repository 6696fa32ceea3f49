"""The reader of tables advises flags of the command line; for `cohort`, those are keys of the cohort file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from extval.errors import ExtvalError

_FLAG = re.compile(
    r"--(missing-code|date-order|decimal|encoding|delimiter|header-row|sheet)(?: (?!the |to |or )([\w-]+))?"
)


@contextmanager
def remedies_as_keys() -> Iterator[None]:
    try:
        yield
    except ExtvalError as error:
        said, count = _FLAG.subn(_as_key, str(error))
        if not count:
            raise
        raise ExtvalError(
            f"{said} In the cohort file, what holds for all the records goes under 'source', "
            "and how one file was saved goes beside its name."
        ) from None


def _as_key(found: re.Match[str]) -> str:
    key = found[1].replace("-", "_").replace("missing_code", "missing_codes")
    return f"'{key}: {found[2]}'" if found[2] else f"'{key}'"
