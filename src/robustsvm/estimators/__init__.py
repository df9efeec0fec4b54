"""The scikit-learn estimators. Import them from `robustsvm`."""
