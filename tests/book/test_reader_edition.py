import re
import subprocess

import nbformat
import pytest
from book_index import ROOT, BookIndex
from plain_markdown import PlainMarkdown
from reader_edition import reader_notebooks, write_edition
from repository import Repository

RAW = re.compile(r"\{[\w:-]+\}`|^\s*(```|:::)\{|^\s*:::|^\s*:[\w-]+: |^\(.*\)=$|\$\$ *\(", re.M)


@pytest.fixture(scope="module")
def edition(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    write_edition(folder, Repository())
    return {
        path.name: "\n\n".join(
            cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown"
        )
        for path in folder.iterdir()
    }


def test_no_page_shows_a_raw_directive(edition):
    assert RAW.search((ROOT / "book/what-reproduces.md").read_text(encoding="utf-8"))
    assert {name: found[0] for name, text in edition.items() if (found := RAW.search(text))} == {}


def test_every_link_names_a_heading_as_jupyterlab_spells_it(edition):
    links = [
        (name, link)
        for name, text in edition.items()
        for link in re.findall(r"\]\((?!http)([^)\s]*(?:\.ipynb|\.md|\.html|#)[^)\s]*)\)", text)
    ]
    assert len(links) > 100
    for name, link in links:
        page, _, anchor = link.partition("#")
        headings = re.findall(r"^#+ (.+)", edition[page or name], re.M)
        # JupyterLab takes the heading's text, puts hyphens for its spaces, and encodes nothing.
        anchors = [re.sub("[`*]", "", heading).replace(" ", "-") for heading in headings]
        assert anchor in ["", *anchors], (name, link)
        # It misses whatever the browser encodes on the way, and a typeset formula.
        assert re.fullmatch(r"[\w.,:;?!'=/+-]*", anchor, re.ASCII), (name, link)


def test_a_defined_term_ends_in_one_full_stop(edition):
    assert "- **Row.** " in edition["notation.ipynb"]
    assert [name for name, text in edition.items() if "..**" in text or "?.**" in text] == []


def test_the_api_page_has_signatures_methods_and_no_raw_markup(edition):
    page = edition["api.ipynb"]
    assert "`hinge(t)`" in page
    assert "#### `LPSVC.fit`\n\n**`fit(X, y, sample_weight=None)`**" in page
    assert "### `robustsvm.datasets.TABLE_NAMES`" in page
    assert "\n- `cap` (float, default=" in page
    assert not re.search(r"^-{3,}$|^\.\. |:\w+:`|[^`]``[^`]", page, re.M)


def test_a_solution_is_folded_and_an_unknown_directive_is_refused():
    markdown = PlainMarkdown(BookIndex(), "losses")
    solution = markdown.convert(":::{admonition} Solution\n:class: dropdown\n\nIt is $2$.\n:::")
    assert solution == "<details>\n<summary><b>Solution</b></summary>\n\nIt is $2$.\n\n</details>"
    with pytest.raises(ValueError, match=r"no form for \{tab-set"):
        markdown.convert(":::{tab-set}\nOne\n:::")


def test_a_notebook_that_a_reader_edited_is_not_written_over(tmp_path):
    write_edition(tmp_path, Repository())
    edited = nbformat.read(tmp_path / "losses.ipynb", 4)
    edited.cells[0].source = "My notes"
    nbformat.write(edited, tmp_path / "losses.ipynb")
    write_edition(tmp_path, Repository("https://github.com/OWNER/NAME"))
    assert nbformat.read(tmp_path / "losses.ipynb", 4) == edited
    assert "git+https://github.com/OWNER/NAME" in (tmp_path / "intro.ipynb").read_text("utf-8")


@pytest.fixture
def commit(tmp_path, monkeypatch):
    """Stand a clone of one commit in for the book's own, and return that commit."""
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email="]
    subprocess.run([*git, "init", "--quiet"], check=True)
    subprocess.run([*git, "commit", "--quiet", "--allow-empty", "--message=First"], check=True)
    monkeypatch.setattr("repository.ROOT", tmp_path)
    return subprocess.check_output([*git, "log", "--format=%H"], text=True).strip()


def test_colab_installs_the_commit_that_wrote_the_notebook(monkeypatch, commit):
    monkeypatch.setenv("BOOK_REPOSITORY_URL", "https://github.com/A/B")
    editions = reader_notebooks(BookIndex(), "losses", Repository.from_environment())
    (install,) = [cell for cell in editions["losses.ipynb"].cells if "%pip" in cell.source]
    assert install.source.endswith(f'git+https://github.com/A/B@{commit}"')


def test_publishing_from_outside_a_clone_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("BOOK_REPOSITORY_URL", "https://github.com/A/B")
    monkeypatch.setattr("repository.ROOT", tmp_path)
    with pytest.raises(ValueError, match="build in a git clone"):
        Repository.from_environment()


@pytest.mark.usefixtures("commit")
def test_launch_links_exist_only_for_a_known_repository(monkeypatch, edition):
    def links(url):
        monkeypatch.setenv("BOOK_REPOSITORY_URL", url)
        return Repository.from_environment().launch_links("losses")

    assert links("") == {}
    assert links("https://github.com/A/B.git") == {
        "Binder": "https://mybinder.org/v2/gh/A/B/main?urlpath=lab/tree/notebooks/losses.ipynb",
        "Colab": "https://colab.research.google.com/github/A/B/blob/notebooks/losses.ipynb",
    }
    assert "losses.ipynb" in edition
    assert set(links("https://gitlab.com/A/B")) == {"Binder"}
    with pytest.raises(ValueError, match="BOOK_REPOSITORY_URL"):
        links("OWNER/NAME")
