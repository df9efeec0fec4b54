"""C="auto"."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import SVC

from robustsvm import LPSVC, RampLPSVC, RampSVC
from robustsvm.datasets import flip_labels


@pytest.mark.parametrize(("Model", "usual"), [(LPSVC, 4), (RampLPSVC, 6), (RampSVC, 5)])
def test_a_linear_models_C_follows_the_rows_for_each_column(Model, usual, blobs):
    assert usual == Model().fit(*blobs(12)).C_
    linear = Model(kernel="linear")
    assert [linear.fit(*blobs(n_rows)).C_ for n_rows in (12, 36, 120)] == [1.6, 3, usual]
    assert linear.fit(*blobs(12), sample_weight=3).C_ == 3
    assert linear.fit(*blobs(54, n_classes=3)).C_.tolist() == [3, 3, 3]
    stated = Model(kernel="linear", C=3).fit(*blobs(36))
    assert linear.fit(*blobs(36)).objective_ == stated.objective_


@pytest.mark.parametrize("positive_share", [0.5, 0.3])
def test_on_noisy_text_the_default_keeps_up_with_svc_and_a_large_C_does_not(positive_share):
    rng = np.random.default_rng(1)
    topics = rng.lognormal(0, 0.6, (2, 3000)) / np.arange(1, 3001)
    y = 1 * (rng.random(1500) < positive_share)
    counts = rng.multinomial(40, (topics / topics.sum(axis=1, keepdims=True))[y])
    X = TfidfTransformer().fit_transform(counts)
    noisy, _ = flip_labels(y[:700], 0.2, random_state=0)
    default, large, peer = (
        model.fit(X[:700], noisy).score(X[700:], y[700:])
        for model in (RampSVC(kernel="linear"), RampSVC(kernel="linear", C=5), SVC(kernel="linear"))
    )
    assert default > peer - 0.02 > large
