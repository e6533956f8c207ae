"""The page in Chromium, and the server's access checks."""

import threading
from contextlib import contextmanager

import httpx
import pytest
from grading.classes import build_gas_answers, build_rows, get_true_label, start_project
from playwright.sync_api import expect, sync_playwright
from support import require_program

from smallclass.errors import SmallclassError
from smallclass.grading.loop.predictor import ModelPredictor
from smallclass.grading.web.server import GradingServer
from smallclass.tables import read_table

MARKUP = '<img src=x onerror="window.ran = 1"><b>bold</b> &amp;'
HEBREW = "פחמן דו-חמצני (CO2)."
expect.set_options(timeout=60_000)


@contextmanager
def run_server(project, predictor=None):
    server = GradingServer(project, predictor or ModelPredictor())
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", errors.append)
        page.on(
            "console", lambda message: "Content Security" in message.text and errors.append(message)
        )
        yield page
    assert errors == []


def start_marking(page, url):
    page.goto(url)
    page.get_by_role("button", name="Start marking").click()
    expect(page.locator(".row.current")).to_be_visible()


def find_card(page, text):
    return page.locator(".card", has=page.get_by_text(text, exact=True))


def get_labels(project):
    return {card.text: mark.label for card, mark in project.load_state().marks.items()}


def test_a_teacher_goes_from_a_sheet_to_the_gradebook_by_keyboard(page, tmp_path):
    answers = [row["text"] for row in build_gas_answers(240)]
    rows = [
        {
            "Name": f"Zed{i} Quill",
            "Email": f"z{i}@school.example",
            "Which gas?": text,
            "Hobby": "chess",
        }
        for i, text in enumerate(answers)
    ]
    project, urls = start_project(tmp_path, rows), []
    page.on("request", lambda request: urls.append(request.url))
    with run_server(project) as url:
        page.goto(url)
        page.locator(".question", has_text="Hobby").get_by_role("checkbox").uncheck()
        page.get_by_label("An answer that earns full marks").first.fill("carbon dioxide")
        page.keyboard.press("Enter")
        finished, open_row = (
            page.get_by_text("Every answer has a mark"),
            page.locator(".row.current:not(.marked)"),
        )
        while True:
            expect(finished.or_(open_row)).to_be_visible()
            if finished.count():
                break
            assert "Quill" not in page.content()
            texts = open_row.evaluate(
                "row => [...(row.matches('.header') ? row.parentNode : row)"
                ".querySelectorAll('.card:not(.marked) .text')].map(text => text.textContent)"
            )
            labels = set(map(get_true_label, texts))
            page.keyboard.press(labels.pop() if len(labels) == 1 else "ArrowDown")
        expect(page.get_by_text("240 of 240 answers done")).to_be_visible()

        page.get_by_role("button", name="Review marks").click()
        page.get_by_role("button", name="Automatic").click()
        expect(page.get_by_role("button", name="Automatic")).to_have_attribute(
            "aria-pressed", "true"
        )
        page.get_by_role("group", name="Mark").get_by_role("button", name="1 (").click()
        expect(page.get_by_role("button", name="Any mark")).to_have_attribute(
            "aria-pressed", "false"
        )
        overruled = page.locator(".row.current .text").inner_text()
        page.keyboard.press("0")

        page.get_by_role("button", name="Results", exact=True).click()
        expect(page.get_by_text("at least 88% of the automatic marks")).to_be_visible()
        expect(page.get_by_text("Zed0 Quill")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="For Moodle").click()
        download.value.save_as(tmp_path / "moodle.csv")
        page.get_by_role("button", name="Save a model").click()
        expect(page.get_by_text("The model is in")).to_be_visible()
    expected = ["0" if text == overruled else get_true_label(text) for text in answers]
    assert read_table(tmp_path / "moodle.csv").get_column("Total") == expected
    assert all(request_url.startswith(url.split("#")[0]) for request_url in urls)


def test_groups_comments_half_marks_and_undo(page, tmp_path):
    similar = ["it is carbon dioxide", "it is carbon dioxide gas", "it is not carbon dioxide"]
    project = start_project(tmp_path, build_rows(*similar, MARKUP, HEBREW), scale="0:5:0.5")
    with run_server(project) as url:
        start_marking(page, url)
        assert find_card(page, MARKUP).locator(".text").inner_text() == MARKUP
        assert page.evaluate("window.ran") is None
        expect(find_card(page, HEBREW).locator(".text")).to_have_css("direction", "rtl")

        find_card(page, similar[2]).locator(".text").click()
        page.keyboard.press("Space")
        page.get_by_text("Mark the other 2").click()
        page.keyboard.press("/")
        page.keyboard.type("Say where from. 1")
        page.keyboard.press("Enter")
        expect(page.locator(".note", has_text="Say where from. 1")).to_have_count(2)
        expect(page.locator("datalist option")).to_have_attribute("value", "Say where from. 1")
        page.keyboard.type("1.5")
        expect(page.get_by_text("2 of 5 answers done")).to_be_visible()
        expect(page.locator(".card.marked")).to_have_count(2)
        assert get_labels(project) == dict.fromkeys(similar[:2], "1.5")

        page.reload()
        expect(page.locator(".card")).to_have_count(3)
        page.keyboard.press("Control+z")
        expect(page.get_by_text("0 of 5 answers done")).to_be_visible()
        expect(page.locator(".card")).to_have_count(5)
    page.keyboard.press("5")
    expect(page.get_by_role("alert")).to_contain_text("smallclass is not running")
    expect(page.locator(".card.marked")).to_have_count(0)


def test_marking_goes_on_by_hand_when_the_model_fails(page, tmp_path):
    class FailingPredictor:
        def predict(self, state, questions):
            raise SmallclassError("The encoder cannot be downloaded.")

    with run_server(start_project(tmp_path, build_gas_answers()), FailingPredictor()) as url:
        start_marking(page, url)
        expect(page.get_by_text("cannot be downloaded. You can go on marking")).to_be_visible()


def test_only_the_page_itself_can_use_the_api(tmp_path):
    project = start_project(tmp_path, build_rows("secret"), scale="0,1")
    (card_id,) = project.load_index().cards
    with run_server(project) as url:
        base_url, token = url.split("#token=")
        authorized = {"Authorization": f"Bearer {token}"}

        def post_decision(headers, **changes):
            body = {"cards": [card_id], "label": "1"} | changes
            return httpx.post(f"{base_url}api/decide", json=body, headers=headers).status_code

        assert post_decision({}) == post_decision({"Authorization": "Bearer wrong"}) == 401
        assert post_decision(authorized | {"Origin": "https://other.example"}) == 403
        assert post_decision(authorized | {"Host": "other.example"}) == 403
        assert (
            post_decision(authorized, label="7") == post_decision(authorized, cards=["k0"]) == 400
        )
        assert get_labels(project) == {}
        assert post_decision(authorized) == 200
        response = httpx.get(base_url)
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
        assert token not in response.text
        with pytest.raises(SmallclassError, match="Choose another with --port"):
            GradingServer(project, ModelPredictor(), httpx.URL(base_url).port)
