import re
from io import BytesIO

import nbformat
import pytest
from book_index import ROOT, BookIndex
from PIL import Image

INDEX = BookIndex()
TYPESET = "() => window.MathJax?.startup?.promise"
CLIPPED = """selector => [...document.querySelectorAll(selector)]
    .filter(box => box.scrollWidth > box.clientWidth + 2)
    .map(box => box.textContent.slice(0, 80))"""
PAPER_WIDTH = 680  # A4, less its margins
OFF_THE_PAPER = """[...document.querySelectorAll("article table")]
    .filter(table => table.getBoundingClientRect().right > innerWidth
        || table.scrollWidth > table.parentElement.clientWidth + 2
        || table.offsetHeight > table.closest("div.output, article").clientHeight + 2)
    .map(table => table.textContent.slice(0, 80))"""
BROKEN_WORDS = """[...document.querySelectorAll("table.table code span.pre")]
    .flatMap(code => [...code.childNodes].filter(node => node.nodeType === Node.TEXT_NODE))
    .flatMap(node => [...node.data.matchAll(/[a-z]+/gi)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }))
    .map(word => word[0])"""


@pytest.mark.parametrize("name", INDEX.pages)
def test_a_page_fits_screen_and_paper_and_agrees_with_the_readers_edition(visit, name):
    assert (ROOT / f"_build/html/book/{name}.html").stat().st_size < 3e6
    page = visit(f"book/{name}.html", color_scheme="dark")
    page.evaluate(TYPESET)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate(CLIPPED, "html, article pre") == []
    assert not page.locator("mjx-merror").count()
    for picture in page.locator("article img").all():
        assert " " in picture.get_attribute("alt")

    boxes = page.locator("div.proof .caption-number").all_inner_texts()
    assert [" ".join(box.split()) for box in boxes] == INDEX.box_names[name]
    equations = [t.text for t in INDEX.targets.values() if t.page == name and t.text[0] == "("]
    assert [text.rstrip("#") for text in page.locator(".eqno").all_text_contents()] == equations

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate(CLIPPED, "html, article pre") == []

    page.set_viewport_size({"width": PAPER_WIDTH, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate(OFF_THE_PAPER) == []  # in the dark theme
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(OFF_THE_PAPER) == []
    assert page.locator("html").get_attribute("data-theme") == "light"
    assert "the code" not in " ".join(page.locator("summary:visible").all_inner_texts())
    assert page.locator(".explorer :visible").count() == page.locator(".explorer").count()
    assert page.locator(".printed:visible").count() == page.locator(".explorer").count()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("html").get_attribute("data-theme") == "dark"


@pytest.mark.parametrize(
    ("name", "passage"), [("hill-detouring", "**Algorithm "), ("what-reproduces", "**Reproduced")]
)
def test_the_download_button_gives_the_readers_edition(visit, name, passage):
    page = visit(f"book/{name}.html")
    link = page.locator("a.btn-download-source-button").evaluate("link => link.href")
    notebook = nbformat.reads(page.request.get(link).text(), 4)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert passage in text
    assert not re.search(r"glue|prf:", text)


def test_a_labs_page_keeps_its_solutions_behind_a_button(visit):
    page = visit("book/lab-dc.html")
    article = page.locator("article").text_content()
    assert "your code here" in article
    assert "np.clip" not in article
    for button, solved in [("source", False), ("solved", True)]:
        link = page.locator(f"a.btn-download-{button}-button").evaluate("link => link.href")
        assert ("np.clip" in page.request.get(link).text()) == solved


def test_a_plot_enlarges_to_twice_its_size(visit):
    page = visit("book/primer.html")
    links = page.locator(".cell_output a.image-reference").all()
    assert len(links) == page.locator(".cell_output img").count() > 0
    for link in links:
        address = link.evaluate("link => link.href")
        enlarged = Image.open(BytesIO(page.request.get(address).body()))
        assert enlarged.width >= 2 * link.locator("img").bounding_box()["width"]


@pytest.mark.parametrize("name", ["ramp-results", "smooth-results"])
def test_row_labels_stay_in_view_while_a_table_scrolls(visit, name):
    page = visit(f"book/{name}.html")
    page.set_viewport_size({"width": 320, "height": 500})
    boxes = page.locator(".output.text_html:has(table.dataframe)").all()
    box = max(boxes, key=lambda box: box.locator("tr").count())
    box.evaluate("box => box.scrollTo(999, 45)")
    assert box.evaluate("box => Math.min(box.scrollLeft, box.scrollTop)") > 20
    corner = box.bounding_box()
    header = box.locator("thead").bounding_box()
    first_label = box.locator("tbody th > div").first.bounding_box()
    assert first_label["x"] >= corner["x"]
    assert first_label["y"] >= corner["y"] + header["height"] - 2


@pytest.mark.parametrize("name", ["api", "notation", "reproducing"])
def test_code_in_a_table_never_breaks_inside_a_word(visit, name):
    page = visit(f"book/{name}.html", width=390)
    assert page.locator("table.table code").count()
    assert page.evaluate(BROKEN_WORDS) == []


def test_the_knobs_say_that_they_need_a_notebook(visit):
    note = visit("book/losses.html").locator(".tag_knobs + p")
    assert "only in a notebook" in note.inner_text()
    assert not visit("book/intro.html").locator(".tag_knobs, .knobs-note").count()


def test_equal_search_hits_come_in_the_books_order(visit):
    page = visit("search.html?q=seed")
    page.get_by_text("Search finished").wait_for()
    titles = page.locator("ul.search li > a").all_inner_texts()
    numbers = [int(title.split(".")[0]) for title in titles if title[0].isdigit()]
    assert {2, 10} <= set(numbers)
    assert numbers == sorted(numbers)


@pytest.mark.parametrize("word", ["detouring", "masking", "subgradient"])
def test_search_hits_come_with_a_passage_that_holds_the_word(visit, word):
    page = visit(f"search.html?q={word}")
    page.get_by_text("Search finished").wait_for()
    page.wait_for_load_state("networkidle")
    snippets = page.locator("ul.search p.context").all_inner_texts()
    assert len(snippets[0]) > 60
    stem = word[:4].lower()
    assert [text for text in snippets if stem not in text.lower()] == []
    assert not re.search(r"\\|Contents", " ".join(snippets))


@pytest.mark.parametrize(
    ("word", "heading"), [("Armijo", "Newton–Armijo"), ("multiclass", "Multiclass problems")]
)
def test_the_first_hit_is_the_section_that_explains_the_word(visit, word, heading):
    page = visit(f"search.html?q={word}")
    page.get_by_text("Search finished").wait_for()
    page.wait_for_load_state("networkidle")
    assert page.locator("ul.search p.context").first.inner_text().startswith(heading)
