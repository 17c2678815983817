import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from odpipe.generation.balancing import BalanceError, balance
from odpipe.generation.projection import DistrictFlows, MeanCost


def test_values_worked_out_by_hand():
    np.testing.assert_allclose(balance(np.ones((2, 2)), [30, 10], [8, 32], 40), [[6, 24], [2, 8]])
    np.testing.assert_allclose(
        balance(np.array([[4.0, 1], [1, 4]]), [1, 1], [1, 1], 2), [[0.8, 0.2], [0.2, 0.8]]
    )


def test_only_the_limits_that_bind_change_the_shares():
    np.testing.assert_allclose(balance(np.ones((1, 3)), columns=[1, 9, 9], total=9), [[1, 4, 4]])
    np.testing.assert_allclose(balance(np.full((2, 2), 5.0), rows=[4, 99]), [[2, 2], [5, 5]])


@settings(max_examples=200)
@given(st.integers(1, 12), st.booleans(), st.booleans(), st.integers(0, 9999))
def test_sums_that_some_matrix_has_are_always_reached(size, loose_rows, loose_columns, seed):
    rng = np.random.default_rng(seed)
    allowed = rng.random((size, size)) < 0.7
    witness = np.floor(rng.lognormal(1, 2, (size, size))) * allowed
    rows = witness.sum(1) + loose_rows * rng.integers(0, 5, size)
    columns = witness.sum(0) + loose_columns * rng.integers(0, 5, size)
    found = balance(rng.lognormal(0, 3, (size, size)) * allowed, rows, columns, witness.sum())
    assert found.sum() == pytest.approx(witness.sum(), rel=1e-8)
    assert (found.sum(1) <= rows * (1 + 1e-8)).all()
    assert (found.sum(0) <= columns * (1 + 1e-8)).all()
    assert not found[~allowed].any()


def test_a_total_of_zero_empties_the_matrix():
    assert balance(np.diag([1.0, 0]), [4, 2], [1, 2], 0).tolist() == [[0, 0], [0, 0]]


def test_totals_that_force_cells_to_zero():
    found = balance(1 - np.eye(3), [10, 4, 6], [10, 7, 3], 20)
    np.testing.assert_allclose(found, [[0, 7, 3], [4, 0, 0], [6, 0, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "side", "index"),
    [([[1, 1], [0, 0]], "row", 1), ([[0, 1], [0, 1]], "column", 0), ([[1, 0], [0, 1]], "row", 1)],
)
def test_impossible_totals_are_named_and_change_nothing(cells, side, index):
    matrix = np.array(cells, dtype=float)
    with pytest.raises(BalanceError) as caught:
        balance(matrix, [9, 1], [1, 9], 10)
    assert (caught.value.side, caught.value.index) == (side, index)
    assert matrix.tolist() == cells


@settings(max_examples=60)
@given(st.integers(2, 12), st.booleans(), st.booleans(), st.integers(0, 9999))
def test_constraints_that_some_matrix_meets_are_always_met(size, with_districts, with_mean, seed):
    rng = np.random.default_rng(seed)
    allowed = rng.random((size, size)) < 0.8
    truth = np.ceil(rng.lognormal(1, 2, (size, size))) * allowed
    district, costs = rng.integers(0, 3, size), rng.lognormal(2, 1, (size, size))
    inside = np.eye(3)[district]
    known = np.where(rng.random((3, 3)) < 0.8, inside.T @ truth @ inside, np.nan)
    flows = balance(
        rng.lognormal(0, 2, (size, size)) * allowed,
        truth.sum(axis=1),
        truth.sum(axis=0),
        truth.sum(),
        districts=DistrictFlows(district, known) if with_districts else None,
        mean_cost=MeanCost(costs, np.average(costs, weights=truth)) if with_mean else None,
    )
    for axis in (0, 1):
        np.testing.assert_allclose(flows.sum(axis), truth.sum(axis), rtol=1e-7)
    if with_districts:
        np.testing.assert_allclose((inside.T @ flows @ inside)[known >= 0], known[known >= 0], rtol=1e-7)
    if with_mean:
        assert (flows * costs).sum() == pytest.approx((truth * costs).sum(), rel=1e-7)
