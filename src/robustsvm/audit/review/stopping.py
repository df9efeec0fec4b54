"""When to stop checking: count the wrong labels that remain, from a random sample."""

from bisect import bisect_left
from typing import Any, NamedTuple

import pandas as pd
from scipy.stats import hypergeom, mannwhitneyu

from robustsvm._utils.random import stream
from robustsvm._utils.typing import Seed
from robustsvm._utils.validation import check_count, warn
from robustsvm.audit.review.checked import N_UNANSWERED, check_issues, read_checked
from robustsvm.tables.labels import codes_of

TAIL = 0.025
FEW = 5  # so small a sample may well be all wrong


class Remaining(NamedTuple):
    estimate: float
    low: int
    high: int


def draw_sample(
    issues: pd.DataFrame, size: int = 100, *, random_state: Seed = None
) -> pd.DataFrame:
    """Return ``size`` unchecked rows of ``issues``, or all if fewer, drawn with equal chances."""
    check_count("size", size)
    unchecked = check_issues(issues).query("not is_checked")
    order = stream(random_state, "sample").permutation(len(unchecked))
    return unchecked.iloc[order[:size]]


def estimate_remaining(issues: pd.DataFrame, sample: pd.Series) -> Remaining:
    """Estimate how many wrong labels are left outside the checked rows and the ``sample``.

    The number found in a random sample is hypergeometric. The interval holds every total under
    which that number lies in neither 2.5% tail. It uses no score, so it covers the truth at least
    95% of the time even if our model is wrong. It assumes that the verified labels are right.

    Parameters
    ----------
    issues : DataFrame
        The whole table that the sample was drawn from, by :func:`draw_sample`.
    sample : Series
        The verified label of every row drawn, on their index. Rows left blank, here or on the
        sheet, widen the interval: its low end takes them as right, and its high end as wrong.

    Returns
    -------
    Remaining
        A named tuple of the ``estimate``, and the ``low`` and ``high`` ends of the interval.
    """
    issues = check_issues(issues)
    names = issues.given_label.drop_duplicates()
    verified, _ = read_checked(sample, issues.index, names, "sample")
    drawn = verified >= 0
    unchecked = ~issues.is_checked.to_numpy()
    if not drawn.any() or not unchecked[drawn].all():
        raise ValueError(
            "sample must hold the verified labels of rows that issues shows as unchecked. Pass the "
            "table that it was drawn from, and only afterwards add the sample to checked."
        )
    rest = issues.score[unchecked & ~drawn]
    n_blank = min(_count_blanks(sample, issues.index[drawn], len(issues)), len(rest))
    if len(rest) and not n_blank and mannwhitneyu(issues.score[drawn], rest).pvalue < 1e-4:
        warn("sample does not look random, so the interval may be wrong. Use draw_sample.")

    wrong = verified != codes_of(issues.given_label, names.to_numpy())
    found = int(wrong[drawn].sum())
    size = int(drawn.sum())
    if found == size >= FEW:
        warn(
            "Every label in sample is a correction. If the rows that proved right were left out "
            "or blank, the estimate is far too high: give their labels too."
        )
    return bound_remaining(found=found, size=size, n_blank=n_blank, n_rest=len(rest))


def bound_remaining(*, found: int, size: int, n_blank: int, n_rest: int) -> Remaining:
    """Bound the errors in ``n_rest`` rows, of which ``n_blank`` were drawn but not answered."""
    low, _ = _interval(found, size + n_blank, n_rest - n_blank)
    _, high = _interval(found + n_blank, size + n_blank, n_rest - n_blank)
    return Remaining(found / size * n_rest, low, high + n_blank)


def _count_blanks(sample: Any, answered: pd.Index, n_rows: int) -> int:
    """Count the rows that were drawn and have no label, in ``sample`` or on its sheet."""
    if len(sample) == n_rows:  # a column of the whole table, whose gaps were mostly never drawn
        if len(answered) < n_rows:
            warn("Rows of sample with no label count as not drawn. Pass only those that were.")
        return 0
    if not isinstance(sample, pd.Series):
        sample = pd.Series(sample)
    n_blank = len(set(sample.index) - set(answered)) + sample.attrs.get(N_UNANSWERED, 0)
    if n_blank:
        warn(
            f"{n_blank} row(s) of sample have no label. If they were the hard ones, the estimate "
            "is too low. The interval allows for any labels there: fill them in to narrow it."
        )
    return n_blank


def _interval(found: int, size: int, n_rest: int) -> tuple[int, int]:
    """Bound the wrong labels among ``n_rest`` rows, given those ``found`` in ``size`` others."""
    n_rows = size + n_rest

    def is_enough(left: int) -> bool:
        return hypergeom.sf(found - 1, n_rows, found + left, size) > TAIL

    def is_too_many(left: int) -> bool:
        return hypergeom.cdf(found, n_rows, found + left, size) <= TAIL

    counts = range(n_rest + 1)
    low = bisect_left(counts, True, key=is_enough)
    high = bisect_left(counts, True, key=is_too_many) - 1
    return low, high
