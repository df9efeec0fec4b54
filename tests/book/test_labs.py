"""Work each lab from its reader's notebooks: solved, with its gaps, and with a student's slips."""

import re

import matplotlib.pyplot as plt
import pytest
from book_index import BookIndex
from IPython import InteractiveShell
from lab_editions import SOLUTION, is_lab
from reader_edition import reader_notebooks
from repository import Repository

from robustsvm._book.labs.feedback import AttemptError

INDEX = BookIndex()
LABS = [name for name, page in INDEX.pages.items() if is_lab(page)]
each_lab = pytest.mark.parametrize("lab", LABS)

# A piece of the solution, a slip in its place, and what the check must then say.
SLIPS = {
    "lab-dc": [
        ("np.clip(1 - u, 0, 1)", "np.maximum(1 - u, 0)", "cap each row's loss"),
        ("np.clip(1 - u, 0, 1)", "np.clip(u, 0, 1)", "not the margin"),
        ("np.clip(1 - u, 0, 1)", "min(max(1 - u, 0), 1)", "use np.minimum"),
        ("0, 1).sum()", "0, 1)", "should be one number"),
        (" + 0.5 * (u == 0)", "", "exactly 0 gets 1/2"),
        (" + beta @ u)", ")", "plain LPSVM"),
        (" + beta @ u)", ") + beta @ u", "C multiplies beta"),
        (" + beta @ u)", " - beta @ u)", "rather than subtract"),
        ("return alpha.value, u.value", "return alpha, u", "solved numbers"),
        ("(cp.sum(c) + beta @ u)", "cp.sum(c + beta @ u)", "already a sum"),
        (", [c >= 1 - u])", ")", "its constraint"),
        (".solve(solver=cp.HIGHS)", "", "Call `.solve()`"),
        ("(u < 0) + 0.5 * (u == 0)", "list((u < 0) + 0.5 * (u == 0))", "yours is a list"),
        ("write_off(u))", "write_off(models[0][1]))", "wrong beta"),
        ("C) - 1e-6", "C) + 1e-6", "never stops"),
        ("    models.append((alpha, u))", "    return [*models, (alpha, u)]", "still falling"),
        ("    return models", "    return [*models, (alpha, u)]", "not the last step"),
    ],
    "lab-detour": [
        ("a[0] - M", "a[0] + M", "Subtract the terms"),
        ("M @ b[1:]", "M @ b[:-1]", "row 0 is t_0"),
        ("values.argmin()", "values.argmax()", "least, not greatest"),
        ("np.abs(gradient).sum()", "np.linalg.norm(gradient)", "1-norm"),
        ("max(values.min() - level, 0)", "(values.min() - level)", "not negative"),
        ("s * np.sign(gradient)", "s * gradient", "gradient's signs"),
        ("shares.min()", "shares.max()", "first kink, not the last"),
        ("np.where(M, there < 0, there > 0)", "(here > 0) != (there > 0)", "on a kink"),
        ("np.where(M, there < 0, there > 0)", "here * there < 0", "on a kink"),
        ("np.where(M, there < 0, there > 0)", "here * there <= 0", "on a kink"),
        ("    M = M.copy()\n", "", "M.copy"),
        ("    M[turning[shares.argmin()]] ^= True\n", "", "Switch the term"),
    ],
    "lab-newton": [
        ("g = z - C", "g = z + C", "minus sign"),
        ("C * sharpness * (E.T", "C * (E.T", "factor of the sharpness"),
        ("np.eye(len(z))", "1", "np.eye"),
        ("np.eye(len(z))", "np.eye(2)", "H should have the shape (1, 1)"),
        ("1e-4 * (g @ d)", "1e-4 * (g @ np.linalg.solve(H, -g))", "g @ d afresh"),
        ("np.linalg.solve(H, -g)", "np.linalg.solve(H, g)", "minus sign"),
        ("    while smoothed", "    if smoothed", "go on halving"),
        ("        d /= 2", "        break", "overshoots"),
        ("        d /= 2", "        d / 2", "Halve d inside the loop"),
        ("sharpness) > value", "sharpness) >= value", "use >, not >="),
        ("    return kept", "    return kept.astype(int)", "True and False"),
        ("np.argsort(-shortfalls)[:due]", "np.argsort(-shortfalls)[:quota]", "Too many"),
        ("np.where(kept, 1 - E @ z, -np.inf)", "1 - E @ z", "Too few"),
        ("np.where(kept, 1 - E @ z,", "np.where(kept, E @ z,", "largest slacks"),
        ("z = step(z, E[kept])", "z = step(z, E)", "only the rows that remain"),
        ("z = step(z, E[kept])", "z = step(0 * z, E[kept])", "the z that the last returned"),
        ("    return kept", "    return ~kept", "rows that stay"),
    ],
    "lab-loss": [
        ("(1 - expit(steepness * u))", "expit(steepness * u)", "other label's probability"),
        ("expit(steepness * u)", "expit(u)", "inside `expit`"),
        ("scores <= 0", "scores < 0", "exactly 0 counts"),
        (" - risks.min()", "", "least risk of all"),
        ("w @ w / 2", "w @ w", "half of the squared length"),
        ("y * (X @ w + b)", "y * (X @ w) + b", "the offset too"),
    ],
}


def edition(lab, suffix=""):
    return reader_notebooks(INDEX, lab, Repository())[f"{lab}{suffix}.ipynb"]


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def run(cells):
    names = {}
    for cell in cells:
        exec(cell, names)


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(plt, "show", plt.close)
    with plt.rc_context():
        yield


def test_there_are_slips_for_every_lab():
    assert list(SLIPS) == LABS


@each_lab
def test_the_solved_edition_passes_every_check(lab, capsys):
    cells = code(edition(lab, "-solved"))
    run(cells)
    n_checks = sum("\ncheck." in cell for cell in cells)
    assert capsys.readouterr().out.count("Right: ") == n_checks >= 3


@each_lab
def test_each_gap_fails_its_check(lab):
    solved = code(edition(lab, "-solved"))
    gaps = {n: cell for n, cell in enumerate(code(edition(lab))) if "your code here" in cell}
    assert len(gaps) >= 3
    for n, cell in gaps.items():
        with pytest.raises(AttemptError, match="returns nothing"):
            run([*solved[:n], cell])


@pytest.mark.parametrize(
    ("lab", "right", "wrong", "hint"), [(lab, *slip) for lab in SLIPS for slip in SLIPS[lab]]
)
def test_a_slip_is_named(lab, right, wrong, hint):
    cells = code(edition(lab, "-solved"))
    n = next(n for n, cell in enumerate(cells) if right in cell)
    with pytest.raises(AttemptError, match=re.escape(hint)):
        run([*cells[:n], cells[n].replace(right, wrong, 1)])


def test_jupyter_shows_the_hint_without_a_traceback(capsys):
    shell = InteractiveShell()
    shell.run_cell("from robustsvm._book.labs import dc\ndc.write_off(lambda u: u < 0)")
    shown = capsys.readouterr().out
    assert shown.startswith("Not yet. A margin of exactly 0")
    assert "feedback.py" not in shown


@each_lab
def test_the_students_edition_gives_nothing_away(lab):
    student = edition(lab)
    text = "\n".join(cell.source for cell in student.cells)
    for cell in INDEX.pages[lab].cells:
        for solution in SOLUTION.finditer(cell.source):
            assert max(solution["code"].splitlines(), key=len) not in text
    assert "**Answer.**" not in text
    assert "**Answer.**" in edition(lab, "-solved").cells[-1].source
    assert not any(cell.get("outputs") for cell in student.cells)
