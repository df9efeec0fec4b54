import tracemalloc
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, f1_score

from robustsvm import find_label_issues
from robustsvm.audit import flip_model
from robustsvm.audit.flip_model import fit_flip_model, fit_hypothesis
from robustsvm.audit.scoring.blend import EVENNESS, blend
from robustsvm.audit.scoring.folds import deal_folds, link_rows, sample_evenly
from robustsvm.audit.scoring.kernel_ridge import RIDGES, _fit_ridge, fit_ensemble
from robustsvm.audit.stray_classes import MISSPELT, judge_stray_classes
from robustsvm.datasets import flip_labels
from robustsvm.kernels import rbf
from robustsvm.tables.labelled import prepare_table


def test_flipped_rows_come_first_on_the_callers_index(blobs):
    X, truth = blobs(200, n_classes=3)
    y, flipped = flip_labels(truth, 0.15, random_state=0)
    names, index = np.array(["ash", "elm", "oak"]), pd.Index(np.arange(200)[::-1] * 7, name="plot")
    labels = pd.Series(pd.Categorical(names[y], categories=["oak", "elm", "ash", "yew"]))
    issues = find_label_issues(pd.DataFrame(X, index=index), labels, random_state=0)

    assert list(issues) == [
        *("given_label", "suggested_label", "score", "is_issue"),
        *("worth_checking", "other_label", "is_checked", "position", "fingerprint"),
    ]
    assert_array_equal(index[issues.position], issues.index)
    assert (issues.other_label != issues.given_label).all()
    assert issues.worth_checking[issues.is_issue].all()
    assert issues.score.is_monotonic_decreasing
    assert issues.suggested_label.dtype == labels.dtype
    in_order = issues.loc[index]
    assert in_order.index.name == "plot"
    assert_array_equal(in_order.given_label, names[y])
    assert average_precision_score(flipped, in_order.score) > 0.97
    assert np.mean(in_order.suggested_label == names[truth]) > 0.97
    assert_array_equal(in_order.is_issue, in_order.given_label != in_order.suggested_label)


def test_clean_separated_data_is_left_alone(blobs):
    assert find_label_issues(*blobs(300), random_state=0).is_issue.mean() <= 0.02


def test_copies_of_a_wrong_row_cannot_vouch_for_each_other(blobs):
    X, y = blobs(150)
    X, y = np.vstack([X, [X[0]] * 11]), np.append(y, [y[0]] * 11)
    copies = [0, *range(150, 161)]
    y[copies] = 1 - y[0]
    assert find_label_issues(X, y, random_state=0).loc[copies].is_issue.all()


def test_nor_can_the_rows_of_a_group(blobs):
    X, y = blobs(60)
    y, flipped = flip_labels(y, 0.1, random_state=0)
    patient = np.repeat(np.arange(60), 5)
    visits = X[patient] + 0.01 * np.random.default_rng(0).normal(size=(300, 3))
    apart, together = (
        find_label_issues(visits, y[patient], groups=groups, random_state=0).is_issue.sort_index()
        for groups in (None, patient.astype(str))
    )
    assert apart[flipped[patient]].mean() < 0.2
    assert together[flipped[patient]].mean() > 0.8


def test_a_trusted_label_is_never_flagged(blobs):
    X, y = blobs(150)
    y, flipped = flip_labels(y, 0.2, random_state=0)
    issues = find_label_issues(X, y, trusted_class=1, random_state=0).sort_index()
    assert (issues.score[y == 1] == 0).all()
    assert issues.is_issue[flipped & (y == 0)].mean() > 0.8


def test_threads_do_not_change_the_result(blobs):
    X, y = blobs(80)
    assert_frame_equal(*(find_label_issues(X, y, random_state=3, n_jobs=n) for n in (1, 2)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": pd.Series(["a", None] + ["b"] * 18, index=range(100, 120))}, r"missing.*\[101\]"),
        ({"y": ["a", 1] * 10}, "mixes labels"),
        ({"y": ["a"] * 20}, "one class"),
        ({"y": [0, 1] * 9}, "20 rows, but y has 18"),
        ({"y": np.linspace(0, 1, 20)}, "continuous"),
        ({"trusted_class": "spam"}, "'spam' is not among"),
        ({"groups": range(19)}, "a value for each of 20 rows"),
        ({"groups": [1, None] * 10}, "missing value, first at position 1"),
        ({"groups": [1] * 20}, "none can be held out"),
        ({"X": np.ones((20, 2))}, "no column to learn from"),
        ({"X": pd.DataFrame(np.eye(20)[:, :2], columns=["a", "a"])}, "column named 'a'"),
    ],
)
def test_bad_input_is_named(blobs, change, message):
    with pytest.raises(ValueError, match=message):
        find_label_issues(**dict(zip("Xy", blobs(20), strict=True)) | change)


