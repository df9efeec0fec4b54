"""A Sphinx extension: what a chapter needs on paper, where LaTeX sets it."""

from functools import cache
from pathlib import Path
from textwrap import wrap

import nbformat
from bs4 import BeautifulSoup
from docutils import nodes
from sphinx.util.texescape import escape

from book_index import BookIndex

FOLDED = {"hide-input": "remove-input", "hide-cell": "remove-cell"}
LONG_TABLE = 32  # rows. A longer table goes on over the page, under its header
WIDE_TABLE = 9  # columns. A wider table shrinks to fit one page instead
HEADING_WIDTH = 11  # characters
NARROWEST_COLUMN = 28  # characters, which leaves room for a link to become a chapter's title
WIDEST_COLUMN = 70


def for_paper(app, docname, source):
    """Leave out the folded code, and give each table a form that LaTeX can set."""
    if app.builder.format != "latex" or Path(app.env.doc2path(docname)).suffix != ".ipynb":
        return
    notebook = nbformat.reads(source[0], as_version=4)
    for cell in notebook.cells:
        cell.metadata.tags = [FOLDED.get(tag, tag) for tag in cell.metadata.get("tags", [])]
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            table = BeautifulSoup(data.get("text/html", ""), "html.parser").table
            if table:
                data["text/markdown"] = f"```{{raw}} latex\n{latex_table(table)}\n```"
                cell.metadata.setdefault("mystnb", {})["markdown_format"] = "myst"
    source[0] = nbformat.writes(notebook)


def latex_table(table):
    """Turn a DataFrame's HTML into a table that fits the width of the page."""
    first_row = table.tbody.tr
    columns = "l" * len(first_row("th")) + "r" * len(first_row("td"))
    header = [_line(row, len(columns), _heading) for row in table.thead("tr")]
    body = [_line(row, len(columns), _entry) for row in table.tbody("tr")]
    header = "\n".join([r"\toprule", *header, r"\midrule"])
    body = "\n".join([*body, r"\bottomrule"])
    if len(table.tbody("tr")) > LONG_TABLE and len(columns) <= WIDE_TABLE:
        lines = [rf"{{\small\begin{{longtable}}{{{columns}}}", header, r"\endhead", body]
        return "\n".join([*lines, r"\end{longtable}}"])
    lines = [rf"\begin{{tabular}}{{{columns}}}", header, body, r"\end{tabular}"]
    return "\n".join([r"\begin{fittedtable}", *lines, r"\end{fittedtable}"])


def _line(row, n_columns, write):
    cells = row(["th", "td"])
    # A row lacks the outer labels that span down from the rows above it.
    missing = n_columns - sum(int(cell.get("colspan", 1)) for cell in cells)
    return " & ".join([""] * missing + [write(cell) for cell in cells]) + r" \tabularnewline"


def _entry(cell):
    return escape(cell.text, "xelatex")


def _heading(cell):
    span = int(cell.get("colspan", 1))
    lines = wrap(cell.text, span * HEADING_WIDTH, break_long_words=False)
    stack = r"\\".join(rf"\textbf{{{escape(line, 'xelatex')}}}" for line in lines)
    text = rf"\begin{{tabular}}[b]{{@{{}}c@{{}}}}{stack}\end{{tabular}}" if lines else ""
    return rf"\multicolumn{{{span}}}{{c}}{{{text}}}" if span > 1 else text


def number_as_on_the_web(app, doctree):
    """LaTeX would number the labs and the reference too, and so shift the later chapters."""
    if app.builder.format == "latex":
        depth = 0 if Path(app.env.docname).name in _numbered_pages() else -1
        command = rf"\clearpage\setcounter{{secnumdepth}}{{{depth}}}"
        if app.env.docname == app.config.root_doc:
            command += r"\chapter{Introduction}"
        doctree.insert(0, nodes.raw(text=command, format="latex"))


def mend_proofs(app, doctree):
    if app.builder.format != "latex":
        return
    # sphinx-proof numbers a theorem by its chapter's title, and misses one with a curly quote.
    chapter = doctree.next_node(nodes.section)
    chapter["names"].append(chapter[0].astext().lower())
    # A proof has no title, so in a box it would stand under an empty bar.
    for box in list(doctree.findall(nodes.admonition)):
        if box["ids"] == ["proof"]:
            start = nodes.raw(text=r"\begin{proofbody}", format="latex")
            end = nodes.raw(text=r"\end{proofbody}", format="latex")
            box.parent.replace_self([start, *box.children, end])


def wrap_long_tables(app, doctree):
    """Sphinx wraps no cell in a table of over 30 rows, unless it is given the columns' widths."""
    if app.builder.format != "latex":
        return
    for table in doctree.findall(nodes.table):
        rows = list(table.findall(nodes.row))
        if len(rows) > 30:
            table["classes"] = ["colwidths-given"]
            for number, column in enumerate(table.findall(nodes.colspec)):
                longest = max(len(row[number].astext()) for row in rows)
                column["colwidth"] = min(max(longest, NARROWEST_COLUMN), WIDEST_COLUMN)


@cache
def _numbered_pages():
    return BookIndex().numbers


def use_sphinxs_class(app, config):
    config.latex_theme = "manual"  # Jupyter Book's class needs a further gigabyte of fonts


def setup(app):
    app.connect("config-inited", use_sphinxs_class, priority=900)
    app.connect("source-read", for_paper)
    app.connect("doctree-read", number_as_on_the_web)
    app.connect("doctree-read", mend_proofs)
    app.connect("doctree-read", wrap_long_tables)
    return {"parallel_read_safe": True}
