"""Flip rates and ranked suspect labels."""

from robustsvm.audit.label_issues import find_label_issues

__all__ = ["find_label_issues"]
