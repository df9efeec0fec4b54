import warnings

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from robustsvm import LPSVC, reference

pytestmark = pytest.mark.filterwarnings("ignore:.*no support vectors")


@pytest.mark.parametrize("table", ["spect", "breast", "pima", "haberman", "ionosphere", "wdbc"])
def test_the_objective_is_the_full_lps_optimum(noisy, table):
    X, y = noisy(table, 70)
    for gamma in (1e-4, 1e-2, 1, 1e2, 1e6):
        K = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
        for C in (1e-3, 1, 1e3):
            model = LPSVC(C=C, gamma=gamma).fit(X, y)
            assert model.objective_ == pytest.approx(reference.lpsvm(K, y, C).objective, rel=1e-6)
            loss = np.maximum(1 - y * model.decision_function(X), 0).sum()
            attained = np.abs(model.dual_coef_).sum() + C * loss
            assert model.objective_ == pytest.approx(attained, rel=1e-7)


@pytest.mark.parametrize("C", [1e-12, 1e-8, 1e6, 1e12, 1e25])
def test_an_extreme_C_gives_the_optimum_or_a_warning(noisy, C):
    X, y = noisy("wdbc", 60)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model = LPSVC(C=C, gamma=1).fit(X, y)
    # A tiny C gives the constant classifier, and any large one the same separating model.
    separating = reference.lpsvm(np.exp(-cdist(X, X, "sqeuclidean")), y, 1e5).objective
    expected = 2 * C * min((y > 0).sum(), (y < 0).sum()) if C < 1 else separating
    assert caught or model.objective_ == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_reduced_kernel_solves_the_lp_over_its_centres(noisy):
    X, y = noisy("pima", 150)
    centres = []

    def kernel(A, B):
        centres.append(B)
        return np.exp(-cdist(A, B, "sqeuclidean"))

    model = LPSVC(C=10, kernel=kernel, n_components=20, random_state=0).fit(X, y)
    rows = cdist(centres[0], X).argmin(axis=1)
    expected = reference.lpsvm(kernel(X, X[rows]), y, 10, centre_labels=y[rows])
    assert len(set(rows)) == 20
    assert model.objective_ == pytest.approx(expected.objective, rel=1e-6)


def test_a_rare_class_still_gets_a_centre():
    X, y = np.r_[np.linspace(0, 1, 99), 5][:, None], np.arange(100) == 99
    model = LPSVC(C=100, gamma=1, n_components=2, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
