"""Which sets of patients can be shown together, so that no linear combination of them isolates a few people.

The sets are unions of cells, and a cell weighs as many as the people in it. A combination is a vector over the cells,
and isolates those in which it is not zero. Finding the lightest is the minimum distance problem of coding theory,
and for two crossed groupings it is a graph's minimum cut. As in Nagamochi and Ibaraki's method for the cut, cells are
packed into nested bases. Whatever is not zero on the last base is not zero on any, and so is heavy enough.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from extval.arrays import Flags, Floats, Ints
from extval.stats.jit import kernel

# Entries start as 0 or 1, so elimination leaves nothing this small but rounding error.
ZERO = 1e-9
# About a hundredth of a second. A search that would take longer counts as having found a small set.
MOST_WORK = 400_000


def safe_sets(member: Ints, blocks: Ints, is_local: Flags, weights: Floats, wanted: Flags, least: int) -> Flags:
    """Of the wanted sets, each that can be shown beside those before it with no combination lighter than `least`.

    `member` is cells × families: each cell's set in each family, or -1. The sets of a family do not overlap, and those
    of a local family lie within one of the `blocks`, which ascend. Time is linear in the number of blocks.
    """
    occupied = weights > 0
    member, blocks, weights = member[occupied], blocks[occupied], weights[occupied]
    if not (weights < least).any():
        return wanted
    totals = np.bincount(member.ravel() + 1, np.repeat(weights, member.shape[1]), len(wanted) + 1)[1:]
    # The last place answers for the -1 of `member`.
    candidates = np.append(wanted & (totals >= least), False)
    offsets = np.append(np.flatnonzero(np.diff(blocks, prepend=-1)), len(blocks))
    if is_local.sum() > 1:
        for block in np.flatnonzero(np.minimum.reduceat(weights, offsets[:-1]) < least):
            cells = slice(offsets[block], offsets[block + 1])
            sets, matrix = _as_matrix(member[cells][:, is_local], candidates)
            candidates[sets] = _greedily(len(sets), partial(_columns_are_safe, matrix, weights[cells], least))
    sets = np.flatnonzero(candidates)

    def is_safe(chosen: Flags) -> bool:
        candidates[sets] = chosen
        return _safe_across_blocks(member, offsets, is_local, weights, candidates, least)

    candidates[sets] = _greedily(len(sets), is_safe)
    shown: Flags = candidates[:-1] | (wanted & (totals == 0))
    return shown


def _greedily(count: int, is_safe: Callable[[Flags], bool]) -> Flags:
    """Takes each item that is safe beside those taken before it. Few are not, so they are tried by halves."""
    chosen, runs = np.zeros(count, dtype=np.bool_), [(0, count)]
    while runs:
        start, stop = runs.pop()
        chosen[start:stop] = True
        if not is_safe(chosen):
            chosen[start:stop] = False
            middle = (start + stop) // 2
            runs += [(middle, stop), (start, middle)] if middle > start else []
    return chosen


def _as_matrix(member: Ints, chosen: Flags) -> tuple[Ints, Floats]:
    """The chosen sets that these cells lie in, and their indicators as columns."""
    inside = chosen[member]
    sets, columns = np.unique(member[inside], return_inverse=True)
    matrix = np.zeros((len(member), len(sets)))
    matrix[np.nonzero(inside)[0], columns] = 1
    return sets, matrix


def _columns_are_safe(matrix: Floats, weights: Floats, least: int, chosen: Flags) -> bool:
    return not isolates(matrix[:, chosen], weights, least)


def _safe_across_blocks(
    member: Ints, offsets: Ints, is_local: Flags, weights: Floats, chosen: Flags, least: int
) -> bool:
    """Each block's own sets are known to be safe. Only the blocks that could hold a light combination are searched."""
    inside = chosen[member]
    spanning = np.unique(member[:, ~is_local][inside[:, ~is_local]])
    numbers = np.where(is_local, member, np.searchsorted(spanning, member))
    columns = np.ascontiguousarray(np.where(inside, numbers, -1), dtype=np.int64)
    counts = np.floor(np.minimum(np.minimum.reduceat(weights, offsets[:-1]), least))
    suspects, settled = _suspects(columns, is_local, offsets.astype(np.int64), counts, len(spanning), least)
    cells = np.repeat(suspects, np.diff(offsets))
    if not cells.any():
        return True
    own = _as_matrix(member[cells][:, is_local], chosen)[1]
    shared = np.zeros((len(own), len(spanning) + 1))
    shared[np.arange(len(own))[:, None], columns[cells][:, ~is_local]] = 1
    matrix = np.block([[own, shared[:, :-1]], [np.zeros((len(settled), own.shape[1])), settled]])
    return not isolates(matrix, np.append(weights[cells], np.full(len(settled), least)), least)


