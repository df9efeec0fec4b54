"""A scaling that neither wild values nor a column's units can upset."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from robustsvm._typing import Floats

FAR = 8.0  # spreads from the median, beyond which only the order of values counts
TAIL_LENGTH = 3.5


class Tamer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Leave ordinary z-scores nearly alone, compress long tails, and rank what lies beyond.

    Ranks bound a wild value as a cap would, but keep the information in a column such as a claim's
    size, which is tiny in most rows and huge in the rest. Gaps stay gaps.
    """

    def fit(self, X: Floats, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        low, self.median_, high = np.nanquantile(X, [0.25, 0.5, 0.75], axis=0)
        self.spread_ = (high - low) / 1.349  # the standard deviation, for a normal column
        for index in np.flatnonzero(self.spread_ == 0).tolist():
            offsets = np.abs(X[:, index] - self.median_[index])
            self.spread_[index] = np.median(offsets[offsets > 0]) if (offsets > 0).any() else 1.0
        self.tails_ = []
        for index, z in enumerate(((X - self.median_) / self.spread_).T):
            for sign in (-1.0, 1.0):
                if len(far := np.unique(sign * z[sign * z > FAR])):
                    knots = np.unique(np.quantile(far, np.linspace(0.0, 1.0, 21)))
                    self.tails_.append((index, sign, np.append(FAR, knots)))
        return self

    def transform(self, X: Floats) -> Floats:
        z = (X - self.median_) / self.spread_
        tamed = 3.0 * np.arcsinh(np.clip(z, -FAR, FAR) / 3.0)
        for index, sign, knots in self.tails_:
            steps = np.linspace(0.0, TAIL_LENGTH, len(knots))
            tamed[:, index] += sign * np.interp(sign * z[:, index], knots, steps)
        return tamed
