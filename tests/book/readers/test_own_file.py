"""Follow the two practical chapters on a file of one's own, with a new kernel for each sitting."""

import re
import shutil

import nbformat
import numpy as np
import openpyxl
import pandas as pd
import pytest
from book_index import BookIndex
from nbclient import NotebookClient
from reader_edition import reader_notebooks
from repository import Repository
from sklearn.datasets import load_wine

from robustsvm import find_label_issues, load_model
from robustsvm.datasets import flip_labels

INDEX = BookIndex()


@pytest.fixture
def wines(tmp_path):
    """Write wines.csv, and return it by bottle, with the true growers."""
    table, codes = load_wine(return_X_y=True, as_frame=True)
    names = np.array(["Müller", "Попов", "007"])
    table.insert(0, "bottle", [f"B{row:03}" for row in table.index])
    table["grower"] = names[flip_labels(codes.to_numpy(), 0.2, random_state=0)[0]]
    table.to_csv(tmp_path / "wines.csv", index=False)
    return table.assign(truth=names[codes]).set_index("bottle")


def run(notebook, folder):
    NotebookClient(notebook, kernel_name="reader", timeout=300).execute(cwd=folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join(output.get("text") or output.data["text/plain"] for output in outputs)


def run_all(chapter, folder, **knobs):
    notebook = reader_notebooks(INDEX, chapter, Repository())[f"{chapter}.ipynb"]
    (cell,) = [cell for cell in notebook.cells if "knobs" in cell.metadata.get("tags", [])]
    for name, value in ({"path": "wines.csv", "label": "grower"} | knobs).items():
        cell.source, n_set = re.subn(rf"(?m)^{name} = .*", f"{name} = {value!r}", cell.source)
        assert n_set == 1
    return run(notebook, folder)


def fill_in(sheet, wines):
    """Answer as a person does, by the bottle's name. Return the wines that were on the sheet."""
    workbook = openpyxl.load_workbook(sheet)
    header, *rows = workbook.active.rows
    names = [cell.value for cell in header]
    bottles = [row[names.index("bottle")].value for row in rows]
    for row, bottle in zip(rows, bottles, strict=True):
        row[names.index("verified_label")].value = wines.truth[bottle]
    workbook.save(sheet)
    return wines.loc[bottles]


def count_wrong(wines):
    return (wines.grower != wines.truth).sum()


def test_a_review_goes_on_in_a_new_kernel_whatever_its_sheets_are_called(wines, tmp_path):
    sheets = tmp_path / "wines-review"
    assert "01-batch.xlsx is waiting" in run_all("checking-labels", tmp_path, batch=20)
    returned = shutil.copy(sheets / "01-batch.xlsx", sheets / "01-batch (1).xlsx")
    first = fill_in(returned, wines)
    filled = returned.read_bytes()
    assert count_wrong(first) >= 18

    wines.drop(columns="truth").sort_values("hue").to_csv(tmp_path / "wines.csv")
    text = run_all("checking-labels", tmp_path, kind="sample", sample_size=60)
    assert f"01-batch (1).xlsx: {count_wrong(first)} of 20 labels were wrong" in text
    assert "02-sample.xlsx is waiting" in text

    sample = fill_in(sheets / "02-sample.xlsx", wines)
    text = run_all("checking-labels", tmp_path)
    low, high = map(int, re.search(r"interval (\d+) to (\d+)", text).groups())
    assert not sample.index.isin(first.index).any()
    checked = [*first.index, *sample.index]
    assert low <= count_wrong(wines.drop(checked)) <= high
    assert returned.read_bytes() == filled
    corrected = pd.read_csv(sheets / "corrected.csv", index_col="bottle", dtype=str)
    expected = wines.truth.where(wines.index.isin(checked), wines.grower)
    assert corrected.grower.to_dict() == expected.to_dict()
    assert load_model(sheets / "model-with-answers.json").classes_.size == 3

    shutil.copy(sheets / "corrected.csv", tmp_path / "wines.csv")
    (sheets / "02-sample.xlsx").rename(sheets / "corrected by Anna.xlsx")
    assert f"interval {low} to {high}" in run_all("checking-labels", tmp_path)


def test_a_workbook_with_unlabelled_rows_comes_back_whole(wines, tmp_path):
    codes = {name: code for code, name in enumerate(sorted(set(wines.truth)))}
    wines = wines.assign(grower=wines.grower.map(codes), truth=wines.truth.map(codes))
    table = wines.drop(columns="truth").astype({"grower": object})
    table.iloc[:3, -1] = None
    (tmp_path / "2024").mkdir()
    table.to_excel(tmp_path / "2024/wines.xlsx")
    run_all("checking-labels", tmp_path, path="2024/wines.xlsx")
    first = fill_in(tmp_path / "2024/wines-review/01-batch.xlsx", wines)
    run_all("checking-labels", tmp_path, path="2024/wines.xlsx")
    corrected = pd.read_excel(tmp_path / "2024/wines-review/corrected.xlsx", index_col=0)
    table.loc[first.index, "grower"] = first.truth
    pd.testing.assert_frame_equal(corrected, table.astype({"grower": float}), check_dtype=False)


@pytest.mark.filterwarnings("ignore:Column 'bottle' looks like an identifier")
def test_the_suspects_and_the_model_outlive_the_kernel(wines, tmp_path):
    stale = tmp_path / "wines-review/suspects.xlsx"
    stale.parent.mkdir()
    pd.DataFrame({"fingerprint": ["r1"], "given_label": ["007"]}).to_excel(stale)
    text = run_all("your-own-data", tmp_path)
    assert stale.with_name("suspects (outdated 1).xlsx").exists()
    table = pd.read_csv(tmp_path / "wines.csv")
    issues = find_label_issues(table.drop(columns="grower"), table.grower, random_state=0)
    listed = table.bottle[issues.index[issues.worth_checking]].tolist()
    assert pd.read_excel(tmp_path / "wines-review/suspects.xlsx").bottle.tolist() == listed
    assert re.findall(r"B\d{3}", text[text.index("given_label") :]) == listed[:5]

    prose = "".join(cell.source for cell in INDEX.pages["your-own-data"].cells)
    (loading,) = re.findall(r"```python\n(.*?load_model.*?)```", prose, re.DOTALL)
    loading = loading.replace("my-table", "wines").replace("new-rows", "wines")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(loading)])
    predicted = re.findall(r"'(\w+)'", run(notebook, tmp_path))
    assert np.mean(predicted == wines.truth) > 0.9
