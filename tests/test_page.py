"""The web page and /docs, in Chromium."""

import csv
import json
import os
import re
import shutil
import subprocess
from urllib.parse import parse_qsl, quote, quote_plus

import pytest
from playwright.sync_api import expect, sync_playwright

from lexsem.cli.output import escape_formula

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

        # Routing is slow, so without a prefix only the requests to elsewhere are routed.
        page.route("**/*" if prefix else re.compile(f"^(?!{re.escape(origin)}/)"), proxy)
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


def on_screen(page):
    """The open view and its filled fields, after checking that the address and the curl lines say the same."""
    form = settled(page).locator("form:visible")
    fields = {name: value for name, value in form.evaluate("form => [...new FormData(form)]") if value}
    view, _, query = page.evaluate("location.hash").partition("?")
    assert (view, dict(parse_qsl(query))) == (f"#{form.get_attribute('id')}", fields)
    expect(page.locator("#curl")).to_contain_text(quote_plus(next(iter(fields.values()))))
    return " ".join([view, *(value for name, value in fields.items() if name != "relation")])


def follow(page, name):
    before = page.url
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_url(lambda url: url != before)


def test_the_address_is_the_question_on_screen(visit):
    page = settled(visit())
    page.clock.set_fixed_time(0)  # so that no pause in typing is long enough to end a question
    seen = [on_screen(page)]
    for word in ("scalpel", "hammer"):
        page.get_by_label("A word or phrase").fill(word)
        seen.append(on_screen(page))
    page.keyboard.type("head")  # more of the same question, so Back skips "hammer"
    seen[-1] = on_screen(page)
    for link in ("air fryer", "Pair", "wheel, car", "Word"):
        follow(page, link)
        seen.append(on_screen(page))
    words = [f"#word {word}" for word in ("lemon", "scalpel", "hammerhead", "air fryer")]
    assert seen == [*words, "#pair penguin bird", "#pair wheel car", "#word air fryer"]
    page.reload()
    assert on_screen(page) == seen.pop()
    while seen:
        page.go_back()
        assert on_screen(page) == seen.pop()


def test_a_pair_is_swapped_with_its_senses(visit):
    page = settled(visit("/#pair?word1=poodle&word2=dog&sense2=dog.n.01"))
    page.get_by_role("button", name="Swap").click()
    expect(page.locator("h2")).to_contain_text("dog includes poodle")
    expect(page.get_by_label("Sense of the first")).to_have_value("dog.n.01")
    page.get_by_label("First word").fill("poodle")
    page.get_by_label("Second word").fill("dog")
    assert on_screen(page) == "#pair poodle dog"


def test_a_pair_is_compared_in_the_senses_shown(visit, client):
    page = settled(visit("/#pair?word1=date&word2=fruit"))
    first, second = page.locator(".note code").all_inner_texts()
    semantic = client.get("/similarity", params={"word1": first, "word2": second}).json()["semantic"]
    assert float(card(page, "Similarity").locator(".score").first.inner_text()) == pytest.approx(semantic, abs=0.006)
    page.get_by_label("First word").fill("apple")
    expect(card(page, "Only apple")).to_be_visible()
    expect(card(page, "Only apple")).not_to_contain_text("is a fruit")


def test_an_empty_box_a_guess_and_a_limit_are_explained(visit):
    page = visit("/#compound?compound=florp+zindle")
    expect(page.locator("#answer")).to_contain_text("this is a guess")
    page.get_by_label("A noun compound").fill(" ")
    expect(page.locator("#answer")).to_contain_text("Type two nouns")
    page.get_by_label("A noun compound").fill("long " * 50)
    expect(page.get_by_role("alert")).to_contain_text("the limit is 200.")
    expect(page.get_by_role("button", name="Try again")).to_be_hidden()


def test_the_list_follows_a_slider_that_outruns_the_server(visit):
    page, held = settled(visit("/#compound")), []
    page.route("**/paraphrase?*w_l=0.55*", lambda route: held.append(route))
    page.route("**/paraphrase?*w_l=0.65*", lambda route: held.append(route))
    for _ in range(3):
        page.get_by_role("slider").press("ArrowRight")
    for w_l in (0.55, 0.65):
        while not held:
            page.wait_for_timeout(10)
        held.pop().continue_()
        expect(page.locator("#curl")).to_contain_text(f"w_l={w_l}&")
    assert on_screen(page) == "#compound bread knife 0.65"


