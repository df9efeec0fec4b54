"""A lab's check may accept a changed solution only if the change alters no result.

Whether it does is judged on inputs drawn here, which share nothing with the checks' own.
"""

import ast
import warnings
from copy import deepcopy

import numpy as np
import pytest
from book_index import BookIndex
from lab_editions import SOLUTION, is_lab
from mutation import mutants

from robustsvm._book.labs.feedback import AttemptError, in_time

LABS = {name: page for name, page in BookIndex().pages.items() if is_lab(page)}


class Script:
    """Stands for a lab's ``step``: it gives set answers, and keeps what it was asked."""

    def __init__(self, answers):
        self.answers = answers
        self.asked = []

    def __call__(self, *arguments):
        self.asked.append(deepcopy(arguments))
        return self.answers[len(self.asked) - 1]


def draw(name, n_arguments, rng):
    """Return arguments for the function of this name."""
    m = rng.integers(2, 15)
    n = rng.integers(1, 6)
    C = 10 ** rng.uniform(-1, 5)
    normal = rng.standard_normal
    on_grid = rng.integers(-4, 5, m) / 2
    a = rng.integers(-2, 3, (m + 1, n)) * 1.0
    b = rng.integers(-2, 3, m + 1) * 1.0
    xi = normal(n)
    y = np.resize([1.0, -1.0], m)
    A = np.outer(y, y) * np.exp(-(np.subtract.outer(*2 * [normal(m)]) ** 2))
    falls = [*rng.uniform(0, 2, n), *10 ** rng.uniform(-6.5, -5.5, 3), 0]
    models = [(np.full(m, (99 - fall) / m), on_grid) for fall in np.cumsum(falls)]
    if (name, n_arguments) == ("objective", 6):
        return normal(n), normal(), normal((m, n)), rng.choice([-1, 1], m), np.cos, C
    return {
        "squared_error": (normal(m), rng.uniform(0.1, 5)),
        "price_of_wrong_sign": (np.exp, rng.uniform(0.5, 1), np.append(on_grid, -1)),
        "objective": (rng.random(m), on_grid, C),
        "write_off": (on_grid,),
        "dc_step": (A, y, rng.uniform(1, 20), rng.choice([0, 0, 0.5, 1], m)),
        "descend": (Script(models), np.full(m, 99 / m), on_grid, rng.uniform(1, 9)),
        "piece": (a, b + normal(m + 1), rng.random(m) < 0.5),
        "closest_pair": (normal(n), normal(), normal((m, n)), normal() - 2),
        "advance": (a + 0.1 * normal(a.shape), b, xi, rng.integers(0, 2) * normal(n), None),
        "derivatives": (normal(n), normal((m, n)), C, rng.uniform(1, 20)),
        "newton_step": (normal(n), normal((m, n)), C, rng.uniform(1, 20)),
        "paper_filter": (Script(list(normal((5, n)))), normal((4 * m, n)), rng.integers(3 * m)),
    }[name]


def outcome(function, arguments):
    """Return all that a caller could notice: the answer, the arguments, and what was asked."""
    arguments = list(deepcopy(arguments))
    if function.__name__ == "advance":
        a, b, xi, *_ = arguments
        arguments[-1] = a[1:] @ xi + b[1:] > 0
    answer = in_time("", function, *arguments)
    if function.__name__ == "dc_step":  # an LP has many optima, but one value
        _, _, C, beta = arguments
        alpha, u = answer
        answer = alpha.sum() + C * (np.maximum(1 - u, 0).sum() + beta @ u)
    data = [each for each in arguments if not isinstance(each, np.ufunc)]
    return answer, [getattr(each, "asked", each) for each in data]


def same(first, second):
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    return np.shape(first) == np.shape(second) and np.allclose(first, second, 1e-5, 1e-6)


def alters_a_result(mutant, solution):
    rng = np.random.default_rng(1)
    for _ in range(20 if solution.__name__ == "dc_step" else 200):
        arguments = draw(solution.__name__, solution.__code__.co_argcount, rng)
        expected = outcome(solution, arguments)
        try:
            if not same(expected, outcome(mutant, arguments)):
                return True
        except Exception:
            return True
    return False


def gaps():
    for lab, page in LABS.items():
        cells = [cell.source for cell in page.cells if cell.cell_type == "code"]
        for position, cell in enumerate(cells):
            if SOLUTION.search(cell):
                yield pytest.param(cells[: position + 1], id=f"{lab}-{position}")


@pytest.mark.parametrize("cells", list(gaps()))
def test_every_mutant_that_alters_a_result_is_refused(cells, record_property):
    names = {}
    for cell in cells:
        exec(cell, names)
    first, last = (cell.count("\n", 0, end) + 1 for end in SOLUTION.search(cell).span())
    function = next(node for node in ast.parse(cell).body if node.end_lineno >= first)
    solution = names[function.name]
    check = getattr(names["check"], function.name)

    accepted = []
    sources = mutants(function, range(first, last))
    with warnings.catch_warnings(action="ignore"):
        for source in sources:
            scope = dict(names)
            exec(source, scope)
            try:
                check(scope[function.name])
            except AttemptError:
                continue
            accepted.append((source, scope[function.name]))
        assert [source for source, each in accepted if alters_a_result(each, solution)] == []
    record_property("refused", f"{len(sources) - len(accepted)} of {len(sources)}")
    assert len(accepted) < len(sources) / 5
