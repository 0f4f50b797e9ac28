"""In Chromium, against a running server."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.corpora.samples import pdf
from tests.http.conftest import key_for
from tests.inference.test_providers import streamed

pytestmark = pytest.mark.live
expect.set_options(timeout=60_000)
MARKUP = '<img src="http://127.0.0.1:9/x" onerror="document.title=1">'


@pytest.fixture
def page():
    """It may log no error but a refused request's."""
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("pageerror", errors.append)
        page.on(
            "console", lambda each: each.type == "error" and "status of" not in each.text and errors.append(each.text)
        )
        yield page
        assert errors == []


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()


def test_upload_ask_citation_and_trace(site, page):
    key = key_for(site.service, "a", user="ada", role="editor")["Authorization"].split()[1]
    with site.serving() as (client, _):
        page.goto(str(client.base_url))
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That key is not in use here.")
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")

        page.get_by_role("link", name="Corpus").click()
        files = {
            "terms.pdf": pdf([(72, 700, "The gym is upstairs.")], [(72, 700, "Refunds are issued within 14 days.")]),
            "bad.pdf": b"junk",
        }
        page.locator("input[type=file]").set_input_files(
            [{"name": name, "mimeType": "application/pdf", "buffer": each} for name, each in files.items()]
        )
        expect(page.get_by_role("status")).to_contain_text("1 added, 0 updated, 0 unchanged, 1 failed")
        expect(page.get_by_role("status")).to_contain_text("bad.pdf is corrupt")
        page.locator("td button.link").click()
        expect(page.get_by_role("dialog")).to_contain_text("Chunk 2 · page 2")
        page.keyboard.press("Escape")

        page.get_by_role("link", name="Ask").click()
        ask(page, "How long do refunds take?")
        page.locator(".claim").focus()
        expect(page.locator("aside mark")).to_have_text("Refunds are issued within 14 days.")
        expect(page.locator("aside")).to_contain_text("terms.pdf · page 2")

        page.get_by_label("Bad answer").click()
        page.get_by_role("button", name="Keep as a test").click()
        page.get_by_label("What it should have answered").fill("Refunds take 14 working days.")
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save the case").click()
        assert json.loads(saved.value.path().read_text())["expected"]["answer"] == "Refunds take 14 working days."

        page.get_by_role("link", name="Trace").click()
        expect(page.locator(".timeline")).to_contain_text("execute_tool knowledge_search")
        page.get_by_role("button", name="Replay").click()
        expect(page.get_by_text("Replayed with no divergence.")).to_be_visible()
        expect(page.get_by_role("link", name="Tools and steps")).to_have_count(0)

        page.set_viewport_size({"width": 360, "height": 640})
        for section, shown in {"Reports": "iframe", "Inspect": "table", "Ask": ".claim", "Corpus": "table"}.items():
            page.get_by_role("link", name=section, exact=True).click()
            expect(page.locator(shown).first).to_be_visible()
            assert page.evaluate(
                "() => [...document.querySelectorAll('html, main')].every((each) => each.scrollWidth <= 360)"
            )
        page.get_by_label("Delete terms.pdf").click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_text("There are no documents here yet.")).to_be_visible()


def test_a_question_typed_before_the_collections_are_listed_waits_for_them(site, page):
    site.index({"refunds.md": "Refunds are issued within 14 days."}, collection="policies")
    held = []
    page.route("**/v1/collections", lambda route: held.append(route))
    with site.serving() as (client, _):
        page.goto(str(client.base_url))
        page.get_by_label("Question").fill("How long do refunds take?")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Searching…")).to_be_visible()
        held[0].continue_()
        expect(page.locator(".claim")).to_contain_text("14 days")
        expect(page.get_by_role("button", name="Stop")).to_be_hidden()


def test_text_stays_text_and_nothing_is_loaded_from_elsewhere(site, page):
    site.index(
        {
            "a.jsonl": [
                {
                    "id": "a",
                    "title": MARKUP,
                    "text": f"😀 The logo is ![logo](http://127.0.0.1:9/y) and {MARKUP} in blue.",
                }
            ]
        }
    )
    asked = []
    page.on("request", lambda each: asked.append(each.url))
    with site.serving() as (client, _):
        page.goto(str(client.base_url))
        ask(page, "What is the logo?")
        expect(page.locator("aside mark")).to_have_text(
            f"😀 The logo is ![logo](http://127.0.0.1:9/y) and {MARKUP} in blue."
        )
        ask(page, MARKUP)
        for section in ("Corpus", "Inspect"):
            page.get_by_role("link", name=section).click()
            expect(page.locator("table")).to_contain_text(MARKUP)
        page.get_by_role("link", name="Search modes").click()
        page.get_by_label("Query").fill("logo")
        page.keyboard.press("Enter")
        expect(page.locator(".hit")).to_have_count(5)
        page.goto(f"{client.base_url}/docs")
        page.get_by_text("/v1/audit").click()
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_role("status")).to_contain_text("exactValueMismatch")
        assert [each for each in asked if not each.startswith(str(client.base_url))] == []


def test_sign_in_with_pkce_then_drafts_approvals_and_a_failing_step(shop, page, provider, loopback):
    drafts = ["Refunds take 30 days [1].", "Refunds take 14 days [1].", '<tool_call>{"name": "pay"}', "NO_ANSWER"]
    replies = iter([*map(streamed, drafts), (401, {})])
    loopback.pages = {
        "/pay": {},
        "/v1/chat/completions": lambda _: (*next(replies), {"Content-Type": "text/event-stream"}),
    }
    settings = {
        "access": {"oidc": provider.settings},
        "llm": {"base_url": f"{loopback.url}/v1", "model": "m"},
        "audit": {"mode": "local"},
        "retrieval": {"rewrite": False},
        "actions": {"pay": {"description": "Pay the refund", "url": f"{loopback.url}/pay"}},
        "skills": {"plain": {"description": "x", "rules": ["long"], "strategy": "direct"}},
    }
    with shop.serving(**{f"GROUNDWELL_{name.upper()}": json.dumps(each) for name, each in settings.items()}) as (
        client,
        _,
    ):
        page.goto(str(client.base_url))
        page.get_by_role("button", name="Sign in with your company account").click()
        expect(page.locator("#who")).to_contain_text("ada · editor")
        assert "code=" not in page.url

        ask(page, "How long do refunds take?")
        page.get_by_text("Rejected drafts").click()
        expect(page.locator(".draft")).to_contain_text("exactValueMismatch The evidence says 14 days, not 30 days.")
        ask(page, "Pay my refund")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_text("pay has been run.")).to_be_visible()
        ask(page, "Where is the gym?")
        page.get_by_role("link", name="Inspect").click()
        page.get_by_role("link", name="Where is the gym?").click()
        expect(page.locator(".span.failing summary")).to_contain_text("chat mfailed here")
