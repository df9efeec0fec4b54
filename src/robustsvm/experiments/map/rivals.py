"""The book's methods on the map. Each is tuned by cross-validation on the spoiled rows."""

from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC

from robustsvm import LossSVC, RampLPSVC, RampSVC, SmoothSVC
from robustsvm._utils.typing import Floats, Indices
from robustsvm.experiments.map.controls import DropFarRows, mend_far_cells
from robustsvm.experiments.map.other_losses import CorrectedLogistic, UnhingedLoss, sigmoid

# Each list starts in its middle, and a later value must win by more than MARGIN of accuracy.
COSTS = {"linear": [0.3, 0.04, 2.0, 0.005, 15.0], "rbf": [3.0, 30.0, 0.3, 300.0]}
WIDTHS = [0.4, 2.0, 0.08, 10.0, 0.016]  # gamma, times the number of features
MARGIN = 0.0101
# Variants for rows with leverage, which the Gaussian kernel gives to none.
ONLY_LINEAR = ("drop, tuned radius", "ramp from robust starts")
RADII = [np.inf, 3.0, 1.5]
MOST_ITERATIONS = 10**8  # without a limit, rounding can keep LIBSVM in a cycle for ever


def book_methods(kernel: str, n_features: int) -> dict[str, Any]:
    """Return the stored methods. Unless a comment says why, they search the same grid."""
    widths = {} if kernel == "linear" else {"gamma": [each / n_features for each in WIDTHS]}
    grid = {"C": COSTS[kernel]} | widths
    # Bad rows inflate a standard deviation, so the sound rows shrink and need a larger C.
    shrunken = grid | {"C": [*grid["C"], 20 * max(grid["C"])]}
    lp_grid = grid | {"C": [10 * C for C in grid["C"]]} if kernel == "linear" else grid
    drop_grid = {f"estimator__{name}": values for name, values in grid.items()}
    # Unit rows are shorter by the root of n_features, and their grid makes up for that.
    length = "C" if kernel == "linear" else "gamma"
    unit_grid = grid | {length: [each * n_features for each in grid[length]]}

    shared: dict[str, Any] = {"kernel": kernel, "tol": 1e-2}
    hinge = SVC(**shared, max_iter=MOST_ITERATIONS)
    # LIBSVM can take minutes on a few wild cells. A cap that no row reaches gives the same model.
    any_scale = RampSVC(**shared, cap=1e15, init="hinge") if kernel == "linear" else hinge
    wide_ramp = RampSVC(**shared, cap=2)
    smooth = SmoothSVC(**shared, n_components=None if kernel == "linear" else 50)
    mend = FunctionTransformer(mend_far_cells)
    ranks = QuantileTransformer(n_quantiles=50)
    methods = {
        "hinge": tuned(hinge, shrunken),
        "robust scaler": _robust(any_scale, grid),
        "ranks": make_pipeline(ranks, StandardScaler(), tuned(hinge, grid)),
        "unit rows": make_pipeline(RobustScaler(), Normalizer(), tuned(hinge, unit_grid)),
        "mend far cells": make_pipeline(RobustScaler(), mend, tuned(hinge, grid)),
        "drop far rows": make_pipeline(RobustScaler(), DropFarRows(tuned(hinge, grid))),
        "drop, tuned radius": _robust(DropFarRows(any_scale), drop_grid | {"radius": RADII}),
        "ramp from the hinge": _robust(RampSVC(**shared, cap=1, init="hinge"), grid),
        "ramp from robust starts": _robust(RampSVC(**shared, cap=1, init="robust"), grid),
        "ramp, cap 2": _robust(wide_ramp, grid),
        "cap 2, usual scaler": tuned(wide_ramp, shrunken),
        "LP ramp": _robust(RampLPSVC(**shared, cap=1), lp_grid),
        "filtered SSVM": _robust(smooth, grid | {"outlier_ratio": [0.05, 0.2]}),
        "sigmoid loss": _robust(LossSVC(sigmoid, kernel=kernel, tol=1e-5), grid),
        "unhinged loss": _robust(UnhingedLoss(kernel=kernel), widths),
        "corrected logistic": _robust(CorrectedLogistic(kernel=kernel, tol=1e-5), grid),
    }
    left_out = () if kernel == "linear" else ONLY_LINEAR
    return {name: method for name, method in methods.items() if name not in left_out}


def _robust(estimator: Any, grid: dict[str, list[float]]) -> Any:
    return make_pipeline(RobustScaler(), tuned(estimator, grid))


def tuned(estimator: Any, grid: dict[str, list[float]]) -> GridSearchCV:
    # The rows come shuffled.
    return GridSearchCV(
        estimator, grid, scoring=accuracy, cv=3, refit=first_good_point, error_score="raise"
    )


def accuracy(model: Any, X: Floats, y: Indices) -> float:
    """scikit-learn's own scorer takes as long to check so few labels as LIBSVM takes to fit."""
    return float(np.mean(model.predict(X) == y))


def first_good_point(results: dict[str, Any]) -> int:
    scores = results["mean_test_score"]
    return int(np.argmax(scores >= scores.max() - MARGIN))