@pytest.mark.parametrize(("name", "n_rows"), [("bengin", 3), ("bengin", 8), ("other", 2)])
def test_a_misspelt_or_tiny_class_amid_another_comes_first(name, n_rows, blobs):
    X, codes = blobs(200, gap=7)
    y = np.array(["benign", "malignant"], dtype=object)[codes]
    strays = np.arange(0, 2 * n_rows, 2)
    y[strays] = name
    top = find_label_issues(X, y, random_state=0).head(n_rows)
    assert sorted(top.index) == strays.tolist()
    assert top.worth_checking.all()
    assert set(top.suggested_label) == {"benign"}


@pytest.mark.parametrize(
    ("usual", "rare", "is_slip"),
    [("grade 2", "garde 2", True), ("grade 2", "grade 3", False), ("type A", "type B", False)],
)
def test_a_name_with_another_code_is_no_misspelling(usual, rare, is_slip):
    y = np.repeat([usual, rare], [200, 8])
    table = prepare_table(np.random.default_rng(0).normal(size=(208, 2)), y)
    all_look_usual = np.tile(table.classes == usual, (208, 1)).astype(float)
    as_given = np.eye(2)[table.labels]
    posterior = judge_stray_classes(as_given, table, all_look_usual, np.zeros(2, dtype=bool))
    assert_allclose(posterior[200:, table.classes == usual], MISSPELT * is_slip)


def test_a_tiny_class_that_stands_apart_is_kept(blobs):
    X, y = blobs(200)
    X[:4] = 0.3 * X[:4] + [2.5, 8, 0]
    X[0] = [0, 0, 0]  # even if one of its rows is like the others
    y = np.array(["hypertension", "normal"], dtype=object)[y]
    y[:4] = "hypotension"
    assert not find_label_issues(X, y, random_state=0).loc[[0, 1, 2, 3]].is_issue.any()


def test_a_class_that_is_one_group_is_not_flagged(blobs):
    X, y = blobs(60)
    issues = find_label_issues(X, y, groups=np.where(y, -1, np.arange(60)), random_state=0)
    assert not issues.query("given_label == 1").is_issue.any()


def test_common_slips_are_explained(blobs):
    X, y = pd.DataFrame(blobs(30)[0]), pd.Series(blobs(30)[1])
    with pytest.raises(ValueError, match="same index in different orders"):
        find_label_issues(X.sort_values(0), y, random_state=0)
    with pytest.raises(TypeError, match="not a column's name"):
        find_label_issues(X, "label")
    with pytest.raises(TypeError, match=r"pandas\.DataFrame"):
        find_label_issues(X.to_dict("records"), y)


def test_even_flips_are_flagged_where_the_classes_overlap(blobs):
    scores = []
    for seed in range(4):
        X, y = blobs(300, gap=3, seed=seed)
        y, flipped = flip_labels(y, 0.2, random_state=seed)
        flagged = find_label_issues(X, y, random_state=0).is_issue.sort_index()
        scores.append(f1_score(flipped, flagged))
    assert np.mean(scores) > 0.65


def test_duplicates_and_groups_link_rows_in_chains():
    X = np.array([[0.0], [-0.0], [1.0], [2.0], [2.0], [3.0]])
    units = link_rows(X, ["a", "b", "b", "c", "d", "e"])
    assert_array_equal(pd.factorize(units)[0], [0, 0, 0, 1, 1, 2])


def test_folds_and_samples_are_fair_to_a_rare_class():
    labels, rng = np.repeat([0, 1], [95, 5]), np.random.RandomState(0)
    assert sorted(deal_folds(np.arange(100), labels, rng)[labels == 1]) == [0, 1, 2, 3, 4]
    assert_array_equal(np.bincount(labels[sample_evenly(labels, 20, rng)]), [15, 5])


def test_the_ridge_fits_solve_their_normal_equations(blobs):
    X, y = blobs(50)
    held, targets = np.arange(50) < 10, np.eye(2)[y]
    weight = np.random.default_rng(0).uniform(0.5, 2.0, 50)
    kernel = (np.ones(X.shape[1]), 0.3)
    ridge, _ = _fit_ridge(
        X, targets, weight, held=held, centres=np.arange(10, 50), kernel=kernel, tried=RIDGES > 0
    )
    K = rbf(X[~held], X[~held], 0.3)
    for penalty, mix in zip(RIDGES, np.eye(len(RIDGES)), strict=True):
        system = np.block(
            [[K + np.diag(penalty / weight[~held]), np.ones((40, 1))], [np.ones(40), 0.0]]
        )
        solution = np.linalg.solve(system, np.vstack([targets[~held], [0, 0]]))
        expected = rbf(X[held], X[~held], 0.3) @ solution[:-1] + solution[-1]
        assert_allclose(ridge.scores(X[held], mix), expected, atol=1e-4)


