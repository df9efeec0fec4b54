"""Sheets that earlier releases wrote, and the models behind them. Never regenerate them."""

import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

from robustsvm import find_label_issues
from robustsvm.audit import Review, read_review_sheet

STORED = Path(__file__).parents[2] / "stored" / "sheet-0.2.0"


@pytest.fixture(scope="module")
def table():
    return pd.read_csv(STORED / "table.csv")


@pytest.fixture(scope="module")
def stored_issues():
    return pickle.loads((STORED / "model.pickle").read_bytes()).label_issues_


@pytest.fixture(scope="module")
def fresh_issues(table):
    return find_label_issues(table[["girth", "soil"]], table.label, random_state=0)


@pytest.mark.parametrize("source", ["stored_issues", "fresh_issues"])
def test_the_answers_come_back(table, source, request):
    answers = read_review_sheet(STORED / "filled.csv", request.getfixturevalue(source))
    rows = pd.read_csv(STORED / "filled.csv").row
    assert answers.to_dict() == table.truth[rows].to_dict()


def test_the_sheet_as_written_is_recognised(stored_issues):
    with pytest.raises(ValueError, match="no answers"):
        read_review_sheet(STORED / "blank.csv", stored_issues)


def test_a_table_in_another_order_is_refused_by_the_given_labels(table):
    moved = table.sort_values("girth", ignore_index=True)
    issues = find_label_issues(moved[["girth", "soil"]], moved.label, random_state=0)
    with pytest.raises(ValueError, match=r"Row \d+ .* has the given_label"):
        read_review_sheet(STORED / "filled.csv", issues)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_with_fingerprints_comes_back_even_to_a_sorted_table(table, suffix):
    folder = STORED.with_name("sheet-0.3.0")
    rows = pd.read_csv(folder / "filled.csv").row
    stored = pickle.loads((folder / "model.pickle").read_bytes()).label_issues_
    answers = read_review_sheet(folder / f"filled.{suffix}", stored)
    assert answers.to_dict() == table.truth[rows].to_dict()
    with pytest.raises(ValueError, match="no answers"):
        read_review_sheet(folder / f"blank.{suffix}", stored)

    moved = table.sort_values("girth").reset_index(names="first_place")
    fresh = find_label_issues(moved[["girth", "soil"]], moved.label, random_state=0)
    answers = read_review_sheet(folder / f"filled.{suffix}", fresh)
    assert answers.rename(moved.first_place).to_dict() == table.truth[rows].to_dict()


@pytest.mark.parametrize("name", ["0.2.0/filled.csv", "0.3.0/filled.csv", "0.3.0/filled.xlsx"])
def test_a_review_counts_an_old_sheet_even_once_the_file_is_corrected(table, name, tmp_path):
    path = tmp_path / "trees.csv"
    table.drop(columns="truth").to_csv(path, index=False)
    (tmp_path / "trees-review").mkdir()
    sheet = STORED.parent / f"sheet-{name}"
    shutil.copy(sheet, tmp_path / "trees-review")
    rows = pd.read_csv(sheet.with_suffix(".csv")).row
    n_wrong = (table.label != table.truth)[rows].sum()
    for _ in range(2):
        review = Review(path, "label")
        progress = review.read_sheets()
        assert progress.checked.to_dict() == table.truth[rows].to_dict()
        assert f"{n_wrong} of {len(rows)} labels were wrong" in str(progress)
        shutil.copy(review.write_corrected(), path)


@pytest.fixture
def old_review(tmp_path):
    """Return the file of a review by version 0.4.0, whose sheets' names gave their steps."""
    return shutil.copytree(STORED.with_name("review-0.4.0"), tmp_path / "old") / "trees.csv"


def assert_counts_as_then(path):
    progress = Review(path, "species").read_sheets()
    assert "01-batch.xlsx: 12 of 12 labels were wrong" in str(progress)
    assert "about 8 remain; 95% interval 1 to 22" in str(progress)
    truth = pd.read_csv(path.with_name("truth.csv"), index_col="plot").species
    plots = pd.read_csv(path)["plot"][progress.checked.index]
    assert progress.checked.tolist() == truth[plots].tolist()
    assert len(plots) == 42


def test_a_folder_of_named_sheets_counts_as_it_did(old_review):
    assert_counts_as_then(old_review)
    sample = old_review.with_name("trees-review") / "02-sample.xlsx"
    cells = pd.read_excel(sample)
    cells[:11].to_excel(sample.with_stem("02_Sample Anna"), index=False)
    cells[11:].to_excel(sample, index=False)
    corrected = pd.read_csv(Review(old_review, "species").write_corrected(), dtype=str)
    corrected.sort_values("plot").to_csv(old_review, index=False)
    assert_counts_as_then(old_review)


@pytest.mark.filterwarnings("ignore:Column 'plot'")
def test_a_folder_of_named_sheets_goes_on(old_review):
    review = Review(old_review, "species")
    issues = find_label_issues(review.X, review.y, random_state=0)
    assert review.write_sample(issues).name == "03-sample.xlsx"


def test_an_old_sample_says_nothing_of_a_class_that_its_release_dropped(old_review):
    with old_review.open("a") as file:
        file.write("20001,3.5,bark,None\n")
    progress = Review(old_review, "species").read_sheets()
    assert progress.remaining is None
    assert "drawn without the class 'None'" in str(progress)
