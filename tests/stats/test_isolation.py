from itertools import product

import numpy as np
import pytest

from extval.stats.isolation import isolates, safe_sets


def lightest(matrix, weights, least):
    """Brute force: some cells can be isolated if and only if the rank falls without them."""
    rank = np.linalg.matrix_rank(matrix) if matrix.size else 0

    def search(start, removed, weight):
        if removed and np.linalg.matrix_rank(np.vstack([np.delete(matrix, removed, 0), 0 * matrix[:1]])) < rank:
            return True
        rest = (cell for cell in range(start, len(weights)) if weight + weights[cell] < least)
        return any(search(cell + 1, [*removed, cell], weight + weights[cell]) for cell in rest)

    return rank > 0 and search(0, [], 0)


def crossed(rng, clusters, shares):
    """The whole, two subgroups, the clusters, and each subgroup within the clusters."""
    cells = np.array([cell for cell in product(range(clusters), range(2), range(2)) if rng.random() < 0.8])
    site, first, second = cells.T
    families = [0 * site, first, second, site, 2 * site + first, 2 * site + second]
    starts = np.cumsum([0, *(family.max() + 1 for family in families)])
    weights = rng.choice([0, 1, 1, 2, 3, 7], len(cells)) * (0.75 if shares else 1.0)
    return np.column_stack(families) + starts[:-1], site, np.arange(6) > 2, weights, starts[-1]


@pytest.mark.parametrize("seed", range(40))
def test_the_search_agrees_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(0, 2, (11, rng.integers(1, 5))).astype(float)
    weights = rng.choice([0.5, 1, 1, 2, 3, 9], 11)
    for least in (2, 3, 5):
        assert isolates(matrix, weights, least) == lightest(matrix, weights, least)


@pytest.mark.parametrize("seed", range(30))
def test_the_sets_shown_are_safe_and_no_spanning_one_is_hidden_needlessly(seed):
    rng = np.random.default_rng(seed)
    member, blocks, is_local, weights, count = crossed(rng, 2 + seed % 5, shares=seed % 6 == 0)
    shown = safe_sets(member, blocks, is_local, weights, np.ones(count, dtype=bool), 3)
    matrix = (member[weights > 0, :, None] == np.arange(count)).any(axis=1).astype(float)
    assert not lightest(matrix[:, shown], weights[weights > 0], 3)
    for hidden in np.flatnonzero(~shown[:5]):
        assert lightest(matrix[:, shown | (np.arange(count) == hidden)], weights[weights > 0], 3)


def test_a_sum_of_three_sets_that_isolates_one_patient_is_found():
    """Smokers plus diabetics, less those who are just one of the two, is twice the smoking diabetic."""
    matrix = np.array([[1, 0, 0, 0], [1, 1, 0, 1], [1, 0, 1, 1], [1, 1, 1, 0]], dtype=float)
    weights = np.array([50.0, 50, 50, 1])
    assert isolates(matrix, weights, 10) and not isolates(matrix[:, :3], weights, 10)


def test_among_many_clusters_only_the_smallest_joins_a_tiny_one():
    weights = np.append(np.arange(5000.0, 11, -1), 2)
    sites = np.arange(len(weights))
    member = np.column_stack([0 * sites, sites + 1])
    shown = safe_sets(member, sites, np.array([False, True]), weights, np.ones(len(sites) + 1, dtype=bool), 10)
    assert weights[~shown[1:]].tolist() == [12, 2]
