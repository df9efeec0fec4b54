"""The file under review is read as its owner meant it, and comes back with only labels changed."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font

from robustsvm import find_label_issues
from robustsvm.audit import Review

pytestmark = pytest.mark.filterwarnings("ignore:Column '")


def open_text(folder, text, label="finding", **options):
    (folder / "t.csv").write_bytes(text.encode(options.get("encoding", "utf-8")))
    return Review(folder / "t.csv", label, **options)


def with_labels(labels):
    return "size,finding\n" + "".join(f"{row}.5,{label}\n" for row, label in enumerate(labels))


def summary(review):
    return " ".join(str(review).split())


def write_all(review):
    chances = np.full((len(review.y), review.y.nunique()), 1 / review.y.nunique())
    issues = find_label_issues(review.X, review.y, pred_probs=chances)
    return review.write_batch(issues.sort_values("position"), len(issues))


def correct(review, answers):
    """Answer the rows at some positions, and return the corrected file."""
    sheet = write_all(review)
    workbook = openpyxl.load_workbook(sheet)
    for position, answer in answers.items():
        workbook.active.cell(position + 2, 3, answer).data_type = "s"
    workbook.save(sheet)
    return review.write_corrected()


@pytest.mark.parametrize(
    ("labels", "options", "expected", "said"),
    [
        (["None", "Mild", "Bad"], {}, ["None", "Mild", "Bad"], "'None' is taken for a class"),
        (["None", "Mild", "Bad", "?"], {}, ["None", "Mild", "Bad"], "1 row(s) set aside: '?'"),
        (["None", "Mild", "Bad"], {"na_values": "None"}, ["Mild", "Bad"], "one of na_values"),
        (["None", 0, 1], {}, [0, 1], "1 row(s) set aside: 'None'"),
        (["NA", "NA", "EU", "AS"], {}, ["EU", "AS"], "2 row(s) set aside: 'NA'"),
        (["NA", "", "EU"], {"keep_default_na": False}, ["NA", "EU"], "aside: they have no label"),
        (["known", "unknown"], {}, ["known", "unknown"], "0 without"),
        ([1, "", " ", 2], {}, ["1", "2"], "2 row(s) set aside: they have no label"),
        (["1.0", "", "2.0"], {}, [1, 2], "2 rows with a label, 1 without"),
        (["01", "", "02"], {}, ["01", "02"], "1 without"),
        (["01", "01", "1", "02"], {}, ["01", "01", "01", "02"], "['01', '1'] are taken for one"),
        (["1.1", "1.10"], {"dtype": {"finding": str}}, ["1.1", "1.10"], "0 without"),
        ([True, "", False], {}, [True, False], "1 without"),
    ],
)
def test_every_row_has_its_label_or_a_reason(tmp_path, labels, options, expected, said):
    review = open_text(tmp_path, with_labels(labels), **options)
    assert review.y.tolist() == expected
    assert said in summary(review)
    assert len(pd.read_excel(write_all(review))) == len(expected)


@pytest.mark.parametrize("ends", [(",", "", ""), (",", ",", ","), (", ", "", ",")])
@pytest.mark.parametrize("options", [{}, {"usecols": ["finding", "site"]}])
def test_a_trailing_separator_shifts_nothing(tmp_path, ends, options):
    text = "id,finding,site\n0,ok,north{}\n1,bad,south{}\n2,ok,south{}\n".format(*ends)
    review = open_text(tmp_path, text, **options)
    assert review.y.tolist() == ["ok", "bad", "ok"]
    assert review.X.site.tolist() == ["north", "south", "south"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,finding\nLee, Ann,ok\nBo,bad\n", {}, "more fields than the header"),
        ("id,finding,size\n1,ok,2,\n2,bad,3,\n", {"index_col": 0}, "more fields than the header"),
        ("size;finding\n1;ok\n", {}, "set the option sep"),
        ("size,finding\n1,ok\n2,bad,\n", {}, "in line 3.* stray separator"),
        ("size,finding\n1,\n", {}, "has no label"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused(tmp_path, text, options, message):
    with pytest.raises(ValueError, match=message):
        open_text(tmp_path, text, **options)


def test_a_sheet_shows_cells_as_typed(tmp_path):
    text = "id,customer,section,age,damage,finding\n007,05430,1.10,31,None,a\n008,11,2.5,,NA,b\n"
    sheet = write_all(open_text(tmp_path, text, index_col="id"))
    cells = pd.read_excel(sheet, dtype=object, keep_default_na=False).iloc[0]
    shown = cells[["row", "customer", "section", "age", "damage"]].tolist()
    assert shown == ["007", "05430", "1.10", 31, "None"]
    assert "5430" not in cells.against.replace("05430", "")


@pytest.mark.parametrize(
    ("template", "wrong", "right", "answer", "options"),
    [
        ("size,finding\n1.50,01\n2.0,{}\n01,02\n", "01", "02", "2", {}),
        ('"size","finding"\n"r1",1.5,"a"\n"r2",2.5,{}\n"r3",3.5,"b"', '"a"', '"b"', "b", {}),
        ("\ufefffinding,size\r\na,1.5\r\n\r\n,9\r\n{},2.5\r\nb,3.5\r\n", "a", "b", "b", {}),
        ('x,finding\n"a\na",a\n"a,b",{}\nb,"b, ""c"""\n', "a", '"b, ""c"""', 'b, "c"', {}),
        ('size,finding\n1.5,5"\n2.5,{}\n3.5,=6\n', '5"', "=6", "=6", {}),
        ("size,finding\n1.5,finding,\n2.5,{},\n3.5,b,\n", "finding", "b", "b", {}),
        ("a,b,finding\n1.5,a,a\n2.5,a,{}\n3.5,b,b\n", "a", "b", "b", {"usecols": ["a", "finding"]}),
        ("id,x,finding\n1,1.5,1\n2,2.5,{}\n3,3.5,2\n", "1", "2", "2", {"index_col": "id"}),
        (
            "Frêne\nsize;finding\n1,50;frêne\n# frêne\n2,5;{}# seen\n3,5;oak\n",
            "frêne",
            "oak",
            "oak",
            {"sep": ";", "decimal": ",", "skiprows": 1, "comment": "#", "encoding": "cp1252"},
        ),
    ],
)
def test_a_corrected_csv_differs_only_in_the_label(
    tmp_path, template, wrong, right, answer, options
):
    corrected = correct(open_text(tmp_path, template.format(wrong), **options), {1: answer})
    assert corrected.read_bytes() == template.format(right).encode(options.get("encoding", "utf-8"))


