"""Levels are printed even where their figures are hidden, so a column of names or ids cannot be a grouping."""

import numpy as np

from extval.arrays import Ints
from extval.errors import ExtvalError

# A level held by this many people or fewer is more like a name than a category.
SHARING_A_NAME = 3
# Fewer such levels than this are rare categories.
FEWEST_NAMES = 8


def refuse_identifiers(where: str, name: str, codes: Ints, person: Ints | None, least: int) -> None:
    """Stops if most of the people who have a value share it with next to nobody. `codes` are those of their rows."""
    if least == 1 or not len(codes):
        return
    if person is not None:
        codes = np.unique(codes.astype(np.int64) << 32 | person) >> 32
    people = np.bincount(codes)
    rare = people[(people > 0) & (people <= min(SHARING_A_NAME, least - 1))]
    if len(rare) >= FEWEST_NAMES and rare.sum() > people.sum() / 2:
        raise ExtvalError(
            f"{where}: '{name}' has {np.count_nonzero(people):,} values among {people.sum():,} patients, so it looks "
            "like names or ids, which the results would print. Give a column of a few categories, or cut a number "
            f'into bands, as in "bands({name}, 50, 65)".'
        )
