"""The tests on trimmed means agree with SciPy's."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import binomtest, mstats, t, trim_mean

from rosbench.analysis.stats import shift

FIGURES = st.lists(st.integers(1, 10_000), min_size=6, max_size=40, unique=True)


@given(FIGURES, FIGURES)
def test_the_unpaired_test_is_scipys_yuen(base, head):
    ours, theirs = (
        shift.unpaired(base, head),
        stats.ttest_ind(head, base, equal_var=False, trim=0.1),
    )
    assert ours.interval == pytest.approx(tuple(theirs.confidence_interval()))
    assert not ours.size or 2 * ours.p == pytest.approx(theirs.pvalue)


@given(FIGURES)
def test_the_paired_test_is_scipys_where_nothing_is_trimmed(figures):
    head = figures[:9]
    base = [value // 2 - index for index, value in enumerate(head[::-1])]
    expected = stats.ttest_rel(head, base).confidence_interval()
    assert shift.paired(base, head).interval == pytest.approx(tuple(expected))
    assert shift.paired([0] * len(figures), figures).size == pytest.approx(
        stats.trim_mean(figures, 0.1)
    )


@given(FIGURES)
def test_adjusting_for_the_order_is_scipys_regression_where_nothing_is_trimmed(figures):
    head = figures[:9]
    order = [(-1) ** number for number in range(len(head))]
    found, line = shift.adjusted([0] * len(head), head, [order]), stats.linregress(order, head)
    assert (found.size, found.error) == pytest.approx((line.intercept, line.intercept_stderr))
    assert found.freedom == len(head) - 2


def test_a_stall_does_not_pass_for_an_effect_of_the_order():
    order = [(-1) ** number for number in range(16)]
    head = 8 + 5 * np.array(order) + np.random.default_rng(0).normal(0, 1, 16)
    head[3] += 110
    assert shift.adjusted([0] * 16, head, [order]).interval == pytest.approx((8, 8), abs=1)


@given(st.integers(1, 60), st.integers(0, 60))
def test_the_sign_test_is_scipys(worse, better):
    expected = binomtest(worse, worse + better, alternative="greater").pvalue
    assert shift.sign_test(worse, better) == pytest.approx(expected)


@given(st.lists(st.integers(-1000, 1000), min_size=10, max_size=40, unique=True))
def test_a_paired_shift_is_the_trimmed_mean_with_its_winsorized_error(changes):
    found, count = shift.paired([5] * len(changes), [5 + value for value in changes]), len(changes)
    kept = count - 2 * (count // 10)
    squares = mstats.winsorize(np.array(changes, float), (0.1, 0.1)).var() * count
    assert found.size == pytest.approx(trim_mean(changes, 0.1))
    assert found.error == pytest.approx(math.sqrt(squares / (kept * (kept - 1))))
    assert found.interval == pytest.approx(t.interval(0.95, kept - 1, found.size, found.error))
