import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from robustsvm import RampLPSVC
from robustsvm.datasets import load_table
from robustsvm.experiments import table1, table2, table3
from robustsvm.kernels import rbf


def test_table3_scales_by_training_rows_and_flips_only_their_class_minus_one():
    table = load_table("pima")
    clean, noisy = (table3.split(table, ratio, seed=0) for ratio in (0.0, 0.1))
    assert (len(noisy.y), len(noisy.y_test)) == (385, 383)
    assert clean.y[clean.y != noisy.y].tolist() == [-1] * 38
    assert np.array_equal(clean.y_test, noisy.y_test)
    assert (noisy.X.min(), noisy.X.max()) == (0, pytest.approx(1))
    assert noisy.X_test.max() > 1


@pytest.mark.filterwarnings("ignore:.*no support vectors")
def test_table3s_warm_started_grid_scores_as_cold_estimators_do(noisy):
    X, y = noisy("wdbc", 90)
    Cs, gammas = [1.0, 10.0], [0.3, 3.0]
    accuracy, unconverged = table3.cross_validate(table3.Split(X, y, X, y), Cs, gammas, 3, seed=0)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    for grid, method in zip(accuracy, table3.METHODS.values(), strict=False):
        for (row, column), score in np.ndenumerate(grid):
            model = method(C=Cs[row], gamma=gammas[column])
            assert score == pytest.approx(np.mean(cross_val_predict(model, X, y, cv=folds) == y))
    assert unconverged == 0


def test_table1_pollutes_training_labels_only():
    table = load_table("cleveland")
    for clean, dirty in zip(*(table1.make_folds(table, r) for r in (0.0, 0.1)), strict=True):
        assert (clean.y != dirty.y).sum() == 27
        assert np.array_equal(clean.y_test, dirty.y_test)
        assert dirty.X.mean(axis=0) == pytest.approx(0, abs=1e-9)


def test_the_partition_bound_is_useful_and_below_the_certified_optimum(noisy):
    X, y = noisy("ionosphere", 24)
    optimum = RampLPSVC(C=10, gamma=1, search="exact").fit(X, y).objective_
    assert optimum / 3 < table2.partition_bound(rbf(X, X), y, 10, n_partitions=3) <= optimum + 1e-6
