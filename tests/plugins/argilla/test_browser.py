"""The whole loop, with a reviewer who only clicks."""

import pytest
from playwright.sync_api import expect, sync_playwright
from support import read_example_rows, require_program, run_cli

import smallclass
from benchmarks.argilla_server import PASSWORD
from smallclass.tables import Table, read_table, write_table

NOVEL_ANSWER = "Phase change, solar powered: off it goes as gas"
MARKUP = (
    '<script>window.ran = 1</script><img src=x onerror="window.ran = 1">\n'
    "a<b but c>d,  2*3*4 &amp; **bold** `code`"
)
expect.set_options(timeout=60_000)


@pytest.fixture
def page(argilla):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720}, locale="en-US")
        page.set_default_timeout(60_000)
        # The page asks for web fonts.
        page.route(lambda url: not url.startswith(f"{argilla.url}/"), lambda route: route.abort())
        page.goto(f"{argilla.url}/sign-in")
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"{argilla.url}/")
        yield page
        browser.close()


def press_button(page, button):
    with page.expect_response(lambda reply: reply.url.endswith("/responses") and reply.ok):
        page.get_by_role("button", name=button).last.click()


def relabel_record(page):
    expect(page.get_by_text(NOVEL_ANSWER)).to_be_visible()
    page.locator("label[for='label_2']").click()
    press_button(page, "Submit")


def discard_record(page):
    assert page.get_by_text("a<b but c>d").inner_text() == MARKUP
    assert page.evaluate("window.ran") is None
    press_button(page, "Discard")


def test_a_reviewer_improves_the_model_by_clicking(reviewers, page, tmp_path):
    labelled, new, reviewed = (tmp_path / f"{name}.csv" for name in ("marked", "new", "reviewed"))
    wording = {"question_text": "A puddle disappears on a sunny day. What happens to the water?"}
    write_table(
        Table.from_records(row | wording for row in read_example_rows("puddle", 20)), labelled
    )
    write_table(Table.from_records({"text": text} for text in (NOVEL_ANSWER, MARKUP)), new)
    before = smallclass.train(labelled, tmp_path / "model")
    assert before.classify(NOVEL_ANSWER)[0].label != "2"
    pushed = run_cli("review", "push", tmp_path / "model", new, "--dataset", reviewers.name).stdout

    page.goto(pushed.split()[-1])
    expect(page.get_by_text(wording["question_text"])).to_be_visible()
    expect(page.get_by_text("The model suggests label:")).to_be_visible()
    # Argilla shows each reviewer the records in an order of their own.
    steps = (
        [relabel_record, discard_record]
        if page.get_by_text(NOVEL_ANSWER).count()
        else [discard_record, relabel_record]
    )
    for step in steps:
        step(page)

    pulled = run_cli("review", "pull", "--dataset", reviewers.name, "--out", reviewed).stdout
    assert "1 were discarded." in pulled
    (row,) = read_table(reviewed).to_records()
    assert (row["text"], row["label"], row["picked"]) == (NOVEL_ANSWER, "2", "doubtful")
    assert (
        "before the reviewed rows"
        in run_cli("train", labelled, reviewed, "--out", tmp_path / "model").stdout
    )
    assert smallclass.load(tmp_path / "model").classify(NOVEL_ANSWER)[0].label == "2"
