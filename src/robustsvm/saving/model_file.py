"""The file around a model: its version and its checksum."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from robustsvm._utils.files import write_atomically
from robustsvm.saving.fields import Content
from robustsvm.saving.pipeline import describe_model, rebuild_model

FORMAT = "robustsvm model"
FORMAT_VERSION = 4


def save_model(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model's parameters, and what it needs to predict, to a JSON file.

    The file is replaced whole or not at all, and keeps its permissions. It holds the support
    vectors, which are training rows, or for a linear model only its weights. It also holds the
    columns' scales, and a `RobustSVC`'s common categories and words. It holds neither the rows'
    labels nor their index.

    Parameters
    ----------
    model : classifier, Pipeline or search
        A fitted `LPSVC`, `RampLPSVC`, `RampSVC`, `RobustSVC` or `SmoothSVC` whose kernel is not a
        callable. In a pipeline it may follow a ``StandardScaler`` or a ``MinMaxScaler``, a
        ``Normalizer``, or one of each. Of a search, only ``best_estimator_`` is saved.
    path : str or path-like
        The file to write.
    """
    description = json.loads(json.dumps(describe_model(model), default=_plain))
    try:
        rebuild_model(description)
    except ValueError as error:
        raise ValueError(f"The model was not saved, since it would not load: {error}") from None
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, **description}
    content["checksum"] = _checksum(content)
    lines = [f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in content.items()]
    write_atomically(Path(path), "{\n" + ",\n".join(lines) + "\n}\n")


def load_model(path: str | os.PathLike[str]) -> Any:
    """Return the model or pipeline in a file that :func:`save_model` wrote. No code is run.

    The model predicts as the saved one did. It lacks the attributes that only describe its
    training, such as ``label_issues_``, ``outlier_mask_`` and ``objective_``.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or is in a later format.
    """
    content = _read(path)
    try:
        return rebuild_model(content)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}." if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged, or from a later robustsvm: {cause}") from None


def _read(path: str | os.PathLike[str]) -> Content:
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or not a model: it is not JSON ({error}).") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f'{path} is damaged or not a model: it lacks "format": "{FORMAT}".')
    version = content.get("format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{path} has format version {version!r}, and this robustsvm reads up to "
            f"{FORMAT_VERSION}. Upgrade robustsvm."
        )
    checksum = content.pop("checksum", None)
    if checksum != _checksum(content):
        raise ValueError(f"{path} is damaged or was edited: it does not match its checksum.")
    return content


def _plain(value: Any) -> Any:
    if isinstance(value, set):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A model file holds only text, numbers and booleans, not {value!r}.")


def _checksum(content: Content) -> int:
    """Hash the values, not the text, so that the file may be laid out afresh."""
    values = json.loads(json.dumps(content), parse_int=float)
    return zlib.crc32(json.dumps(values, sort_keys=True).encode())
