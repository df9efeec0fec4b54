"""The papers' three algorithms, on arrays. The estimators run this same code.

Each algorithm takes a problem, which holds the data, and returns a record of what it found.
"""

from robustsvm.solvers.lp.hinge_lp import HingeLP
from robustsvm.solvers.ramp.concave_problem import ConcaveProblem, Minimum
from robustsvm.solvers.ramp.dc import dc_programming
from robustsvm.solvers.ramp.dc_loss import DCLoss
from robustsvm.solvers.ramp.global_search import hill_detouring
from robustsvm.solvers.ramp.hill_detour import Step
from robustsvm.solvers.ramp.starts import robust_starts
from robustsvm.solvers.smooth.filtering import Filtered, paper_filter, trimmed_filter
from robustsvm.solvers.smooth.newton import Newton
from robustsvm.solvers.smooth.problem import SmoothProblem
from robustsvm.solvers.solution import Solution

__all__ = [
    "ConcaveProblem",
    "DCLoss",
    "Filtered",
    "HingeLP",
    "Minimum",
    "Newton",
    "SmoothProblem",
    "Solution",
    "Step",
    "dc_programming",
    "hill_detouring",
    "paper_filter",
    "robust_starts",
    "trimmed_filter",
]
