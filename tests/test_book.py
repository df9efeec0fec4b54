"""What nbval does not check by itself."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
import yaml
from sphinx.errors import ConfigError

ROOT = Path(__file__).parents[1]
CHAPTERS = sorted((ROOT / "book").glob("*.ipynb"))


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_every_cell_is_stored_executed_in_order_and_compared(path):
    # nbval passes, without comparing, a cell that has no execution count or carries a marker.
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        assert "NBVAL_" not in cell.source
        assert set(cell.metadata.get("tags", [])) <= {"hide-input", "hide-cell", "remove-cell"}
        assert not any(out.get("name") == "stderr" for out in cell.outputs)


def test_every_page_is_in_the_table_of_contents():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    listed = {toc["root"]} | {page["file"] for part in toc["parts"] for page in part["chapters"]}
    pages = [*CHAPTERS, *(ROOT / "book").glob("*.md")]
    assert listed == {f"book/{path.stem}" for path in pages}


def theme_options(monkeypatch, url):
    monkeypatch.setenv("BOOK_REPOSITORY_URL", url)
    config = SimpleNamespace(html_theme_options={"repository_url": "somebody else's"})
    runpy.run_path(str(ROOT / "book/_ext/repository_links.py"))["set_links"](None, config)
    return config.html_theme_options


def test_launch_buttons_appear_only_for_a_known_repository(monkeypatch):
    unknown = theme_options(monkeypatch, "")
    assert (unknown["repository_url"], unknown["launch_buttons"]) == ("", {})
    known = theme_options(monkeypatch, "https://github.com/OWNER/NAME.git")
    assert known["repository_url"] == "https://github.com/OWNER/NAME"
    assert "binderhub_url" in known["launch_buttons"]
    with pytest.raises(ConfigError, match="BOOK_REPOSITORY_URL"):
        theme_options(monkeypatch, "OWNER/NAME")
