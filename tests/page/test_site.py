"""The report's pages as a browser shows and prints them."""

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from clinembed.page.chapter import Chapter
from clinembed.page.prose import Prose
from clinembed.page.site import write_site
from clinembed.page.tables import to_html
from clinembed.params.loading import load_params

A4 = 680  # pixels between the margins


@pytest.fixture
def site(tmp_path):
    row = {"Label": "pulmonary thromboembolism", "Model": "Evidence model with word2vec (reports)"}
    scores = ["Sensitivity", "Specificity", "PPV", "NPV", "F1"]
    row |= {"Positives": 1234} | dict.fromkeys(scores, "0.954 (0.812 to 0.991)")
    table = to_html(pd.DataFrame([row | {"Prevalence": "15.5% (12.1% to 19.4%)"}] * 2))
    figure = f'<figure><div class="scroll">{table}</div></figure>'
    conclusions = Chapter("05_conclusions", "Conclusions", "finished", headline="<p>Headline</p>")
    conclusions.first_page["Results"] = [figure]
    conclusions.blocks = ['<p style="height: 300vh"></p>', Prose().render("## Cost & `time`")]
    link = Prose().render("[See](05_conclusions.ipynb#Cost-&-time)")
    mine = Chapter("06_mine", "Mine", "finished", blocks=[link], findings=["My finding"])
    write_site(tmp_path, load_params("findings"), [conclusions, mine])
    return tmp_path


def test_a_later_chapter_leaves_the_headline_on_the_first_page(site):
    index = (site / "index.html").read_text()
    assert 0 < index.index("<p>Headline</p>") < index.index("My finding")


def test_a_link_into_an_absent_chapter_is_plain_text():
    assert Prose(["03_a"]).render("See [it](03_a.ipynb#Part).") == "<p>See it.</p>\n"


def test_the_results_can_be_read_on_a_phone_and_on_paper_and_links_arrive(site, chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto((site / "06_mine.html").as_uri())
        page.get_by_role("link", name="See").click()
        page.wait_for_url("**/05_conclusions.html#*")
        assert page.locator("h2:has(:target)").inner_text() == "Cost & time"

        page.goto((site / "index.html").as_uri())
        cells = page.locator("figure tbody tr:first-child td")
        page.locator("figure .scroll").evaluate("table => table.scrollLeft = 9999")
        label, last = cells.first.bounding_box(), cells.last.bounding_box()
        assert 0 <= label["x"] < label["x"] + label["width"] <= last["x"]
        assert last["x"] + last["width"] <= 390

        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4, "height": 1000})
        page.locator("figure .scroll").evaluate("table => table.scrollLeft = 0")
        last = cells.last.bounding_box()
        assert last["x"] + last["width"] <= A4
