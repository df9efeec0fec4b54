"""Support vector machines that withstand wrong labels."""

from robustsvm import _legacy  # noqa: F401  (it lets old pickles open)
from robustsvm.audit import find_label_issues
from robustsvm.audit.classifier.robust_svc import RobustSVC
from robustsvm.estimators.loss_svc import LossSVC
from robustsvm.estimators.lpsvc import LPSVC
from robustsvm.estimators.ramp_lpsvc import RampLPSVC
from robustsvm.estimators.ramp_svc import RampSVC
from robustsvm.estimators.smooth_svc import SmoothSVC
from robustsvm.saving import load_model, save_model

__version__ = "0.5.0"
__all__ = [
    "LPSVC",
    "LossSVC",
    "RampLPSVC",
    "RampSVC",
    "RobustSVC",
    "SmoothSVC",
    "find_label_issues",
    "load_model",
    "save_model",
]
