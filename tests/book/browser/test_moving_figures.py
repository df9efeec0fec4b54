import pytest
from book_index import BookIndex

PAGES = [name for name, page in BookIndex().pages.items() if "explore(" in str(page)]
PATHS = [f"book/{name}.html" for name in PAGES]
PHONE = {"width": 390, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}


def test_the_main_ideas_each_have_a_moving_figure():
    ideas = {"intro", "dc-programming", "hill-detouring", "calibration", "smoothing", "filtering"}
    assert ideas <= set(PAGES)


@pytest.mark.parametrize(
    ("path", "device"),
    [
        *((path, "touch") for path in PATHS),
        ("book/filtering.html", "mouse"),
        (PATHS[0], "keyboard"),
    ],
)
def test_each_slider_changes_its_figure_and_the_figure_enlarges(visit, path, device):
    page = visit(path, **(PHONE if device == "touch" else {}))
    assert page.locator(".explorer").count()
    for figure in page.locator(".explorer").all():
        sliders = figure.get_by_role("slider").all()
        assert sliders
        for slider in sliders:
            start, box, seen = slider.input_value(), slider.bounding_box(), set()
            assert box["width"] > 100
            for key, x in [("Home", 2), ("End", box["width"] - 2)]:
                if device == "keyboard":
                    slider.press(key)
                else:
                    press = slider.tap if device == "touch" else slider.click
                    press(position={"x": x, "y": box["height"] / 2})
                seen.add(figure.locator(".frame img").get_attribute("src"))
            assert len(seen) == 2, slider.get_attribute("aria-label")
            slider.fill(start)

        figure.get_by_role("button", name="Enlarge").click()
        assert page.locator("article dialog .frame img").bounding_box()["width"] >= 700
        last_slider = page.locator("article dialog input").last.bounding_box()
        assert last_slider["y"] + last_slider["height"] <= page.viewport_size["height"]
        assert page.locator("article dialog").get_by_text("sideways").count() == (device == "touch")
        page.get_by_role("button", name="Close", exact=True).click()
        page.locator("article dialog").wait_for(state="detached")


def test_a_still_picture_remains_without_javascript(visit):
    page = visit(PATHS[0], java_script_enabled=False)
    assert page.locator(".explorer .frame img").bounding_box()["height"] > 200
    assert page.locator(".explorer p").inner_text()
    assert not page.locator(".explorer input").count()
