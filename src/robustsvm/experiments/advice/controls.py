"""Simple rivals that were chosen after the predictions' results were in, on the same splits.

They were the most damaging of those tried, so their leads are a little flattered.
"""

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from robustsvm import find_label_issues
from robustsvm._utils.typing import Floats, Indices
from robustsvm.experiments.advice import trials
from robustsvm.experiments.advice.tables import load
from robustsvm.experiments.benchmarks import peers
from robustsvm.experiments.map.splits import Problem
from robustsvm.experiments.runner import Experiment
from robustsvm.experiments.scoring import percent
from robustsvm.experiments.store import Row


def large(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    models = {
        "logistic": LogisticRegression(),
        "shallow boosting": HistGradientBoostingClassifier(max_depth=3, random_state=seed),
    }
    return trials.measure(problem, models)


def small_model(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    return trials.measure(problem, {"logistic": LogisticRegression()})


def doubtful(problem: Problem, truth: Indices, seed: int) -> dict[str, Row]:
    X = problem.X
    y = problem.y
    svc = trials.svc_search(X.shape[1], seed)
    svc.set_params(estimator__class_weight="balanced", scoring="balanced_accuracy")
    forest = trials.forest(seed).set_params(min_samples_leaf=10, class_weight="balanced")
    rows = trials.measure(problem, {"balanced SVC": svc, "balanced forest": forest})
    for name, scores in rankings(problem, truth, seed).items():
        rows[name] = {"average_precision_pct": percent(average_precision_score(y != truth, scores))}
    return rows


def rankings(problem: Problem, truth: Indices, seed: int) -> dict[str, pd.Series]:
    X = problem.X
    y = problem.y
    judges = {
        "logistic": peers.tuned("logistic", X, y, seed),
        "forest": trials.forest(seed).set_params(min_samples_leaf=5),
    }
    scores = {}
    for name, judge in judges.items():
        found = peers.run_cleanlab(judge, X, y, seed)
        scores[f"cleanlab, {name}"] = found["score"]
        scores[f"cleanlab, {name}, adjusted"] = found["adjusted"]

    trusted = set(y) - set(y[y != truth])
    if trusted:  # the flips run one way, and both methods are told which
        label = trusted.pop()
        ours = find_label_issues(X, y, trusted_class=label, random_state=seed)
        scores["RobustSVC, told"] = ours["score"].sort_index()
        suspicion = scores["cleanlab, forest"]
        scores["told cleanlab"] = suspicion.where(y != label, suspicion.min() - 1)
    return scores


TRIALS = {"large": large, "small model": small_model, "doubtful": doubtful}


def compute(
    table: tuple[Floats, Indices], setting: str, dataset: str, kind: str, seed: int
) -> list[Row]:
    plan = trials.SETTINGS[setting]._replace(trial=TRIALS[setting])
    return trials.run_trial(plan, table, dataset, kind, seed)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    metrics = rows.filter(like="_pct").columns
    return rows.groupby(["setting", "kind", "method"])[metrics].mean().round(2)


TASKS = [task for task in trials.TASKS if task["setting"] in TRIALS]
EXPERIMENT = Experiment("advice_controls", TASKS, {}, compute, load, summarise)
