"""The starts and the cap, which both ramp models share."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from robustsvm import LPSVC, RampLPSVC, RampSVC, losses, reference
from robustsvm.datasets import flip_labels, load_table, make_long_servedio

pytestmark = pytest.mark.filterwarnings("ignore:.*predicts one class")
HINGES = {RampLPSVC: LPSVC, RampSVC: SVC}
both = pytest.mark.parametrize("Ramp", HINGES)


def split(name, scaler, n_rows):
    table = load_table(name)
    X, X_test, y, y_test = train_test_split(table.X, table.y, train_size=n_rows, random_state=0)
    return scaler.fit_transform(X), y, scaler.transform(X_test), y_test


def objective(model, X, y, C, cap=1.0):
    """Score any fitted Gaussian model, with gamma = 1, on its ramp problem."""
    coef = model.dual_coef_[0]
    penalty = np.abs(coef).sum()
    if isinstance(model, SVC | RampSVC):
        penalty = coef @ rbf_kernel(model.support_vectors_, gamma=1) @ coef / 2
    return penalty + C * losses.ramp(1 - y * model.decision_function(X), cap).sum()


@both
@pytest.mark.parametrize("ratio", [0.1, 0.2])
def test_the_default_solves_long_and_servedios_problem_and_the_hinge_does_not(Ramp, ratio):
    test, scores = make_long_servedio(2000, random_state=99), []
    for seed in range(3):
        X, y = make_long_servedio(600, random_state=seed)
        y, _ = flip_labels(y, ratio, random_state=seed)
        scores.append([E(kernel="linear").fit(X, y).score(*test) for E in (Ramp, HINGES[Ramp])])
    ramp, hinge = np.mean(scores, axis=0)
    assert ramp >= 0.97
    assert hinge < 0.85


@both
def test_distant_wrong_rows_cost_little_on_real_tables_and_so_does_the_insurance(Ramp):
    scores = []
    for name in ["breast", "pima", "ionosphere", "wdbc", "cleveland"]:
        X, y, *test = split(name, StandardScaler(), 200)
        noisy, bad = flip_labels(y, 0.05, random_state=0)
        far = X * np.where(bad, 30, 1)[:, None]
        fits = [(HINGES[Ramp], X, y), (Ramp, X, y), (Ramp, far, noisy)]
        scores.append([E(kernel="linear").fit(A, b).score(*test) for E, A, b in fits])
    hinge, clean, contaminated = np.mean(scores, axis=0)
    assert clean >= hinge - 0.015
    assert contaminated >= hinge - 0.03


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("distance", [1, 30, 1e3, 1e5, 1e7, 1e15, 1e100])
def test_one_bad_row_does_no_harm_at_any_distance(Ramp, distance):
    X, y, *test = split("breast", MinMaxScaler(), 341)
    clean = Ramp(kernel="linear").fit(X, y)
    X, y = np.vstack([distance * X[y > 0].mean(axis=0), X]), np.append(-1, y)
    model = Ramp(kernel="linear").fit(X, y)
    assert model.score(*test) >= clean.score(*test) - 0.01
    assert model.objective_ <= (clean.objective_ + model.C_) * 1.05  # a nearby minimum may do
    assert model.objective_path_[-1] == model.objective_
    assert np.array_equal(model.outlier_mask_, y * model.decision_function(X) < 0)


@both
@pytest.mark.parametrize("form", ["poly", "sparse", "precomputed", "callable"])
def test_every_unbounded_kernel_gets_the_robust_starts(Ramp, form, blobs):
    X, y = blobs(120)
    X -= X.mean(axis=0)
    clean, labels = X.copy(), y.copy()
    X[:8], y[:8] = 30 * X[:8], 1 - y[:8]
    options, rows, test = {
        "poly": ({"kernel": "poly", "gamma": 0.2, "coef0": 1}, X, clean),
        "sparse": ({"kernel": "linear"}, sparse.csr_array(X), clean),
        "precomputed": ({"kernel": "precomputed"}, X @ X.T, clean @ X.T),
        "callable": ({"kernel": lambda A, B: A @ B.T}, X, clean),
    }[form]
    model, robust = (Ramp(**options, init=init).fit(rows, y) for init in ("auto", "robust"))
    assert model.objective_ == robust.objective_
    assert model.score(test, labels) > 0.95


@both
def test_a_gaussian_kernel_descends_once_however_it_is_given(Ramp, noisy, monkeypatch):
    monkeypatch.delattr("robustsvm.solvers.ramp.starts.locate")
    X, y = noisy("pima")
    expected = Ramp(C=10, gamma=1, init="hinge").fit(X, y).objective_
    assert Ramp(C=10, gamma=1).fit(X, y).objective_ == expected
    given = Ramp(C=10, kernel="precomputed").fit(rbf_kernel(X, gamma=1), y)
    assert given.objective_ == pytest.approx(expected, rel=1e-5)


@both
@pytest.mark.filterwarnings("ignore:.*duality gap")
def test_a_remote_class_is_signal(Ramp, blobs):
    X, y = blobs(60, gap=0)
    y = np.arange(60) < 10
    X[y, 0] += 3e6
    assert Ramp(kernel="linear").fit(X, y).score(X, y) == 1


@both
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("value", [0.0, 7.0])
@pytest.mark.parametrize("n_rows", [2, 9])
def test_rows_that_are_all_alike_give_the_constant_model(Ramp, value, n_rows):
    model = Ramp(C=1, kernel="linear").fit(np.full((n_rows, 2), value), np.arange(n_rows) % 2)
    assert_allclose(model.coef_, 0, atol=1e-12)
    assert n_rows // 2 - 1e-9 <= model.objective_ <= n_rows


@pytest.mark.filterwarnings("ignore:.*certified nothing")
@pytest.mark.parametrize(
    "model",
    [
        RampSVC(),
        RampLPSVC(n_components=30, random_state=0),
        RampLPSVC(search="exact", max_detours=0),
    ],
    ids=repr,
)
def test_a_remote_row_is_set_aside_among_several_classes_and_weights(model):
    angles = 2 * np.pi * (y := np.arange(36) % 3) / 3
    X = 5 * np.c_[np.cos(angles), np.sin(angles)] + np.random.default_rng(0).normal(size=(36, 2))
    X[0] = 1e9 * X[1]
    weight = np.append(np.full(35, 2.0), 0.0)
    model = clone(model).set_params(kernel="linear").fit(X, y, weight)
    assert model.score(X[1:], y[1:]) == 1
    assert np.flatnonzero(model.outlier_mask_).tolist() == [0]
    assert (getattr(model, "lower_bound_", 0) <= model.objective_).all()


@both
def test_a_remote_row_still_pays_its_loss(Ramp, blobs):
    X, y = blobs(40)
    without = Ramp(C=3, kernel="linear").fit(X, y).objective_
    X = np.vstack([X, 1e9 * X[1]])
    assert Ramp(C=3, kernel="linear").fit(X, [*y, 0]).objective_ == pytest.approx(without + 3)


@both
def test_robust_starts_only_lower_the_objective(Ramp, noisy):
    gains = []
    for seed in range(6):
        X, y = noisy("ionosphere", 80, 0.2, seed)
        hinge, robust = (Ramp(C=10, gamma=1, init=init).fit(X, y) for init in ("hinge", "robust"))
        assert robust.objective_ == pytest.approx(objective(robust, X, y, 10))
        gains.append(hinge.objective_ - robust.objective_)
    assert min(gains) >= -1e-4  # the solver's tolerance
    assert max(gains) > 0.1


@both
def test_a_descent_that_ends_above_the_constant_model_is_returned(Ramp, noisy):
    X, y = noisy("pima", 100, 0.15)
    model = Ramp(C=1.2, gamma=1).fit(X, y)
    assert model.objective_ > 1.2 * min((y > 0).sum(), (y < 0).sum())
    assert model.objective_ == pytest.approx(objective(model, X, y, 1.2))
    assert len(set(model.predict(X))) == 2


@both
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed", "poly"])
@pytest.mark.parametrize("table", ["breast", "wdbc"])
def test_robust_starts_give_one_model_in_any_order_of_the_rows(Ramp, form, table, noisy):
    X, y = noisy(table, 150, 0.15)
    X = StandardScaler().fit_transform(X[:, :9])
    weight = 1.0 + np.arange(150) % 2
    gram = X @ X.T

    def decisions(order):
        kernel, rows, test = {
            "dense": ("linear", X[order], X),
            "sparse": ("linear", sparse.csr_array(X[order]), X),
            "precomputed": ("precomputed", gram[np.ix_(order, order)], gram[:, order]),
            "poly": ("poly", X[order], X),
        }[form]
        model = Ramp(C=3, kernel=kernel, gamma=0.1, degree=2).fit(rows, y[order], weight[order])
        assert np.array_equal(model.outlier_mask_, (y * model.decision_function(test) < 0)[order])
        return model.decision_function(test)

    shuffled = np.random.default_rng(0).permutation(150)
    assert_allclose(decisions(shuffled), decisions(np.arange(150)), atol=1e-9)


def test_an_exact_search_that_sets_a_row_aside_says_that_it_certified_nothing():
    X = np.array([[-3.0], [-2], [-1], [1], [2], [3], [1e9]])
    model = RampLPSVC(kernel="linear", search="exact")
    with pytest.warns(ConvergenceWarning, match="certified nothing"):
        model.fit(X, [0, 0, 0, 1, 1, 1, 0])
    assert model.lower_bound_ == 0
    model.fit(X[:-1], [0, 0, 0, 1, 1, 1])
    assert model.lower_bound_ == pytest.approx(model.objective_)


@both
def test_init_C_starts_from_the_hinge_at_that_C_and_can_be_tuned(Ramp, noisy):
    X, y = noisy("breast", 100, 0.15)
    model = Ramp(C=100, gamma=1, init_C=1).fit(X, y)
    start = HINGES[Ramp](C=1, gamma=1, tol=1e-6).fit(X, y)
    assert model.objective_path_[0] == pytest.approx(objective(start, X, y, 100), rel=1e-5)
    assert model.objective_ == pytest.approx(objective(model, X, y, 100))
    assert model.objective_ < model.objective_path_[0]
    search = GridSearchCV(model, {"init_C": [None, 1]}, cv=3).fit(X, y)
    assert search.best_params_ == {"init_C": 1}


@both
def test_the_zero_start_steps_with_half_the_slope(Ramp, noisy):
    X, y = noisy("breast", 60)
    K, half = rbf_kernel(X, gamma=1), np.full(len(y), 0.5)
    step = (reference.dc_step if Ramp is RampLPSVC else reference.c_svm)(K, y, 3, half)
    linearised = losses.hinge(1 - step.margins) + step.margins / 2
    expected = step.objective + 3 * (losses.ramp(1 - step.margins) - linearised).sum()
    path = Ramp(C=3, gamma=1, init="zero").fit(X, y).objective_path_
    assert np.isclose(path[:2], expected, rtol=1e-4).any()


@both
def test_the_constant_start_never_moves(Ramp, noisy):
    X, y = noisy("breast")
    assert not len(Ramp(C=10, init="constant").fit(X, y).support_)


@pytest.mark.parametrize("cap", [1.5, 2])
def test_another_cap_agrees_with_cvxpy(noisy, cap):
    X, y = noisy("breast", 100, 0.15)
    K = rbf_kernel(X, gamma=1)
    lp, svm = (Ramp(C=3, gamma=1, cap=cap).fit(X, y) for Ramp in (RampLPSVC, RampSVC))
    assert lp.objective_ == pytest.approx(reference.ramp_lpsvm(K, y, 3, cap).objective)
    step = reference.c_svm(K, y, 3, beta=1.0 * svm.outlier_mask_)
    assert_allclose(y * svm.decision_function(X), step.margins, atol=2e-3)
    for model in (lp, svm):
        assert model.outlier_mask_.any()
        assert np.array_equal(model.outlier_mask_, y * model.decision_function(X) < 1 - cap - 1e-9)
        assert model.objective_ == pytest.approx(objective(model, X, y, 3, cap))


@pytest.mark.parametrize("search", ["paper", "detour", "exact"])
def test_searches_refuse_another_cap(noisy, search):
    with pytest.raises(ValueError, match=f"search='{search}' supports only cap=1"):
        RampLPSVC(search=search, cap=2).fit(*noisy())


@both
@pytest.mark.parametrize(
    ("name", "value"), [("cap", 0.5), ("cap", np.inf), ("init_C", 0), ("init", 1), ("init", "best")]
)
def test_a_bad_argument_is_named(Ramp, noisy, name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        Ramp(**{name: value}).fit(*noisy())


def test_models_pickled_without_the_new_parameters_keep_their_start(noisy, unpickle):
    stored = unpickle(Path(__file__).parents[1] / "stored" / "0.1.0.pickle")
    models = [model for model, *_ in stored if type(model) in HINGES]
    assert {type(model) for model in models} == set(HINGES)
    X, y = noisy(n_rows=20)
    for model in models:
        assert "cap" not in repr(model)
        expected = clone(model).set_params(init="hinge", init_C=None, cap=1).fit(X, y)
        assert_allclose(clone(model).fit(X, y).objective_, expected.objective_)
    linear = RampSVC.__new__(RampSVC)
    linear.__setstate__(SVC(kernel="linear").__getstate__())
    assert linear.init == "hinge"
