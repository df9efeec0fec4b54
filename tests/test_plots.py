import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from robustsvm import SmoothSVC
from robustsvm.plots import plot_boundary, plot_label_issues

ISSUES = pd.DataFrame(
    {
        "given_label": ["ok", r"$\frac$", "ok"],
        "suggested_label": ["ok", "$5_$", "ok"],
        "score": [0.1, 0.9, 0.3],
        "is_issue": [False, True, False],
    },
    index=["a", "b", "c" * 50],
)


def test_suspects_are_drawn_in_order_and_labels_stay_text():
    ax = plot_label_issues(ISSUES, top=2, ax=Figure().subplots())
    ax.figure.draw_without_rendering()  # parsed as mathematics, these labels would raise
    assert [bar.get_width() for bar in ax.patches] == [0.9, 0.3]
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == [r"b: $\frac$ → $5_$", "c" * 23 + "…: ok"]
    assert ax.get_title() == "1 of 3 labels flagged"


def test_another_table_is_refused():
    with pytest.raises(ValueError, match=r"lacks \['score'\]"):
        plot_label_issues(ISSUES.drop(columns="score"))


def test_the_drawn_lines_are_the_models_level_sets(blobs):
    X, y = blobs(40)
    model = SmoothSVC(kernel="linear").fit(X[:, :2], y)
    lines = plot_boundary(model, X[:, :2], y, ax=Figure().subplots()).collections[1]
    for level, path in zip([-1, 0, 1], lines.get_paths(), strict=True):
        assert_allclose(model.decision_function(np.asarray(path.vertices)), level, atol=1e-9)
