"""The web page and /docs, in Chromium."""

import json
import os
import shutil
import subprocess
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
KEY, PREFIX = "open-sesame", "/tools/lexsem"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-gpu", "--no-proxy-server"])


@pytest.fixture
def visit(browser, service):
    """Opens a path. The test fails on a script's error, a broken content policy, or a request to anywhere else."""
    faults = []

    def visit(path="/", *, prefix="", settings=None, **device):
        origin, page = service(**settings or {}), browser.new_page(**device)

        def proxy(route):
            if route.request.url.startswith(f"{origin}{prefix}/"):
                route.continue_(url=route.request.url.replace(origin + prefix, origin, 1))
            else:
                faults.append(route.request.url)
                route.abort()

        page.route("**/*", proxy)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.goto(origin + prefix + path)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not faults


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def settled(page):
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    return page


def run_curl(page, prefix=""):
    line = settled(page).locator("#curl code").first.inner_text().replace(prefix, "", 1)
    env = {"PATH": os.environ["PATH"], "LEXSEM_API_KEY": KEY}
    return json.loads(subprocess.run(line, shell=True, env=env, capture_output=True, check=True).stdout)


def test_a_word_has_bars_by_type_and_a_sense_picker(visit):
    page = visit()
    expect(card(page, "part")).to_contain_text("has wings")
    page.get_by_label("Its sense").select_option("bat.n.05")
    expect(page.locator("#answer")).to_contain_text("a club used for hitting a ball")
    expect(page.locator("#answer")).not_to_contain_text("has wings")
    page.reload()
    expect(settled(page).get_by_label("Its sense")).to_have_value("bat.n.05")
    page.get_by_label("A word or phrase").fill("crane")
    page.get_by_label("A sentence").fill("The crane lifted steel beams onto the roof.")
    expect(page.locator("#answer")).to_contain_text("lifts and moves heavy objects")


def test_a_pair_by_keyboard_alone(visit):
    page = settled(visit())
    for key in ["Tab"] * 3 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_label("First word")).to_be_visible()
    for word in ("poodle", "dog"):
        page.keyboard.press("Tab")
        page.keyboard.type(word)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("poodle is a kind of dog")
    expect(card(page, "Both").get_by_role("listitem").first).to_be_visible()


def test_the_slider_changes_the_paraphrases(visit, client):
    page = visit("/#compound")
    for key, w_l in (("Home", 0), ("End", 1)):
        page.get_by_role("slider").press(key)
        best = client.get("/paraphrase", params={"compound": "bread knife", "w_l": w_l}).json()["paraphrases"][0]
        expect(page.locator("#curl")).to_contain_text(f"w_l={w_l}&")
        expect(card(page, "Paraphrases").locator("li span").first).to_have_text(best["text"])


def test_text_stays_text_on_the_page_and_in_its_curl_line(visit):
    text = '<script>x()</script><b>it\'s</b> "$(echo x)" `echo y` [1-2] {a,b} & #1 100% café desk'
    page = settled(visit(f"/#word?word={quote(text)}"))
    assert run_curl(page)["terms"][0]["text"] == text
    expect(page.locator("#answer")).to_contain_text("<script>x()</script><b>it's</b>")
    page.goto(page.url.split("#")[0] + f"#compound?compound={quote('<b>desk</b>')}")
    expect(page.get_by_role("alert")).to_contain_text("<b>desk</b>")
    expect(page.locator("main script, main b")).to_have_count(0)


def test_a_late_reply_is_dropped(visit):
    page, held = settled(visit("/#compound")), []
    # Aborting usually stops the reply. This one arrives all the same.
    page.evaluate("() => { const real = fetch; fetch = (url, { headers }) => real(url, { headers }) }")
    page.route("**/paraphrase?compound=carrot*", lambda route: held.append(route))
    with page.expect_request("**/paraphrase?compound=carrot*"):
        page.get_by_label("A noun compound").fill("carrot cake")
    page.get_by_label("A noun compound").fill("office desk")
    expect(page.locator("h2")).to_contain_text("office")
    with page.expect_request_finished():
        held[0].continue_()
    page.wait_for_timeout(200)
    expect(page.locator("h2")).to_contain_text("office")


def test_errors_are_shown_and_go_away(visit):
    page = visit("/#compound?compound=desk")
    field, alert = page.get_by_label("A noun compound"), page.get_by_role("alert")
    expect(alert).to_contain_text("A compound is a modifier and then a head")
    field.fill("犬 猫")
    expect(page.locator("#answer")).to_contain_text("nothing can be said")
    page.route("**/paraphrase?*", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), times=1)
    field.fill("office desk")
    expect(alert).to_contain_text("502")
    page.route("**/paraphrase?*", lambda route: route.abort(), times=1)
    field.press("Enter")
    expect(alert).to_contain_text("cannot be reached")
    field.press("Enter")
    expect(page.locator("h2")).to_contain_text("office")
    expect(alert).to_be_hidden()


def test_behind_a_key_and_a_path_prefix(visit):
    page = visit(prefix=PREFIX, settings={"api_key": KEY})
    for key, message in (("wrong", "needs a key"), (KEY, "refused this key")):
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type(f"{key}\n")
    expect(card(page, "part")).to_contain_text("has wings")
    assert run_curl(page, PREFIX)["terms"][0]["lemma"] == "bat"
    assert KEY not in page.content() + page.url


def test_a_phone_in_the_dark_never_scrolls_sideways(visit):
    page = visit(viewport={"width": 320, "height": 640}, is_mobile=True, color_scheme="dark")
    for view in (f"word?word={'long' * 40}", "pair", "compound"):
        page.evaluate("view => location.hash = view", view)
        expect(page.locator("#curl")).to_contain_text({"w": "longlong", "p": "entailment", "c": "paraphrase"}[view[0]])
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 24, 23)")


def test_docs_work_offline_behind_a_key_and_a_path_prefix(visit):
    page = visit("/docs", prefix=PREFIX, settings={"api_key": KEY})
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(KEY)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.locator("#operations-attributes-get_attributes .opblock-summary-control").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("poodle.n.01")
