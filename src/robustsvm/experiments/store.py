"""An experiment's results on disk: a CSV of rows, and beside it a JSON record of the run."""

import csv
import io
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robustsvm._files import write_atomically

Row = dict[str, Any]

FORMAT_VERSION = 1
LIBRARIES = ("robustsvm", "numpy", "scipy", "scikit-learn", "highspy")


class MixedRunError(ValueError):
    """The folder holds rows that must not be mixed with this run's."""


def library_versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


class Store:
    """Rows are kept as the text that was written, so resuming never changes them."""

    def __init__(self, path: Path, settings: dict[str, Any], *, fresh: bool = False) -> None:
        self.path, self.record_path = path, path.with_suffix(".json")
        self.rows: list[Row] = []
        self.record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "settings": json.loads(json.dumps(settings)),
            "versions": library_versions(),
            "python": platform.python_version(),
            "platform": f"{platform.system()} {platform.machine()}",
            "cpu_seconds": 0.0,
            "wall_seconds": 0.0,
        }
        self._fresh = fresh
        if path.exists() and not fresh:
            self._resume()

    def _resume(self) -> None:
        try:
            stored = json.loads(self.record_path.read_text(encoding="utf-8"))
            for part in ("format_version", "settings", "versions"):
                if stored[part] != self.record[part]:
                    raise ValueError(f"it has {part} {stored[part]}, not {self.record[part]}")
            with self.path.open(encoding="utf-8", newline="") as file:
                self.rows = list(csv.DictReader(file))
            if any(None in row or None in row.values() for row in self.rows):
                raise ValueError("its rows are not all as long as its header")
        except (OSError, KeyError, ValueError) as error:
            raise MixedRunError(
                f"Cannot add to {self.path}: {error}. Choose another folder with --out, "
                "or replace the file with --fresh."
            ) from error
        self.record = stored

    def save(self) -> None:
        """Write the record, then the rows, so that no row is ever without its settings."""
        if self._fresh:
            self.path.unlink(missing_ok=True)
            self._fresh = False
        write_atomically(self.record_path, json.dumps(self.record, indent=2) + "\n")
        text = io.StringIO()
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        write_atomically(self.path, text.getvalue())
