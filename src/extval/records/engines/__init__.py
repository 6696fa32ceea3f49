"""The engines that run the rules."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from extval.records.engines.base import Engine
from extval.records.remedies import remedies_as_keys


@contextmanager
def open_engine(name: str, beside: Path, memory: str) -> Iterator[Engine]:
    """An engine whose spill files, which hold patients' records, lie in `beside` and go when the block ends."""
    with tempfile.TemporaryDirectory(prefix=".extval-spill-", dir=beside) as spill:
        if name == "spark":
            from extval.records.engines.spark import running
        else:
            from extval.records.engines.duck import running
        with remedies_as_keys(), running(Path(spill).resolve(), memory) as engine:
            yield engine