def test_a_corrected_workbook_keeps_its_tabs_formats_and_formulas(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["=COUNTA(visits!A:A)"])
    tab = workbook.create_sheet("visits")
    for row in [["Visits"], ["customer", "finding"], [5430, "01"], [], [7, "01"], [12, "02"]]:
        tab.append(row)
    tab["A3"].number_format = "00000"
    tab["B5"].font = Font(bold=True)
    tab.column_dimensions["A"].width = 33
    workbook.save(tmp_path / "t.xlsx")

    review = Review(tmp_path / "t.xlsx", "finding", sheet_name="visits", skiprows=1)
    assert "Only the tab 'visits' is reviewed, and not ['Sheet']" in summary(review)
    assert pd.read_excel(write_all(review), dtype=object).customer[0] == "05430"
    with pytest.warns(UserWarning, match="keeps your formulas, but not their results"):
        corrected = openpyxl.load_workbook(correct(review, {1: "02"}))
    tab["B5"] = "02"
    for kept, expected in zip(corrected, workbook, strict=True):
        assert (kept.title, list(kept.values)) == (expected.title, list(expected.values))
    kept = corrected["visits"]
    assert kept["A3"].number_format == "00000"
    assert kept["B5"].font.bold
    assert kept.column_dimensions["A"].width == 33