def test_no_member_sees_the_rows_that_it_scores(blobs):
    X, y = blobs(50)
    folds = np.arange(50) % 5
    changed_X, changed_y = X + 3.0 * (folds == 2)[:, None], np.where(folds == 2, 1 - y, y)
    first, second = (
        fit_ensemble(
            rows, np.eye(2)[labels], np.ones(50), folds, n_centres=50, rng=np.random.RandomState(0)
        )
        for rows, labels in [(X, y), (changed_X, changed_y)]
    )
    for one, other in zip(first.members, second.members, strict=True):
        assert_array_equal(one[2].coef, other[2].coef)
        assert not np.allclose(one[0].coef, other[0].coef)


def test_errors_near_the_boundary_do_not_read_as_an_all_clear(blobs):
    X, truth = blobs(400, gap=3)
    y = (X[:, 0] + np.random.default_rng(1).normal(size=400) > 1.5).astype(int)
    issues = find_label_issues(X, y, random_state=0).sort_index()
    assert issues.worth_checking.sum() > 10
    assert np.mean((y != truth)[issues.worth_checking]) > 0.6


def test_the_callers_probabilities_replace_our_scores(blobs):
    X, truth = blobs(120, n_classes=3)
    names, useless = np.array(["a", "b", "c"]), X[:, 1:]
    y, flipped = flip_labels(names[truth], 0.1, random_state=0)
    probabilities = 0.05 + 0.85 * np.eye(3)[truth]
    issues = find_label_issues(useless, y, pred_probs=probabilities)
    assert_array_equal(issues.suggested_label.sort_index(), names[truth])
    assert_array_equal(issues.is_issue.sort_index(), flipped)
    named = pd.DataFrame(probabilities, columns=names)[["c", "a", "b"]]
    assert_frame_equal(find_label_issues(useless, y, pred_probs=named), issues)
    for bad, message in [(probabilities[:, 0], r"shape \(120, 3\)"), (2 * probabilities, "sum to")]:
        with pytest.raises(ValueError, match=message):
            find_label_issues(useless, y, pred_probs=bad)


def test_equal_rows_are_separate_cases_if_common_or_in_disagreement():
    X = np.repeat([0.0, 1.0, 2.0, 3.0], [6, 6, 2, 40])[:, None]
    labels = np.zeros(54, dtype=int)
    labels[[6, 12]] = 1
    units = pd.Series(link_rows(X, labels=labels))
    assert units.groupby(X[:, 0]).nunique().tolist() == [1, 6, 1, 40]


def test_the_blend_is_the_best_on_a_grid():
    misses = np.random.default_rng(0).normal(size=(200, 3)) * [1.0, 2.0, 0.1]
    misses[:, 2] += 3.0 * misses[:, 0]
    grid = np.array([(a, b, 100 - a - b) for a in range(101) for b in range(101 - a)]) / 100
    loss = np.sum((grid @ misses.T) ** 2, axis=1) + EVENNESS * np.sum(grid**2, axis=1)
    assert_allclose(blend(misses), grid[loss.argmin()], atol=0.01)


def test_many_classes_take_no_more_flip_models_and_the_flipping_one_is_found(monkeypatch):
    rng = np.random.default_rng(0)
    truth = np.arange(1500) % 30
    labels = np.where((truth == 17) & (rng.random(1500) < 0.4), rng.integers(30, size=1500), truth)
    scores = np.eye(30)[truth] + 0.05 * rng.normal(size=(1500, 30))
    counted = Mock(side_effect=fit_hypothesis)
    monkeypatch.setattr(flip_model, "fit_hypothesis", counted)
    transition = fit_flip_model(scores, labels, np.zeros(30, dtype=bool)).transition
    assert transition.diagonal().argmin() == 17
    assert counted.call_count < 50


@pytest.mark.parametrize(("n_rows", "width", "n_classes"), [(150, 1500, 2), (300, 5, 40)])
def test_a_limit_below_the_real_peak_is_refused(monkeypatch, n_rows, width, n_classes):
    X, y = np.random.default_rng(0).normal(size=(n_rows, width)), np.arange(n_rows) % n_classes
    tracemalloc.start()
    find_label_issues(X, y, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setenv("ROBUSTSVM_MEMORY_GB", str(peak / 1e9))
    with pytest.raises(ValueError, match="ROBUSTSVM_MEMORY_GB"):
        find_label_issues(X, y, random_state=0)
