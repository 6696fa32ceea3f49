"""Looks for impossible intervals and contradictions in many small, awkward studies.

python -m benchmarks.simulation.awkward [FIRST_SEED [COUNT]]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from extval.errors import ExtvalError
from tests.awkward import faults, studies
from tests.awkward.verdicts import contradictions


def main(first=0, count=1000):
    """Runs until `count` studies have finished. A study that is refused with a clear error does not count."""
    tally, seed = Counter(), first
    with tempfile.TemporaryDirectory() as folder:
        studies.write_models(Path(folder))
        while tally["finished"] < count:
            try:
                result = faults.run(studies.study(seed, Path(folder)))
                found = [*faults.in_tables(result), *contradictions(result)]
                result.summary()
            except ExtvalError:
                tally["refused"] += 1
            except Exception as error:
                tally.update(["finished", "with a fault"])
                print(seed, repr(error), flush=True)
            else:
                tally.update(["finished", "with a fault"] if found else ["finished"])
                for fault in found:
                    print(seed, *fault, flush=True)
            seed += 1
    print(dict(tally))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