def isolates(matrix: Floats, weights: Floats, least: int) -> bool:
    """Whether some combination of the columns is not zero, and only in rows that weigh less than `least` together."""
    order = np.argsort(-weights, kind="stable")
    searches, work = [(np.ascontiguousarray(matrix[order]), weights[order].astype(np.float64), float(least))], 0
    while searches:
        rows, weight, limit = searches.pop()
        left, first_is_alone = _contract(rows, weight, limit)
        if left == 0:
            continue
        rows, weight = rows[:left], weight[:left]
        work += rows.size + 1000  # A call costs as much as that many entries.
        if first_is_alone or weight.sum() < limit - ZERO or work > MOST_WORK:
            return True
        # The combination either takes in the heaviest row, which then counts against the limit, or is zero there.
        searches.append((rows[1:].copy(), weight[1:].copy(), limit - weight[0]))
        searches.append((rows, np.append(limit, weight[1:]), limit))
    return False


@kernel
def _reduce(basis: Floats, row: Floats) -> int:
    """Takes the basis out of the row, and gives the row's first entry left, or -1. Row i of a basis starts at i."""
    first = -1
    for column in range(len(row)):
        factor = row[column]
        if abs(factor) < ZERO:
            row[column] = 0.0
        elif column < len(basis) and basis[column, column] != 0:
            for at in range(column, len(row)):
                row[at] -= factor * basis[column, at]
        elif first < 0:
            first = column
    return first


@kernel
def _extend(basis: Floats, given: Floats, row: Floats) -> int:
    """Adds `given` to the basis if it is new there. Leaves its remainder in `row`, and answers as `_reduce` does."""
    for at in range(len(row)):
        row[at] = given[at]
    first = _reduce(basis, row)
    if 0 <= first < len(basis):
        for at in range(first, len(row)):
            basis[first, at] = row[at] / row[first]
    return first


@kernel
def _contract(rows: Floats, weights: Floats, limit: float) -> tuple[int, bool]:
    """Keeps only the combinations that could be light, and moves the rows where any is not zero to the front.

    Gives their number, and whether some combination is zero in all of them but the first.
    """
    count, width = len(rows), rows.shape[1]
    depth, spare = int(np.ceil(limit - ZERO)), np.zeros(width)
    while True:
        bases = np.zeros((depth + 1, width, width))
        for cell in range(count):
            if weights[cell] >= limit - ZERO:
                _extend(bases[depth - 1], rows[cell], spare)
                continue
            copies = int(weights[cell] + ZERO)
            for layer in range(depth):
                if copies > 0 and _extend(bases[layer], rows[cell], spare) >= 0:
                    copies -= 1
        left = 0
        for cell in range(count):
            if _reduce(bases[depth - 1], rows[cell]) >= 0:
                weights[left] = weights[cell]
                for at in range(width):
                    rows[left, at] = rows[cell, at]
                left += 1
        if left == count or left == 0:
            for cell in range(1, left):
                _extend(bases[depth], rows[cell], spare)
            return left, left > 0 and _extend(bases[depth], rows[0], spare) >= 0
        count = left


@kernel
def _suspects(
    columns: Ints, is_local: Flags, offsets: Ints, counts: Floats, spanning: int, least: int
) -> tuple[Flags, Floats]:
    """The blocks in which a light combination may be other than zero, and what the rest ask of its spanning part.

    A block's own sets can cancel the spanning part only if that meets some constraints. Otherwise the block weighs at
    least its `counts`. So blocks are packed by their constraints, and a second pass finds those not yet implied.
    """
    blocks, families = len(offsets) - 1, len(is_local)
    bases, spare = np.zeros((least, spanning, spanning)), np.zeros(spanning)
    suspects = np.zeros(blocks, dtype=np.bool_)
    place, widths = np.zeros(columns.max() + 2, dtype=np.int64), np.zeros(blocks, dtype=np.int64)
    for is_packing in (True, False):
        for block in range(blocks):
            start, stop = offsets[block], offsets[block + 1]
            if not (is_packing or suspects[block]):
                continue
            for cell in range(start, stop):
                for family in range(families):
                    if is_local[family] and columns[cell, family] >= 0 and place[columns[cell, family]] == 0:
                        widths[block] += 1
                        place[columns[cell, family]] = widths[block]
            own = widths[block]
            basis, rows = np.zeros((own, own + spanning)), np.zeros((stop - start, own + spanning))
            for cell in range(start, stop):
                row = rows[cell - start]
                for family in range(families):
                    column = columns[cell, family]
                    if column >= 0:
                        row[place[column] - 1 if is_local[family] else own + column] = 1.0
                if _extend(basis, row, row) < own:
                    for at in range(len(row)):
                        row[at] = 0.0
            # A block with a mere share of a person in some cell cannot be packed.
            copies = counts[block] if is_packing else 1.0
            suspects[block] = copies == 0
            for layer in range(0 if is_packing else least - 1, least):
                is_new = False
                for cell in range(stop - start if copies > 0 else 0):
                    if is_packing:
                        is_new |= _extend(bases[layer], rows[cell, own:], spare) >= 0
                    else:
                        is_new |= _reduce(bases[layer], rows[cell, own:]) >= 0
                if is_new:
                    copies, suspects[block] = copies - 1, True
    return suspects, bases[least - 1]
