"""One of our classifiers as plain data, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from robustsvm._utils.typing import Matrix
from robustsvm._utils.validation import check_choice
from robustsvm.audit.classifier.robust_svc import RobustSVC
from robustsvm.audit.flip_model import even_transition
from robustsvm.estimators.loss_svc import LossSVC
from robustsvm.estimators.lpsvc import LPSVC
from robustsvm.estimators.pairs import class_pairs, compact
from robustsvm.estimators.ramp_lpsvc import RampLPSVC
from robustsvm.estimators.ramp_svc import RampSVC
from robustsvm.estimators.smooth_svc import SmoothSVC
from robustsvm.saving import fields
from robustsvm.saving.columns import rebuild_preparation
from robustsvm.saving.fields import Content

ESTIMATORS = {kind.__name__: kind for kind in (LPSVC, RampLPSVC, RampSVC, RobustSVC, SmoothSVC)}
OTHER_MODELS = (
    "For anything else, such as a calibrated model, use skops.io.dump, or joblib.dump if "
    "everyone who opens the file can trust it."
)


def describe_classifier(model: Any) -> Content:
    if isinstance(model, LossSVC):
        raise TypeError(
            "A LossSVC's loss is a function, which a model file cannot hold. Use joblib.dump, if "
            "everyone who opens the file can trust it, and define the loss with def in a module."
        )
    if type(model) not in ESTIMATORS.values():
        raise TypeError(
            f"save_model takes one of {', '.join(ESTIMATORS)}, not a {type(model).__name__}. It "
            f"may follow a scaler in a pipeline, or be a fitted search's winner. {OTHER_MODELS}"
        )
    check_is_fitted(model, "intercept_")
    if model.classes_.dtype.kind in "Mm":
        raise TypeError("A model file cannot hold dates as labels. Convert them to text.")
    content = {
        "estimator": type(model).__name__,
        "params": _describe_params(model),
        "classes": model.classes_,
        "classes_dtype": model.classes_.dtype.str,
        **fields.describe_inputs(model),
        "intercept": model.intercept_,
    }
    if isinstance(model, RobustSVC):
        return content | _describe_robust(model)
    return content | _describe_kernel(model)


def rebuild_classifier(content: Content) -> Any:
    check_choice("estimator", content["estimator"], list(ESTIMATORS))
    model = ESTIMATORS[content["estimator"]](**_read_params(content))
    model.classes_ = _read_classes(content)
    fields.restore_inputs(model, content)
    n_classes = len(model.classes_)
    by_pairs = n_classes == 2 or "pairs" in content
    n_scores = n_classes * (n_classes - 1) // 2 if by_pairs else n_classes
    model.intercept_ = fields.numbers(content, "intercept", (n_scores,))
    if "pairs" in content and content["pairs"] != class_pairs(n_classes).tolist():
        raise ValueError("pairs must list every pair of classes, in order.")
    if isinstance(model, RobustSVC):
        _restore_robust(model, content)
    else:
        model._against_the_rest = not by_pairs
        _restore_kernel(model, content)
    return model


def _describe_params(model: Any) -> Content:
    params = model.get_params()
    if callable(params.get("kernel")):
        raise ValueError(
            "A callable kernel is code, which a model file cannot hold. Use a named kernel, "
            "kernel='precomputed', or joblib.dump."
        )
    if isinstance(params["class_weight"], dict):  # JSON's keys would all become text
        params["class_weight"] = list(params["class_weight"].items())
    if isinstance(params["random_state"], np.random.RandomState):
        params["random_state"] = None
    if params.get("time_limit") == np.inf:  # JSON has no such number
        params["time_limit"] = "inf"
    return params


def _read_params(content: Content) -> Content:
    params = dict(fields.of_type(content, "params", dict))
    if isinstance(params["class_weight"], list):
        params["class_weight"] = dict(params["class_weight"])
    if params.get("time_limit") == "inf":
        params["time_limit"] = np.inf
    return params


def _read_classes(content: Content) -> NDArray[Any]:
    labels = fields.of_type(content, "classes", list)
    plain = all(isinstance(label, str | int | float) for label in labels)
    if not plain or len(labels) < 2 or len(set(labels)) < len(labels):
        raise ValueError("classes must hold two or more different labels.")
    classes = np.array(labels, dtype=fields.of_type(content, "classes_dtype", str))
    if classes.tolist() != labels:
        raise ValueError("classes_dtype cannot hold the classes.")
    return classes


def _describe_kernel(model: Any) -> Content:
    content = {"gamma": model.gamma_}
    if len(model.classes_) > 2 and not model._against_the_rest:
        content["pairs"] = class_pairs(len(model.classes_))
    if model.kernel == "linear":
        return content | {"coef": _describe_rows(compact(model._weights()))}
    content["dual_coef"] = _describe_rows(model._coef)
    if model.kernel == "precomputed":
        return content | {"support": model.support_}
    return content | {"support_vectors": _describe_rows(model.support_vectors_)}


def _restore_kernel(model: Any, content: Content) -> None:
    params = content["params"]
    check_choice("kernel", params["kernel"], ["rbf", "linear", "poly", "precomputed"])
    if model.kernel == "poly":
        fields.count(params, "degree", least=0)
        fields.numbers(params, "degree")  # Python has integers that no float can hold
        fields.numbers(params, "coef0")
    model.gamma_ = float(fields.positive_numbers(content, "gamma"))
    n_scores = len(model.intercept_)
    width = model.n_features_in_
    # Up to format 3, only SmoothSVC stored a linear model by its weights.
    if model._keeps_weights() or (model.kernel == "linear" and "coef" in content):
        model._coef = _read_rows(content, "coef", n_scores, width)
        model.support_vectors_ = np.empty((0, width))
        return
    n_centres = _count_centres(content)
    model._coef = _read_rows(content, "dual_coef", n_scores, n_centres)
    if model.kernel == "precomputed":
        model.support_ = fields.indices(content, "support", n_centres, below=width)
        model.support_vectors_ = np.empty((0, 0))
    else:
        model.support_vectors_ = _read_rows(content, "support_vectors", n_centres, width)


def _count_centres(content: Content) -> int:
    centres = content["support"] if "support" in content else content["support_vectors"]
    return len(centres["indptr"]) - 1 if isinstance(centres, dict) else len(centres)


def _describe_rows(rows: Matrix) -> Any:
    if sparse.issparse(rows):
        return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
    return rows


def _read_rows(content: Content, key: str, n_rows: int, width: int) -> Matrix:
    parts = content[key]
    if not isinstance(parts, dict):
        return fields.numbers(content, key, (n_rows, width))
    n_entries = len(fields.of_type(parts, "data", list))
    data = fields.numbers(parts, "data", (n_entries,))
    columns = fields.indices(parts, "indices", n_entries, below=width)
    row_starts = fields.indices(parts, "indptr", n_rows + 1, below=n_entries + 1)
    rows = sparse.csr_array((data, columns, row_starts), shape=(n_rows, width))
    rows.check_format()  # compiled code trusts the indices
    return rows


def _describe_robust(model: Any) -> Content:
    content = {
        "header": model._preparation.header,
        "columns": model._preparation.columns,
        "dual_coef": model.dual_coef_,
        "support_vectors": model.support_vectors_,
        "link": model._link,
        "flip_rates": 1.0 - model._transition.diagonal(),
        "flip_matrix": model._transition,
        "unknown_rates": np.flatnonzero(np.isnan(model.flip_rates_)),
    }
    if model._weights is None:
        content |= {"gamma": model.best_params_["gamma"], "emphasis": model._emphasis}
    else:
        content["word_weights"] = model._weights
    if model.class_weight is not None and hasattr(model, "_class_factors"):
        content["class_factors"] = model._class_factors
    return content


def _restore_robust(model: Any, content: Content) -> None:
    model._preparation = rebuild_preparation(content)
    width = len(model._preparation.sources)
    n_classes = len(model.classes_)
    n_centres = _count_centres(content)
    n_scores = 1 if n_classes == 2 else n_classes
    model.intercept_ = fields.numbers(content, "intercept", (n_scores,))
    model.dual_coef_ = fields.numbers(content, "dual_coef", (n_scores, n_centres))
    model.support_vectors_ = fields.numbers(content, "support_vectors", (n_centres, width))
    model._link = fields.numbers(content, "link", (2,))
    if "word_weights" in content:
        model._weights = fields.numbers(content, "word_weights", (n_scores, width))
    else:
        model.best_params_ = {"gamma": float(fields.positive_numbers(content, "gamma"))}
        model._emphasis = fields.numbers(content, "emphasis", (width,))
    model.flip_rates_ = fields.numbers(content, "flip_rates", (n_classes,))
    model._transition = even_transition(model.flip_rates_)
    if "flip_matrix" in content:
        model._transition = fields.numbers(content, "flip_matrix", (n_classes, n_classes))
        n_unknown = len(fields.of_type(content, "unknown_rates", list))
        model.flip_rates_[fields.indices(content, "unknown_rates", n_unknown, n_classes)] = np.nan
    if "class_factors" in content:
        model._class_factors = fields.numbers(content, "class_factors", (n_classes,))
