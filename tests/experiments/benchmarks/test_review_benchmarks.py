import numpy as np
import pytest

from robustsvm.datasets import load_table
from robustsvm.experiments.benchmarks import answers
from robustsvm.experiments.benchmarks.learning_peer import LearningPeer


def test_the_peer_follows_the_answers_into_a_blind_spot(blobs):
    X, truth = blobs(400, gap=3)
    y = np.where(X[:, 1] > 0.5, 0, truth)
    wrong = y != truth
    peer = LearningPeer(X, y, seed=0)
    done = peer.review(truth, batch=20, n_batches=4)
    assert done.sum() == 80
    assert wrong[done].sum() > 1.5 * wrong[np.argsort(-peer.first)[:80]].sum()


def test_each_batch_of_answers_leaves_fewer_wrong_rows_to_flag():
    rows = answers.compute(load_table("breast"), "Breast", 20, seed=0, most_rows=150, batch=10)
    assert [row["checked"] for row in rows] == [0, 10, 20]
    assert [row["wrong"] for row in rows] == pytest.approx([30, 20, 10], abs=2)
    assert all(0 < row["flagged_and_wrong"] <= min(row["flagged"], row["wrong"]) for row in rows)
    assert all(row["test_accuracy_pct"] > 90 for row in rows)
