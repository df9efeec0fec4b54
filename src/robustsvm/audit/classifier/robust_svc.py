"""The classifier that prepares, tunes and fits by itself."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from robustsvm._utils.random import stream
from robustsvm._utils.rollback import all_or_nothing
from robustsvm._utils.threads import one_blas_thread
from robustsvm._utils.typing import Floats, Indices, Seed
from robustsvm._utils.validation import check_count, check_weights, class_factors, warn
from robustsvm.audit.classifier import pickles, sparse_fit, targets
from robustsvm.audit.classifier.link import fit_link, logits_from
from robustsvm.audit.classifier.new_batch import judge_batch
from robustsvm.audit.classifier.stated_rates import are_shown
from robustsvm.audit.label_issues import Audit, run_audit
from robustsvm.audit.scoring.folds import N_FOLDS, sample_evenly
from robustsvm.estimators.base import ClassWeight
from robustsvm.kernels import blocks, rbf
from robustsvm.tables.cells import as_pandas, as_table, header_of
from robustsvm.tables.fingerprints import fingerprints
from robustsvm.tables.labelled import LabelledTable, check_alignment, labels_for_rows, prepare_table
from robustsvm.tables.labels import codes_of, read_labels


class RobustSVC(ClassifierMixin, BaseEstimator):
    """A sparse kernel classifier for tables with wrong labels, with nothing to tune.

    ``fit`` prepares the columns, scores every row out of fold, and fits a model of how labels
    flip, as :func:`find_label_issues` does. Undoing the flips, as Natarajan et al. (2013) do for
    known rates, gives the probability of each row's *true* class. A small kernel model with
    greedily chosen centres then learns those probabilities, and is all that ``predict`` uses. For
    free text or a wide sparse matrix, a linear model of every word takes its place unless the
    kernel is clearly better. Of the two papers it uses only that small model's form, the smooth
    paper's reduced-kernel SSVM2: there is no ramp loss and no filter in it.

    Parameters
    ----------
    trusted_class : label or list of labels, optional
        Rows that carry this label are right, and are never flagged. Rows with another label may
        still belong to it, as unreported cases do. Voting and bagging ensembles recode the labels
        as 0, 1, ... before the model sees them, so inside those give the class's position.
    class_weight : dict, "balanced" or None, default=None
        The cost of missing each true class. "balanced" uses the estimated true class sizes.
        ``predict_proba`` is reweighted too, so that it agrees with ``predict``.
    n_jobs : int or None, default=None
        The number of threads; -1 uses every core. The result does not depend on it.
    verbose : int, default=0
        Print progress.
    random_state : int, RandomState or None, default=None
        Seeds the folds, the kernel centres and the trees.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    flip_rates_ : ndarray of shape (n_classes,)
        For each true class, the estimated share of its rows that carry another label. It is NaN
        where the data do not show that share: where the other labels crowd the class's boundary,
        as errors and mere overlap both make them do, or where the class nearly coincides with
        another. Checking most of a class's rows settles its rate.
    flip_matrix_ : ndarray of shape (n_classes, n_classes)
        Row k gives the shares of true class k that carry each label, or NaN as above.
    label_issues_ : DataFrame
        The table that :func:`find_label_issues` returns for the same arguments.
    best_params_ : dict
        The final model's ``C``, ``gamma`` and ``n_components``, on the prepared features.
        A linear model has only ``n_components``, which is 0, and no support vectors.
    support_ : ndarray of shape (n_support,)
        The centres' positions among the rows given to ``fit``.
    support_vectors_ : ndarray of shape (n_support, n_prepared_features)
        Those rows, prepared.
    dual_coef_ : ndarray of shape (1, n_support) or (n_classes, n_support)
        Their coefficients in the decision function.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The offset b.
    """

    _weights: Floats | None = None  # of a linear model

    def __init__(
        self,
        *,
        trusted_class: Any = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.trusted_class = trusted_class
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        checked: pd.Series | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. All but ``sample_weight`` are as for :func:`find_label_issues`.

        ``sample_weight`` says how much each row counts, relative to the others, in every step
        after the preparation. A row of weight zero teaches nothing, but its label is still judged.
        """
        if not isinstance(self.verbose, bool):
            check_count("verbose", self.verbose, least=0)
        validate_data(self, self._named(X), y, skip_check_array=True)
        if sample_weight is None and _looks_like_weights(groups):
            warn("groups, the third argument, looks like weights. Pass those as sample_weight=.")
        table = prepare_table(X, y, self.trusted_class)
        n_rows, n_features = table.features.shape
        check_alignment(table.given.index, sample_weight, "sample_weight")
        weight = check_weights(sample_weight, n_rows)
        weight = weight / weight[weight > 0].mean()
        if len(np.unique(table.labels[weight > 0])) < 2:
            raise ValueError("Fitting needs two classes, but only one class has positive weight.")
        class_factors(self.class_weight, table.classes, np.bincount(table.labels))  # fail early
        self._report(f"prepared {n_rows:,} rows of {n_features} features")

        rng = stream(self.random_state, "audit")
        audit = run_audit(
            table,
            rng,
            checked=checked,
            groups=groups,
            weight=weight,
            n_jobs=self.n_jobs,
            report=self._report,
            reserved_floats=sparse_fit.floats_needed(n_rows, len(table.classes)),
        )
        self._report(f"flagged {audit.issues.is_issue.sum():,} labels")
        self.classes_ = table.classes
        self.label_issues_ = audit.issues
        with one_blas_thread():
            if groups is None:
                audit = targets.with_repeats_seen(table, audit, rng, self.n_jobs, self._report)
            self._transition = targets.estimate_transition(table, audit)
            self.flip_rates_ = _stated_rates(self._transition, audit, table.labels)
            is_linear = audit.scores is not None and audit.scores.is_linear
            fit_model = self._fit_linear_model if is_linear else self._fit_sparse_model
            probabilities = fit_model(table, audit, rng)
        self._report(f"kept {len(self.support_)} support vectors")
        self._warn_of_one_class(probabilities, targets.has_signal(table.labels, audit.held_out))
        return self

    @property
    def flip_matrix_(self) -> Floats:
        check_is_fitted(self, "intercept_")
        return np.where(np.isnan(self.flip_rates_)[:, None], np.nan, self._transition)

    def _fit_sparse_model(
        self, table: LabelledTable, audit: Audit, rng: np.random.RandomState
    ) -> Floats:
        """Fit it, and return its probabilities on the rows that it learnt from."""
        rows, weight = _sample_rows(table.labels, audit.weight, rng)
        teacher = targets.kernel_teacher(
            table, audit, rows, rng, n_jobs=self.n_jobs, report=self._report
        )
        wanted = teacher.smoothed + 1e-12
        self._class_factors = class_factors(self.class_weight, self.classes_, weight @ wanted)
        wanted *= self._class_factors
        wanted /= wanted.sum(axis=1, keepdims=True)
        X = table.features[rows] * teacher.emphasis
        model = sparse_fit.distil(X, wanted, weight, teacher.gamma, rng, report=self._report)
        order = np.argsort(model.centres)
        self.support_ = rows[model.centres[order]]
        self.support_vectors_ = X[model.centres[order]]
        self.dual_coef_ = model.coef[:, order]
        self.intercept_ = model.coef[:, -1]
        self.best_params_ = {"C": model.C, "gamma": model.gamma, "n_components": len(order)}
        self._preparation = table.preparation
        self._weights = None
        self._emphasis = teacher.emphasis
        self._link = fit_link(model.scores, wanted, weight)
        return softmax(logits_from(model.scores, self._link), axis=1)

    def _fit_linear_model(
        self, table: LabelledTable, audit: Audit, rng: np.random.RandomState
    ) -> Floats:
        """Fit it, and return its probabilities on the training rows."""
        assert table.every_word is not None
        weights, intercepts = targets.linear_logits(table, audit, rng)
        logits = table.linear_features @ weights.T + intercepts
        sizes = audit.weight @ softmax(logits, axis=1) + 1e-12
        self._class_factors = class_factors(self.class_weight, self.classes_, sizes)
        shifts = np.log(self._class_factors + 1e-300)
        # Two classes have one score, half the difference of their logits.
        mix = np.array([[-0.5, 0.5]]) if len(self.classes_) == 2 else np.eye(len(self.classes_))
        self.support_ = np.empty(0, dtype=np.intp)
        self.support_vectors_ = np.empty((0, weights.shape[1]))
        self.dual_coef_ = np.empty((len(mix), 0))
        self.intercept_ = mix @ (intercepts + shifts)
        self.best_params_ = {"n_components": 0}
        self._preparation = table.every_word
        self._weights = mix @ weights
        self._link = np.array([1.0, 0.0])
        return softmax(logits + shifts, axis=1)

    def _warn_of_one_class(self, probabilities: Floats, has_signal: bool) -> None:
        predicted = np.unique(probabilities.argmax(axis=1))
        if len(predicted) > 1:
            return
        cause = (
            "On held-out rows the features do not predict the labels. Nearly half of them "
            "may be wrong, the rows may be too few, or X and y may be in different orders."
        )
        if has_signal and isinstance(self.class_weight, dict):
            cause = "class_weight outweighs what the features say. Make it more even."
        elif has_signal:
            cause = 'No other class is likelier anywhere. Try class_weight="balanced".'
        name = self.classes_.tolist()[predicted[0]]
        warn(f"RobustSVC predicts one class, {name!r}, for every training row. {cause}")

    def check_labels(self, X: Any, y: ArrayLike) -> pd.DataFrame:
        """Rank a new batch's labels, of any size, in a table like :func:`find_label_issues`'s.

        The batch is judged by the flip rates and by ``predict_proba`` without ``class_weight``.
        Nothing is refitted. For the rows that ``fit`` saw, read ``label_issues_``: the model has
        learnt from their labels.
        """
        probabilities = self._without_class_weight(self.predict_proba(X))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return judge_batch(
            labels_for_rows(y, len(probabilities), index),
            self.classes_,
            probabilities,
            fingerprints=fingerprints(X),
            transition=self._transition,
            trusted_class=self.trusted_class,
        )

    def _without_class_weight(self, probabilities: Floats) -> Floats:
        """Undo the costs, which say nothing about whether a label is right."""
        factors = getattr(self, "_class_factors", None)  # earlier versions did not store them
        if factors is not None and factors.all():
            probabilities = probabilities / factors
            return probabilities / probabilities.sum(axis=1, keepdims=True)
        if self.class_weight is not None:
            warn("This model's class_weight sways the suspects. To check labels, fit without it.")
        return probabilities

    def decision_function(self, X: Any) -> Floats:
        """Return ``f(x) + b``: positive for ``classes_[1]``, or one column for each class."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each *true* class, in the order of ``classes_``."""
        return softmax(logits_from(self._scores(X), self._link), axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest true class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows whose prediction is ``y``, read as ``fit`` reads labels."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        if isinstance(X, pd.DataFrame):
            check_alignment(X.index, y, "y")
        codes = codes_of(read_labels(y), self.classes_, None)
        if (codes < 0).all():
            raise ValueError(f"None of the labels in y is among {self.classes_.tolist()}.")
        return float(accuracy_score(codes, likeliest, sample_weight=sample_weight))

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "intercept_")
        X = as_pandas(X)
        if not isinstance(X, pd.DataFrame):
            as_table(X)  # says what is wrong with the shape
        validate_data(self, self._named(X), reset=False, skip_check_array=True)
        if self._weights is not None:
            return self._preparation.sparse_transform(X) @ self._weights.T + self.intercept_
        gamma = self.best_params_["gamma"]
        parts = []
        for features in self._preparation.batches(X):
            features *= self._emphasis
            for rows in blocks(len(features), len(self.support_vectors_)):
                parts.append(rbf(features[rows], self.support_vectors_, gamma) @ self.dual_coef_.T)
        return np.concatenate(parts) + self.intercept_

    @staticmethod
    def _named(X: Any) -> Any:
        """Return the table in a form whose column names scikit-learn will check.

        It refuses names of mixed types, and its version 1.7 overlooks a polars frame's names.
        """
        X = as_pandas(X)
        if not isinstance(X, pd.DataFrame):
            return X
        header = header_of(X)
        is_text = [isinstance(name, str) for name in X.columns.tolist()]
        if any(is_text) and not all(is_text):
            return X.set_axis(header, axis="columns")
        return X

    def __getstate__(self) -> dict[str, Any]:
        return pickles.pack(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickles.unpack(state))

    def _report(self, message: str) -> None:
        if self.verbose:
            print(f"[RobustSVC] {message}", flush=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags


def _stated_rates(transition: Floats, audit: Audit, labels: Indices) -> Floats:
    """Withhold the rates that neither the scores nor the checked rows show."""
    rates = 1.0 - transition.diagonal()
    true_class = audit.flips.true_class(audit.held_out)
    is_shown = are_shown(rates, audit.held_out, true_class, labels, audit.trusted)
    if audit.revision is not None:
        members = true_class * (audit.revision.verified >= 0)[:, None]
        is_shown |= members.sum(axis=0) > 0.5 * true_class.sum(axis=0)
    return np.where(is_shown, rates, np.nan)


def _sample_rows(
    labels: Indices, weight: Floats, rng: np.random.RandomState
) -> tuple[Indices, Floats]:
    """Choose the rows that the sparse model learns from, and return them with their weights.

    A rare class keeps all its rows, and the others' weights make up for what they lose.
    """
    rows = np.flatnonzero(weight)
    rows = rows[sample_evenly(labels[rows], sparse_fit.MOST_ROWS, rng)]
    kept = np.bincount(labels[rows], weight[rows])[labels[rows]]
    whole = np.bincount(labels, weight)[labels[rows]]
    return rows, weight[rows] / (kept / whole)


def _looks_like_weights(groups: ArrayLike | None) -> bool:
    """Other estimators take weights in this place. Groups are whole numbers, and many."""
    values = np.asarray(groups)
    if values.dtype.kind not in "iuf" or not np.all(np.isfinite(values) & (values >= 0)):
        return False
    return bool(np.any(values % 1)) or len(np.unique(values)) < N_FOLDS
