import numpy as np
import pandas as pd
import pytest

from robustsvm import find_label_issues
from robustsvm.audit import Review


class Office:
    """A file of trees under review, with a checker who knows each tree's true species."""

    def __init__(self, folder, classes=("ash", "elm", "oak"), n_rows=150, seed=0):
        rng = np.random.default_rng(seed)
        names = np.array(classes, dtype=object)
        code = np.arange(n_rows) % 3
        trees = pd.Index([f"{number:05}" for number in range(n_rows)], name="tree")
        self.truth = pd.Series(names[code], trees)
        self.given = pd.Series(names[(code + (rng.random(n_rows) < 0.3)) % 3], trees)
        self.path = folder / "trees.csv"
        self.folder = folder / "trees-review"
        girth = (3 * code + rng.normal(size=n_rows)).round(2)
        pd.DataFrame({"girth": girth, "species": self.given}).to_csv(self.path)

    def open(self):
        return Review(self.path, "species")

    def send(self, kind, size, **seed):
        """Write the next sheet. The ranking is arbitrary: the scorers are tested elsewhere."""
        review = self.open()
        y = review.read_sheets().y
        chances = np.random.default_rng(0).dirichlet(np.ones(y.nunique()), len(y))
        issues = find_label_issues(review.X, y, pred_probs=chances)
        return getattr(review, f"write_{kind}")(issues, size, **seed)

    def cells(self, path):
        read = pd.read_csv if path.suffix == ".csv" else pd.read_excel
        return read(path, dtype=object, keep_default_na=False)

    def save(self, cells, path):
        (cells.to_csv if path.suffix == ".csv" else cells.to_excel)(path, index=False)

    def fill_in(self, sheet):
        cells = self.cells(sheet)
        cells["verified_label"] = self.truth[cells.tree].to_numpy()
        self.save(cells, sheet)
        return cells

    def edit(self, path, change):
        self.save(change(self.cells(path)), path)

    def count_wrong(self, trees):
        return int((self.given != self.truth)[list(trees)].sum())


@pytest.fixture
def open_office(tmp_path):
    return lambda **how: Office(tmp_path, **how)


@pytest.fixture
def office(open_office):
    return open_office()
