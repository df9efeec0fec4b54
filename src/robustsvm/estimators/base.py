"""What the kernel classifiers share: validation, labels, weights, centres and prediction."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from robustsvm import kernels
from robustsvm._utils.limits import check_memory
from robustsvm._utils.random import stream
from robustsvm._utils.rollback import all_or_nothing
from robustsvm._utils.typing import Floats, Indices, Matrix, Seed
from robustsvm._utils.validation import (
    check_choice,
    check_count,
    check_labels_present,
    check_number,
    check_weights,
    class_factors,
    named_columns,
    typed_labels,
    warn,
)
from robustsvm.estimators import diagnosis, pairs
from robustsvm.estimators.pairs import PairFit
from robustsvm.estimators.training_set import (
    TrainingSet,
    computed_matrix,
    draw_centres,
    given_matrix,
    quickest_form,
)
from robustsvm.kernels import Kernel, KernelMatrix, blocks
from robustsvm.solvers.solution import Solution, flat_model

ClassWeight = dict[Any, float] | str | None

ROWS_FOR_UNIT_C = 4.0  # for each column
LEAST_AUTO_C = 1.6  # at 1, the ramp often gives up a whole class of text
RETRY_FACTORS = np.array([10.0, 100.0])
AMPLE_STAKE = 1e4  # a class whose rows cost this much in all can pay for any simple boundary


# An estimator's constructor only stores its parameters, so a dataclass writes it.
@dataclass(kw_only=True, repr=False, eq=False)
class KernelClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A subclass supplies `_solve`, which solves one two-class problem."""

    _usual_C: ClassVar[float] = 1.0

    C: float | str = 1.0
    kernel: str | Kernel = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    n_components: int | None = None
    class_weight: ClassWeight = None
    max_iter: int = 1000
    tol: float = 1e-6
    verbose: int = 0
    random_state: Seed = None

    @abstractmethod
    def _solve(self, data: TrainingSet) -> Solution:
        """Fit two classes."""

    def _check_size(self, X: Matrix, n_centres: int) -> None:
        """Refuse a problem that is too large, before any work is done."""

    def _shares_centres(self) -> bool:
        """Tell whether a pair's model can use centres of the other classes."""
        return False

    def _keeps_weights(self) -> bool:
        """Tell whether the coefficients belong to the features, and not to centres."""
        return False

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "dual_coef_" in state:  # up to 0.3.0, when each class was fitted against the rest
            state = dict(state)
            dual_coef = state.pop("dual_coef_")
            state["_coef"] = state.pop("coef_", dual_coef)
            state["_against_the_rest"] = True
        super().__setstate__(state)

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model; with more than two classes, one for each pair of them.

        If a pair's model loses a small class, it is fitted again at 10 and then 100 times ``C``.
        The first of these that gets most of both classes right takes its place, and ``C_`` says so.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, or their square kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,)
            Labels of any type.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies ``C`` row by row. A weight of zero drops the row.
        """
        self._check_params()
        check_labels_present(y)
        rows, labels = validate_data(
            self, named_columns(X), typed_labels(y), accept_sparse="csr", dtype=np.float64
        )
        check_classification_targets(labels)
        weight = self._weigh(labels, sample_weight)
        kept = np.flatnonzero(weight)
        classes, codes = np.unique(labels[kept], return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"Fitting needs two classes, but only one class, {classes.tolist()[0]!r}, "
                "has rows of positive weight."
            )
        data = self._training_set(rows, kept, codes, weight[kept])

        self.classes_ = classes
        self._against_the_rest = False
        fits = self._fit_pairs(data)
        self.intercept_ = np.array([fit.solution.intercept for fit in fits])
        self._store_history(fits)
        self._store(rows, fits)
        self._warn_of_trouble(rows, data, fits)
        return self

    def _fit_pairs(self, data: TrainingSet) -> list[PairFit]:
        if len(self.classes_) == 2:
            return [self._record(data, self._solve(data), data.C)]
        return [self._fit_pair(pair) for pair in self._pairs(data)]

    def _pairs(self, data: TrainingSet) -> Iterator[TrainingSet]:
        """Yield the rows of each pair of classes, with the centres that it may use."""
        names = self.classes_.tolist()
        class_pairs = pairs.class_pairs(len(names))
        shared = np.empty(0, dtype=np.intp)
        if not self._keeps_weights():
            if self._shares_centres():
                shared = pairs.shared_centres(data.kernel, len(class_pairs), data.rng)
            if data.kernel.shape[1] == len(data.cost) and data.kernel.whole is not None:
                data = replace(data, kernel=KernelMatrix.of(data.kernel.whole))
        for first, second in class_pairs.tolist():
            self._report(f"fitting class {names[second]!r} against {names[first]!r}")
            in_pair = (data.classes == first) | (data.classes == second)
            yield data.among(np.flatnonzero(in_pair), more_centres=shared[~in_pair[shared]])

    def _fit_pair(self, pair: TrainingSet) -> PairFit:
        """Retry with a larger C if a class is lost: its few rows may not pay for a boundary."""
        if not (pair.kernel.shape[1] or self._keeps_weights()):  # neither class drew a centre
            flat = replace(flat_model(0, pair.y, 0.0), objective=pair.cost.sum())
            return self._record(pair, flat, pair.C)
        solution = self._solve(pair)
        if diagnosis.least_recall(pair, solution) == 0:
            stake = min(pair.cost[pair.y > 0].sum(), pair.cost[pair.y < 0].sum())
            for factor in RETRY_FACTORS[RETRY_FACTORS * stake <= AMPLE_STAKE]:
                self._report(f"a class was lost, so trying C={factor * pair.C:g}")
                retried = self._solve(replace(pair, cost=factor * pair.cost))
                if diagnosis.least_recall(pair, retried) > 0.5:
                    return self._record(pair, retried, factor * pair.C)
        return self._record(pair, solution, pair.C)

    def _record(self, pair: TrainingSet, solution: Solution, C: float) -> PairFit:
        used = np.flatnonzero(solution.coef)
        columns = used if self._keeps_weights() else pair.centre_origins[used]
        return PairFit(replace(solution, coef=solution.coef[used]), pair.row_origins, columns, C)

    def _holds_weights(self) -> bool:
        """Tell whether a fitted model has weights alone, as any linear one from a file does."""
        return self.kernel == "linear" and self._coef.shape[1] > self.support_vectors_.shape[0]

    @property
    def dual_coef_(self) -> Floats:
        """The support vectors' coefficients, with a row for each pair of classes."""
        check_is_fitted(self, "intercept_")
        coef = self._coef[:, :0] if self._holds_weights() else self._coef
        return coef.toarray() if sparse.issparse(coef) else coef

    @property
    def coef_(self) -> Floats:
        """The weights of a linear model, with a row for each pair of classes."""
        check_is_fitted(self, "intercept_")
        if self.kernel != "linear":
            raise AttributeError("coef_ exists only with kernel='linear'.")
        coef = self._weights()
        return coef.toarray() if sparse.issparse(coef) else coef

    def _weights(self) -> Matrix:
        return self._coef if self._holds_weights() else self._coef @ self.support_vectors_

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return ``f(x) + b``, which is positive for ``classes_[1]``.

        With more classes, return a column for each: the number of pairs that vote for it, plus a
        fraction between -1/3 and 1/3 that grows with those pairs' scores and so breaks ties.
        """
        check_is_fitted(self, "intercept_")
        X = named_columns(X)
        rows = validate_data(self, X, accept_sparse="csr", dtype="numeric", reset=False)
        n_classes = len(self.classes_)
        decisions = np.empty((rows.shape[0], n_classes if n_classes > 2 else 1))
        n_vectors = 0 if self._holds_weights() else self._coef.shape[1]
        for part in blocks(rows.shape[0], n_vectors + len(self.intercept_) + 31):
            decisions[part] = self._decide(rows[part].astype(np.float64, copy=False))
        return decisions[:, 0] if n_classes == 2 else decisions

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the predicted class of each row."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return self.classes_[(scores > 0).astype(int)]
        return self.classes_[scores.argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows whose prediction is ``y``."""
        return super().score(X, typed_labels(y), sample_weight)

    def _decide(self, X: Matrix) -> Floats:
        if self._holds_weights():
            columns = X
        elif not self._coef.shape[1]:
            columns = np.empty((X.shape[0], 0))
        elif self.kernel == "precomputed":
            columns = X[:, self.support_]
        else:
            columns = self._kernel(X, self.support_vectors_)
        scores = kernels.linear(columns, self._coef) + self.intercept_
        if len(self.classes_) == 2 or self._against_the_rest:
            return scores
        return pairs.vote(scores, len(self.classes_))

    def _check_params(self) -> None:
        if not (isinstance(self.C, str) and self.C == "auto"):
            check_number("C", self.C)
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        check_number("tol", self.tol)
        check_number("coef0", self.coef0, low=-math.inf)
        check_count("degree", self.degree, least=0)
        check_count("max_iter", self.max_iter)
        if not isinstance(self.verbose, bool):
            check_count("verbose", self.verbose, least=diagnosis.QUIET)
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, ["rbf", "linear", "poly", "precomputed"])
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, ["scale", "auto"])
        else:
            check_number("gamma", self.gamma)

    def _weigh(self, y: NDArray[Any], sample_weight: ArrayLike | None) -> Floats:
        """Multiply the sample weights by the class weights."""
        weight = check_weights(sample_weight, len(y))
        if self.class_weight is None:
            return weight
        kept = weight > 0
        classes, codes = np.unique(y[kept], return_inverse=True)
        factors = class_factors(self.class_weight, classes, np.bincount(codes, weight[kept]))
        weight = weight.copy()
        weight[kept] *= factors[codes]
        return weight

    def _training_set(
        self, X: Matrix, kept: Indices, codes: Indices, weight: Floats
    ) -> TrainingSet:
        precomputed = self.kernel == "precomputed"
        if precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, got {X.shape}.")
        if len(kept) < X.shape[0]:
            X = X[kept]
        if not (precomputed or callable(self.kernel)):
            X = quickest_form(X)
        rng = stream(self.random_state, "centres")
        centres = self._draw_centres(codes, rng)
        largest_pair = np.isin(codes, np.argsort(np.bincount(codes))[-2:])
        n_centres = len(centres) if self._shares_centres() else largest_pair[centres].sum()
        self._check_size(X if largest_pair.all() else X[largest_pair], int(n_centres))
        self._check_classes_fit(X, int(codes.max()) + 1)
        self.gamma_ = self._choose_gamma(X, weight)
        if precomputed:
            kernel = given_matrix(X, kept, centres)
        else:
            kernel = computed_matrix(self._kernel, X, centres)
        C = self._choose_C(X.shape[1], pair_weight=2 * weight.sum() / (codes.max() + 1))
        return TrainingSet(X, codes, C * weight, kernel, rng, C, kept, kept[centres])

    def _draw_centres(self, codes: Indices, rng: np.random.RandomState) -> Indices:
        return draw_centres(codes, self.n_components, rng)

    def _stated_C(self) -> float:
        return self._usual_C if self.C == "auto" else float(self.C)

    def _choose_C(self, n_features: int, pair_weight: float) -> float:
        """With few rows for each column, a large C lets a linear model learn every wrong label."""
        if self.C == "auto" and self.kernel == "linear":
            suited = pair_weight / (ROWS_FOR_UNIT_C * n_features)
            return min(max(suited, LEAST_AUTO_C), self._usual_C)
        return self._stated_C()

    def _check_classes_fit(self, X: Matrix, n_classes: int) -> None:
        """Every pair's fit leaves its record, margins and coefficients, and these get copied."""
        n_pairs = n_classes * (n_classes - 1) / 2
        n_floats = 200 * n_pairs + 6 * (n_classes - 1) * X.shape[0]
        if self._keeps_weights():
            n_floats += 4 * min(n_pairs * X.shape[1], (n_classes - 1) * X.size)
        what = f"{type(self).__name__} on {X.shape[0]:,} rows in {n_classes:,} classes"
        check_memory(n_floats, what, "Merge or drop some classes")

    def _choose_gamma(self, X: Matrix, weight: Floats) -> float:
        if self.gamma == "auto":
            return 1.0 / X.shape[1]
        if self.gamma == "scale":
            return 1.0 if self.kernel == "precomputed" else kernels.scale_gamma(X, weight)
        return float(self.gamma)

    def _kernel(self, X: Matrix, Z: Matrix) -> Floats:
        if self.kernel == "rbf":
            return kernels.rbf(X, Z, self.gamma_)
        if callable(self.kernel):
            values = self.kernel(X, Z)
        elif self.kernel == "poly":
            values = kernels.polynomial(X, Z, self.gamma_, self.degree, self.coef0)
        else:
            values = kernels.linear(X, Z)
        if sparse.issparse(values):
            values = sparse.csr_array(values).toarray()
        values = np.asarray(values)
        expected = (X.shape[0], Z.shape[0])
        if values.shape != expected:
            raise ValueError(f"The kernel returned shape {values.shape} instead of {expected}.")
        if not np.isfinite(values).all():
            raise ValueError("The kernel returned NaN or infinity. Scale the features.")
        return values.astype(np.float64, copy=False)

    def _store_history(self, fits: list[PairFit]) -> None:
        solutions = [fit.solution for fit in fits]
        self.C_: Any = fits[0].C if len(fits) == 1 else np.array([fit.C for fit in fits])
        objectives = np.array([solution.objective for solution in solutions])
        paths = [np.array(solution.path) for solution in solutions]
        self.objective_: Any = float(objectives[0]) if len(solutions) == 1 else objectives
        self.objective_path_ = paths[0] if len(solutions) == 1 else paths
        self.n_iter_ = np.array([solution.n_iter for solution in solutions])

    def _store(self, X: Matrix, fits: list[PairFit]) -> None:
        """Keep the centres that some pair uses. Indices refer to the caller's rows."""
        if self._keeps_weights():
            self.support_ = np.empty(0, dtype=np.intp)
            self._coef = pairs.compact(pairs.stack(fits, X.shape[1]))
        else:
            coef = pairs.stack(fits, X.shape[0])
            self.support_ = np.unique(coef.indices).astype(np.intp)
            self._coef = pairs.compact(coef[:, self.support_])
        precomputed = self.kernel == "precomputed"
        self.support_vectors_ = np.empty((0, 0)) if precomputed else X[self.support_]

    def _warn_of_trouble(self, X: Matrix, data: TrainingSet, fits: list[PairFit]) -> None:
        name = type(self).__name__
        lost = None if self.verbose == diagnosis.QUIET else self._lost(X, data, fits)
        if lost:
            cause = diagnosis.likely_cause(fits, data.kernel, self.kernel == "rbf")
            warn(f"{name} {lost}. {cause or self._remedy()}.")
        reasons = [fit.solution.warning for fit in fits if fit.solution.warning]
        if reasons:
            where = f" for {len(reasons)} of {len(fits)} pairs of classes. In the first of them,"
            message = f"kept its best model so far{where if len(fits) > 1 else ':'} {reasons[0]}"
            warn(f"{name} {message}.", ConvergenceWarning)

    def _lost(self, X: Matrix, data: TrainingSet, fits: list[PairFit]) -> str | None:
        """Say which classes the model has lost, if any."""
        if not any(len(fit.columns) for fit in fits):
            return "found no support vectors, so it predicts one class for every row"
        if len(fits) == 1:
            one_class = diagnosis.predicts_one_class(data.classes, fits[0])
            return "predicts one class for every training row" if one_class else None
        beaten = pairs.flag_rows(X.shape[0], [fit.rows[fit.solution.margins <= 0] for fit in fits])
        lost = diagnosis.lost_classes(data, beaten, lambda rows: self._decide(X[rows]).argmax(1))
        names = ", ".join(map(repr, self.classes_[lost].tolist()))
        return f"never predicts the class {names}, even on its own rows" if lost else None

    def _remedy(self) -> str:
        """Say what to change when the penalty outweighs all that a boundary would gain."""
        if self.n_components and self.n_components < 2 * len(self.classes_):
            return f"Raise n_components (now {self.n_components}) to several for each class"
        return f"Raise C (now {np.min(self.C_):g})"

    def _report(self, message: str) -> None:
        if self.verbose > 0:
            print(f"[{type(self).__name__}] {message}", flush=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
