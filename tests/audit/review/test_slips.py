"""Whatever people do with the sheets and the file, the count is right or the review refuses."""

import csv
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from robustsvm import find_label_issues
from robustsvm.audit import Review
from robustsvm.audit.review.draws import deal_tickets

pytestmark = pytest.mark.filterwarnings("ignore:Column 'tree'", "ignore:.* was out of date")

MISLEADING_NAMES = ["corrected 02-batch", "03_sample", "99-sample", "01-batch", ".hidden", "Anna"]


def report_of(office):
    return " ".join(str(office.open().read_sheets()).split())


def exact_interval(found, size, n_rest):
    left = np.arange(n_rest + 1)
    chances = stats.hypergeom(size + n_rest, found + left, size)
    kept = left[(chances.cdf(found) > 0.025) & (chances.sf(found - 1) > 0.025)]
    return kept.min(), kept.max()


class Slips:
    """Each method is one slip. ``sheets`` are the filled ones, and ``draws`` their trees."""

    def __init__(self, office, rng):
        self.office = office
        self.rng = rng
        self.sheets = []
        self.draws = []

    def take_step(self, kind):
        sheet = self.office.send(kind, 30 if kind == "sample" else 10)
        self.draws.append((kind, set(self.office.fill_in(sheet).tree)))
        self.sheets.append(sheet.rename(self.new_name(".xlsx")))

    def new_name(self, suffix=None):
        name = f"{self.rng.choice(MISLEADING_NAMES)} {self.rng.integers(10**9)}"
        return self.office.folder / (name + (suffix or self.rng.choice([".xlsx", ".csv"])))

    def any_sheet(self):
        return self.sheets[self.rng.integers(len(self.sheets))]

    def add(self, cells):
        self.sheets.append(self.new_name())
        self.office.save(cells, self.sheets[-1])

    def lose(self, sheet=None):
        sheet = sheet or self.any_sheet()
        if len(self.sheets) > 1:
            self.sheets.remove(sheet)
            sheet.unlink()

    def copy(self):
        sheet = self.any_sheet()
        self.add(self.office.cells(sheet))
        return sheet

    def rename(self):
        self.lose(self.copy())

    def split(self):
        sheet = self.any_sheet()
        cells = self.office.cells(sheet).sample(frac=1, random_state=self.rng)
        self.add(cells[::2])
        self.add(cells[1::2])
        self.lose(sheet)

    def merge(self):
        self.add(pd.concat([self.office.cells(self.any_sheet()) for _ in range(2)]))

    def leave_blank(self):
        def clear(cells):
            return cells.assign(verified_label=cells.verified_label.mask(cells.index % 4 == 1, ""))

        self.office.edit(self.any_sheet(), clear)

    def sort_table(self):
        self.office.edit(self.office.path, lambda rows: rows.sample(frac=1, random_state=self.rng))

    def correct_source(self):
        shutil.copy(self.office.open().write_corrected(), self.office.path)

    def answered_on(self, sheet):
        return set(self.office.cells(sheet).query("verified_label != ''").tree)


HARMLESS = ["copy", "rename", "split", "merge", "sort_table", "correct_source"]


def assert_answers_are_counted(office, slips):
    review = office.open()
    progress = review.read_sheets()
    trees = review.X.tree.map("{:05}".format)
    answered = set().union(*map(slips.answered_on, slips.sheets))
    assert progress.checked.rename(trees).to_dict() == office.truth[list(answered)].to_dict()
    assert all(file.name in report_of(office) for file in office.folder.iterdir())
    return progress, progress.y.rename(trees), answered


@pytest.mark.parametrize("seed", range(6))
def test_slips_that_lose_no_answer_change_no_count(open_office, seed):
    office = open_office(classes=[("ash", "elm", "None"), ("01", "02", "10")][seed % 2], seed=seed)
    slips = Slips(office, np.random.default_rng(seed))
    for kind in ["batch", "sample", "batch"]:
        slips.take_step(kind)
        for slip in slips.rng.choice(HARMLESS, 3):
            getattr(slips, slip)()

    progress, y, _ = assert_answers_are_counted(office, slips)
    assert y.to_dict() == office.given.to_dict()
    report = report_of(office)
    for sheet in slips.sheets:
        if trees := slips.answered_on(sheet):
            assert f"{sheet.name}: {office.count_wrong(trees)} of {len(trees)} labels" in report
    found, since = (office.count_wrong(trees) for _, trees in slips.draws[1:])
    expected = np.array([found / 30 * 110, *exact_interval(found, 30, 110)]) - since
    assert progress.remaining == pytest.approx(expected.clip(0, 100))


