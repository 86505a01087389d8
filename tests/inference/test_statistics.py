"""Our statistics, against SciPy, statsmodels and the textbook formulas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from statsmodels.stats.anova import AnovaRM

from netspec.inference import statistics


@st.composite
def cells(draw):
    """Draw [subject, condition], with correlated conditions of unequal variance."""
    random, n, k = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(5, 25)), draw(st.integers(2, 5))
    return random.normal(size=(n, k)) @ random.normal(size=(k, k)) + random.normal(size=k)


@given(cells())
def test_repeated_measures_anova_matches_statsmodels(data):
    n, k = data.shape
    frame = pd.DataFrame({"subject": np.repeat(range(n), k), "condition": np.tile(range(k), n), "y": data.ravel()})
    f, df1, df2, p = AnovaRM(frame, "y", "subject", ["condition"]).fit().anova_table.iloc[0]
    ours = statistics.repeated_measures(data, "none")
    assert (ours.statistic, ours.df1, ours.df2, ours.p) == pytest.approx((f, df1, df2, p))


@given(cells())
def test_the_corrections_match_their_definitions_by_orthonormal_contrasts(data):
    n, d = len(data), data.shape[1] - 1
    eigenvalues = linalg.eigvalsh(linalg.helmert(d + 1) @ np.cov(data.T) @ linalg.helmert(d + 1).T)
    box = eigenvalues.sum() ** 2 / (d * (eigenvalues**2).sum())
    for name, epsilon in (
        ("greenhouse_geisser", box),
        ("huynh_feldt", min(1, (n * d * box - 2) / (d * (n - 1 - d * box)))),
    ):
        ours = statistics.repeated_measures(data, name)
        assert (ours.df1, ours.df2) == pytest.approx((epsilon * d, epsilon * d * (n - 1)))
        assert ours.p == pytest.approx(stats.f.sf(ours.statistic, ours.df1, ours.df2))


def test_huynh_feldt_is_capped_at_one_in_the_degrees_of_freedom():
    spherical = np.vstack([np.eye(4), -np.eye(4)]) + np.arange(4)
    outcome = statistics.repeated_measures(spherical)
    assert (outcome.df1, outcome.df2) == (3, 21)


@pytest.mark.parametrize("subjects", [2, 3, 4])
def test_fewer_subjects_than_conditions_still_give_a_p_value(subjects):
    outcome = statistics.repeated_measures(np.random.default_rng(0).normal(size=(subjects, 5)))
    assert 0 < outcome.p < 1
    assert 1 - 1e-9 <= outcome.df1 <= 4


@given(cells())
def test_t_tests_and_correlations_match_scipy_with_their_intervals(data):
    a, b = data[:, 0], data[:, 1]
    for ours, theirs in (
        (statistics.paired(a, b), stats.ttest_rel(a, b)),
        (statistics.unpaired(a, b[2:]), stats.ttest_ind(a, b[2:], equal_var=False)),
        (statistics.correlation(a, b), stats.pearsonr(a, b)),
    ):
        assert (ours.p, ours.low, ours.high) == pytest.approx((theirs.pvalue, *theirs.confidence_interval()))
        assert ours.direction == np.sign(theirs.statistic)
    ranked = statistics.correlation(a.round(), b, rank=True)
    if len(set(a.round())) > 1:
        assert (ranked.estimate, ranked.p) == pytest.approx(tuple(stats.spearmanr(a.round(), b)), abs=1e-9)
    groups = [column[i:] for i, column in enumerate(data.T) if i < 3]
    assert (statistics.one_way(groups).statistic, statistics.one_way(groups).p) == pytest.approx(
        tuple(stats.f_oneway(*groups))
    )


def test_students_sleep_data():
    """Cushny and Peebles's hours of extra sleep, the example in Student (1908): t = 4.06 on 9 df, p = .0028."""
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    outcome = statistics.paired(second, first)
    assert (outcome.estimate, outcome.statistic, outcome.df1, outcome.p) == pytest.approx(
        (1.58, 4.0621, 9, 0.002833), rel=1e-3
    )


def test_rank_tests_give_the_exact_probabilities_of_complete_separation():
    low, high = np.arange(6.0), 10 + np.arange(6.0) ** 2
    assert statistics.unpaired(high, low, rank=True).p == pytest.approx(2 / 924)
    assert statistics.paired(low, high + low / 7, rank=True).p == pytest.approx(2 / 64)
    assert statistics.repeated_measures(np.column_stack([low, high, 3 * high]), rank=True).statistic == pytest.approx(
        12
    )
    assert statistics.one_way([low, high], rank=True).statistic == pytest.approx(108 / 13)


def test_a_rank_test_takes_its_direction_from_the_ranks_not_the_means():
    a, b = np.array([*range(10, 19), -1000.0]), np.arange(10.0) / 2
    assert a.mean() < b.mean()
    assert statistics.unpaired(a, b, rank=True).direction == statistics.paired(a, b, rank=True).direction == 1


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(3, 7))
def test_rank_tests_with_ties_are_exact_on_few_values(seed, few, more):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 3, few).astype(float), random.integers(0, 3, more).astype(float)
    if np.ptp([*a, *b]):
        exact = stats.mannwhitneyu(a, b, method=stats.PermutationMethod()).pvalue
        assert statistics.unpaired(a, b, rank=True).p == pytest.approx(exact)
    differences = random.choice([-2.0, -1.0, 1.0, 2.0, 3.0], more)
    exact = stats.wilcoxon(differences, method=stats.PermutationMethod()).pvalue
    assert statistics.one_sample(np.append(differences, np.zeros(30)), rank=True).p == pytest.approx(exact)


def test_sphericity_over_very_many_conditions_takes_no_matrix_of_them_all():
    cells = np.random.default_rng(0).normal(size=(4, 300_000))  # that matrix would take 720 GB
    assert 0 < statistics.repeated_measures(cells).p < 1
