"""The settings in which the predictions are tested. Methods learn from spoiled rows alone.

They are the book's own, with the grids of the map and of the speed study.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.svm import SVC

from robustsvm import RampSVC, RobustSVC
from robustsvm._utils.typing import Floats, Indices
from robustsvm.experiments.advice.predictions import CENTRES, DROP, FAR, RAMP, verdicts
from robustsvm.experiments.advice.tables import LARGE, TABLES, load
from robustsvm.experiments.benchmarks import attacks, kernel, peers, tuned
from robustsvm.experiments.benchmarks.timing import timed
from robustsvm.experiments.map.controls import DropFarFromClass
from robustsvm.experiments.map.rivals import book_methods
from robustsvm.experiments.map.splits import (
    USUAL_DISTANCE,
    Problem,
    Split,
    make_problem,
    spoil_by_kind,
)
from robustsvm.experiments.runner import Experiment
from robustsvm.experiments.scoring import convergence_warnings, percent
from robustsvm.experiments.store import Row

Trial = Callable[[Problem, Indices, int], dict[str, Row]]  # also takes the true labels and a seed

NO_CAP = 1e6  # which no row reaches, so that the ramp is the hinge


def measure(problem: Problem, models: dict[str, Any]) -> dict[str, Row]:
    rows = {}
    for name, model in models.items():
        seconds = timed(partial(model.fit, problem.X, problem.y))
        accuracy = percent(model.score(problem.X_test, problem.y_test))
        rows[name] = {"test_accuracy_pct": accuracy, "time_s": round(seconds, 4)}
    return rows


def forest(seed: int) -> RandomForestClassifier:
    return RandomForestClassifier(random_state=seed)


def svc_search(n_features: int, seed: int) -> GridSearchCV:
    widths = [4.0**power / n_features for power in range(-3, 2)]
    return GridSearchCV(SVC(), {"C": [0.1, 1, 10, 100], "gamma": widths}, cv=peers.folds(seed))


def linear(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    known = book_methods("linear", problem.X.shape[1])
    models = {name: known[name] for name in ("hinge", "mend far cells", DROP, RAMP)}
    from_class = DropFarFromClass(known["robust scaler"][-1])
    models["drop far from class"] = make_pipeline(RobustScaler(), from_class)
    return measure(problem, models | {"forest": forest(seed)})


def gaussian(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    known = book_methods("rbf", problem.X.shape[1])
    return measure(problem, {name: known[name] for name in ("hinge", "robust scaler", RAMP)})


def large(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    gamma = 1 / problem.X.shape[1]
    reduced: dict[str, Any] = {"gamma": gamma, "n_components": 300, "random_state": seed}
    models = {
        "SVC": SVC(C=3, gamma=gamma),
        CENTRES: RampSVC(cap=2, **reduced),
        "hinge, 300 centres": RampSVC(cap=NO_CAP, **reduced),
        "boosting": HistGradientBoostingClassifier(random_state=seed),
        "forest": forest(seed),
    }
    return measure(problem, models)


def both_tuned(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    X = problem.X
    folds = list(ShuffleSplit(1, test_size=0.25, random_state=seed).split(X))
    kinds = {"hinge": SVC(), RAMP: RampSVC(cap=2)}
    models = {name: kernel.tuned(model, X, problem.y, folds) for name, model in kinds.items()}
    best_case = {"hinge, true labels": kernel.tuned(SVC(), X, truth, folds)}
    return measure(problem, models) | measure(problem._replace(y=truth), best_case)


def small_model(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    known = tuned.searches(problem.X.shape[1], seed)
    searches = {name: known[name].set_params(cv=3) for name in ("SVC", "RampLPSVC")}
    rows = measure(problem, searches)
    for name, search in searches.items():
        rows[name]["support_vectors"] = max(len(search.best_estimator_.support_), 1)
    ridge = known["Nystroem-ridge-25"]
    ridge.set_params(cv=3, estimator__nystroem__n_components=rows["RampLPSVC"]["support_vectors"])
    return rows | measure(problem, {"ridge, as many centres": ridge})


def doubtful(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    X = problem.X
    y = problem.y
    svc = svc_search(X.shape[1], seed)
    ours = RobustSVC(random_state=seed)
    rows = measure(problem, {"SVC": svc, "forest": forest(seed), "RobustSVC": ours})
    suspects = {
        "RobustSVC": ours.label_issues_.sort_index()["score"],
        "cleanlab": peers.run_cleanlab(peers.tuned("logistic", X, y, seed), X, y, seed)["adjusted"],
    }
    for name, scores in suspects.items():
        precision = percent(average_precision_score(y != truth, scores))
        rows.setdefault(name, {})["average_precision_pct"] = precision
    return rows


class Setting(NamedTuple):
    trial: Trial
    tables: list[str]
    most_rows: int  # to train on
    kinds: tuple[str, ...]  # of bad row
    ratio: float
    n_draws: int


ALL = list(TABLES)
SETTINGS = {
    "linear": Setting(linear, ALL, 200, ("none", "symmetric", *FAR, "mimic"), 0.15, 3),
    "gaussian": Setting(gaussian, ALL, 200, ("symmetric", *FAR), 0.15, 2),
    "large": Setting(large, LARGE, 10_000, ("symmetric",), 0.2, 2),
    "tuned": Setting(both_tuned, [*LARGE, "Gamers"], 3000, ("symmetric",), 0.2, 2),
    "small model": Setting(small_model, ALL, 1000, ("symmetric",), 0.1, 1),
    "doubtful": Setting(doubtful, ALL, 1000, ("symmetric", "larger class"), 0.15, 2),
}


def compute(
    table: tuple[Floats, Indices], setting: str, dataset: str, kind: str, seed: int
) -> list[Row]:
    return run_trial(SETTINGS[setting], table, dataset, kind, seed)


def run_trial(
    plan: Setting, table: tuple[Floats, Indices], dataset: str, kind: str, seed: int
) -> list[Row]:
    """Train on at most two thirds of a table, and test on up to 2,000 of its other rows."""
    n_rows = min(plan.most_rows, 2 * len(table[1]) // 3)
    split = Split(dataset, "rbf", n_rows, kind, plan.ratio, USUAL_DISTANCE.get(kind, 1), seed)
    problem = make_problem(split, table, attacks.ATTACKS.get(kind, spoil_by_kind))
    truth = make_problem(split._replace(kind="none"), table).y
    with convergence_warnings():
        measured = plan.trial(problem, truth, seed)
    return [{"method": name, "rows": n_rows, **row} for name, row in measured.items()]


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    return verdicts(rows).drop(columns="needs_little_overlap").round(2)


TASKS = [
    {"setting": setting, "dataset": dataset, "kind": kind, "seed": seed}
    for setting, plan in SETTINGS.items()
    for dataset, kind, seed in product(plan.tables, plan.kinds, range(plan.n_draws))
]
EXPERIMENT = Experiment("advice", TASKS, {}, compute, load, summarise)