@pytest.mark.parametrize("seed", range(8))
def test_slips_that_lose_answers_leave_the_interval_true(open_office, seed):
    office = open_office(seed=seed)
    slips = Slips(office, np.random.default_rng(seed))
    for kind in ["batch", "batch", "sample"]:
        slips.take_step(kind)
        for slip in slips.rng.choice([*HARMLESS, *3 * ["leave_blank", "lose"]], 3):
            getattr(slips, slip)()

    progress, y, answered = assert_answers_are_counted(office, slips)
    if not answered & slips.draws[-1][1]:
        assert progress.remaining is None
    else:
        n_left = (y != office.truth[y.index]).drop(list(answered)).sum()
        assert progress.remaining.low <= n_left <= progress.remaining.high


def test_tickets_are_fair_and_ignore_the_order_of_the_rows():
    prints = [f"r{row // 2:014x}" for row in range(20)]  # in pairs of equal records
    labels = pd.Series(["ash", "elm"] * 5 + ["oak"] * 10)
    firsts = [deal_tickets(prints, labels, salt).argmin() for salt in range(600)]
    assert stats.chisquare(np.bincount(firsts, minlength=20)).pvalue > 0.01
    tickets = deal_tickets(prints, labels, 7)
    assert deal_tickets(prints[9::-1], labels[9::-1], 7).tolist() == tickets[9::-1].tolist()


def test_tickets_are_those_that_stored_stamps_mean():
    tickets = deal_tickets(["r1", "r1", "r2"], pd.Series(["b", "a", "a"]), 7)
    assert tickets.tolist() == [1259322638, 2011769161, 2186365551]


def test_errors_that_a_sample_never_had_a_chance_to_meet_are_allowed_for(office):
    office.fill_in(office.send("sample", 60))
    more = pd.DataFrame({"tree": range(1000, 1300), "girth": 0.5, "species": "oak"})
    office.edit(office.path, lambda rows: pd.concat([rows, more]))
    assert office.open().read_sheets().remaining.high > 300  # every new label may be wrong
    assert "that 01-sample should cover have no answer" in report_of(office)


def test_half_a_sample_that_holds_only_right_labels_gives_no_all_clear(office):
    sheet = office.send("sample", 80)
    cells = office.fill_in(sheet).query("verified_label == given_label")
    office.save(cells, sheet)
    n_left = office.count_wrong(office.truth.index)
    assert office.open().read_sheets().remaining.high >= n_left


def test_a_conflict_names_both_files(office):
    cells = office.fill_in(office.send("batch", 5))
    other = cells.verified_label.map({"ash": "elm", "elm": "oak", "oak": "ash"})
    office.save(cells.assign(verified_label=other), office.folder / "Ben.csv")
    with pytest.raises(ValueError, match=r"Row 2 of .*Ben.csv .* row 2 of .*01-batch.xlsx"):
        office.open().read_sheets()