def test_a_hung_server_is_reported_and_can_be_tried_again(visit):
    page = settled(visit("/#compound"))
    page.clock.install()
    page.evaluate("() => { const real = fetch; fetch = () => { fetch = real; return new Promise(() => {}) } }")
    follow(page, "Pair")
    expect(page.locator("#answer")).to_be_empty()
    page.clock.fast_forward(6000)
    expect(page.get_by_role("alert")).to_contain_text("slow to answer")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("h2")).to_contain_text("penguin")
    page.route("**/entailment?*", lambda route: route.abort(), times=1)
    page.get_by_label("Sense of the second").select_option("bird.n.01")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_label("Sense of the second").press("Enter")
    expect(page.locator("h2")).to_contain_text("penguin")


def test_a_word_has_bars_by_type_and_a_sense_picker(visit):
    page = visit("/#word?word=bat&sense=bat.n.01")
    expect(card(page, "part")).to_contain_text("has wings")
    page.get_by_label("Its sense").select_option("bat.n.05")
    expect(page.locator("#answer")).to_contain_text("a club used for hitting a ball")
    expect(page.locator("#answer")).not_to_contain_text("has wings")
    page.reload()
    expect(settled(page).get_by_label("Its sense")).to_have_value("bat.n.05")
    page.get_by_label("A word or phrase").fill("crane")
    page.get_by_label("A sentence").fill("The crane lifted steel beams onto the roof.")
    expect(page.locator("#answer")).to_contain_text("lifts and moves heavy objects")


def test_a_search_leads_to_a_word_its_properties_and_its_related_words(visit):
    page = visit("/#search?query=is+a+bird,+does+not+fly")
    follow(page, "penguin")
    page.get_by_label("Ask it any properties").fill("made of glass, can swim,")
    asked = card(page, "How likely each property is").get_by_role("listitem")
    expect(asked).to_have_text([re.compile(r"can swim(0\.[5-9]|1)"), re.compile(r"made of glass0\.[0-4]")])
    page.get_by_label("Related words").select_option("Its kinds")
    link = card(page, "Its kinds").get_by_role("link").first
    kind = link.inner_text()
    follow(page, kind)
    assert on_screen(page) == f"#word {kind}"
    expect(page.get_by_label("Related words")).to_have_value("hyponym")


def test_pasted_lines_are_sorted_marked_and_downloaded(visit):
    awkward = ["=1+1", "@home", "-2+3", "-2.5", "\uff0bcmd", '<b>12" café</b>, tan', "long " * 250 + "line"]
    texts, labels = ["leather sandals", *awkward, *["ripe mango"] * 600], ["Footwear", "=Fruit's"]
    page = visit("/#sort?texts=")
    expect(page.locator("#answer")).to_contain_text("Paste the lines")
    page.get_by_label("Your labels").fill("\n".join(labels))
    page.get_by_label("Lines to sort").evaluate("(box, text) => box.value = text", "\n\n".join(texts))
    page.get_by_label("Lines to sort").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("608 lines")
    with page.expect_download() as download:
        page.locator("#answer button").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == [escape_formula(text) for text in texts]
    assert (rows[0]["label"], rows[-1]["label"]) == ("Footwear", "'=Fruit's")
    assert rows[7]["note"].endswith("the limit is 1000.")
    unsure = [result["labels"][0]["score"] < 0.8 for result in run_curl(page)["results"][:7]]
    assert [row["note"] == "unsure" for row in rows[:7]] == unsure
    assert set(unsure) == {True, False}
    expect(page.locator("tr.doubt")).to_have_count(sum(bool(row["note"]) for row in rows[:500]))
    expect(page.locator("td", has_text="<b>12")).to_have_count(1)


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
    expect(card(page, "colour")).to_contain_text("is yellow")
    assert run_curl(page, PREFIX)["terms"][0]["lemma"] == "lemon"
    assert KEY not in page.content() + page.url


def test_a_phone_in_the_dark_never_scrolls_sideways(visit):
    page = visit(viewport={"width": 320, "height": 640}, is_mobile=True, color_scheme="dark")
    views = {f"word?word={'long' * 40}": "longlong", "pair": "entailment", "sort": "classify", "compound": "paraphrase"}
    for view, asked in views.items():
        page.evaluate("view => location.hash = view", view)
        expect(page.locator("#curl")).to_contain_text(asked)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.get_by_role("link", name="carrot cake").bounding_box()["height"] >= 44
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    lines = "tab => { const text = new Range(); text.selectNodeContents(tab); return text.getClientRects().length }"
    for tab in page.locator("nav a").all():
        assert tab.evaluate(lines) == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 24, 23)")


def test_docs_work_offline_behind_a_key_and_a_path_prefix(visit):
    page = visit("/docs", prefix=PREFIX, settings={"api_key": KEY})
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(KEY)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    for name, answer in (("classify-get_classify", "Home Appliances"), ("hypernyms-post_hypernyms", '"name": "dog"')):
        operation = page.locator(f"#operations-{name}")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text(answer)
