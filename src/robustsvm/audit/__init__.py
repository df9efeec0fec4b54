"""Finding wrong labels, and fitting a classifier despite them. The pipeline has five steps.

1. `robustsvm.tables` turns the raw columns into features.
2. `scoring` gives each row a score for every class, from models that were trained without it.
3. `flip_model` fits the rates at which labels flip, and so the probability that each is wrong.
4. `review` sends the suspects to a person, and revises the probabilities from the answers.
5. `classifier` fits `RobustSVC`'s small model to the probabilities of the true classes.

`label_issues.run_audit` takes steps 2 to 4.
"""

from robustsvm.audit.label_issues import find_label_issues
from robustsvm.audit.review.explanations import explain_issues
from robustsvm.audit.review.file_review import Review
from robustsvm.audit.review.sheet import read_review_sheet, write_review_sheet
from robustsvm.audit.review.stopping import draw_sample, estimate_remaining

__all__ = [
    "Review",
    "draw_sample",
    "estimate_remaining",
    "explain_issues",
    "find_label_issues",
    "read_review_sheet",
    "write_review_sheet",
]
