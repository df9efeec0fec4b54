"""The algorithms: arrays in, a `Solution` out. Internal; the estimators are the interface."""