def test_every_other_file_is_named_and_a_sheet_is_known_by_its_content(office):
    sheet = office.send("batch", 5)
    cells = office.fill_in(sheet)
    sheet.rename(office.folder / "no suffix")
    (office.folder / "returned").mkdir()
    (office.folder / "cut short.xlsx").write_bytes(b"PK")
    (office.folder / "notes.txt").write_text("verified on Monday")
    with zipfile.ZipFile(office.folder / "Anna.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    report = report_of(office)
    assert f"no suffix: {office.count_wrong(cells.tree)} of 5" in report
    for name in ["returned", "cut short.xlsx", "notes.txt", "Anna.ods"]:
        assert re.search(f"{name}[^:]*: not read", report)


def test_a_label_that_is_neither_the_given_one_nor_the_answer_is_refused(office):
    first = office.fill_in(office.send("batch", 5)).iloc[0]
    third = min({"ash", "elm", "oak"} - {first.given_label, first.verified_label})
    office.edit(
        office.path,
        lambda rows: rows.assign(species=rows.species.mask(rows.tree == first.tree, third)),
    )
    with pytest.raises(ValueError, match=f"01-batch.xlsx .* now has '{third}'"):
        office.open().read_sheets()


@pytest.mark.parametrize("classes", [("ash", "elm", "oak", "oka"), (1, 2, 3, 33)])
def test_a_class_that_was_corrected_away_still_counts(open_office, classes):
    office = open_office(classes=classes[:3], n_rows=30)
    office.given.iloc[0] = classes[3]
    office.edit(office.path, lambda rows: rows.assign(species=office.given.to_numpy()))
    office.fill_in(office.send("batch", 30))
    shutil.copy(office.open().write_corrected(), office.path)
    assert office.open().y.tolist() == office.truth.tolist()
    assert office.open().read_sheets().y.tolist() == office.given.tolist()
    assert office.send("batch", 5) is None


def test_a_sheet_without_given_labels_counts_only_until_the_source_is_corrected(office):
    sheet = office.send("batch", 20)
    cells = office.fill_in(sheet)
    office.save(cells.drop(columns="given_label"), sheet)
    assert f"{office.count_wrong(cells.tree)} of 20" in report_of(office)
    shutil.copy(office.open().write_corrected(), office.path)
    with pytest.raises(ValueError, match="no readable given_label"):
        office.open().read_sheets()


def test_equal_records_are_not_told_apart_by_labels_that_have_been_corrected(tmp_path, office):
    path = tmp_path / "twins.csv"
    table = pd.DataFrame({"girth": [0.5, 0.5, 1.5, 2.5, 3.5, 4.5], "species": list("aaabbb")})
    table.to_csv(path, index=False)
    review = Review(path, "species")
    issues = find_label_issues(review.X, review.y, pred_probs=np.full((6, 2), 0.5))
    sheet = review.write_batch(issues.loc[[0, 2, 1, 3, 4, 5]], 2)
    office.edit(sheet, lambda cells: cells.assign(verified_label="b"))
    office.save(office.cells(review.write_corrected())[::-1], path)
    with pytest.raises(ValueError, match="whose values are equal"):
        Review(path, "species").read_sheets()


def test_no_sheet_is_written_twice_or_over_another(office):
    sheet = office.send("sample", 10)
    assert office.send("sample", 10) == sheet
    sent = sheet.rename(sheet.with_stem("for Anna"))
    assert office.send("sample", 10) == sent

    content = sent.rename(sheet).read_bytes()
    with pytest.warns(UserWarning, match=r"now 01-sample \(outdated 1\).xlsx"):
        assert office.send("sample", 10, random_state=1) == sheet
    outdated = sheet.with_stem("01-sample (outdated 1)")
    assert outdated.read_bytes() == content

    office.fill_in(outdated)
    content = outdated.rename(sheet.with_name("corrected.csv")).read_bytes()
    with pytest.raises(FileExistsError, match="may hold answers"):
        office.open().write_corrected()
    assert sheet.with_name("corrected.csv").read_bytes() == content
    assert office.send("batch", 10).name == "02-batch.xlsx"


def test_the_ranking_of_another_table_is_refused(office):
    review = office.open()
    chances = np.full((150, 3), 1 / 3)
    with pytest.raises(ValueError, match="all its rows"):
        review.write_batch(find_label_issues(review.X[1:], review.y[1:], pred_probs=chances[1:]))
    with pytest.raises(ValueError, match="review's labels"):
        review.write_batch(find_label_issues(review.X, review.y.values[::-1], pred_probs=chances))


def test_reading_a_long_cell_leaves_the_csv_limit_alone(office):
    cells = office.fill_in(office.send("batch", 2))
    limit = csv.field_size_limit()
    office.save(cells.assign(remark="x" * (limit + 1)), office.folder / "long.csv")
    assert f"long.csv: {office.count_wrong(cells.tree)} of 2" in report_of(office)
    assert csv.field_size_limit() == limit
