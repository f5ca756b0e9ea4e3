"""The inspector in real Chromium, against a real server."""

import shutil
import uuid
from contextlib import closing
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from memsluice import Client
from memsluice.engine.runtime import embedded_runtime
from memsluice_lab.deployment import Deployment
from memsluice_service.keys import Keys
from support import everything, said

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><i id="planted">'
CONVERSATION = [
    said("I live in Lisbon.", 0),
    said("Lovely city!", 1, role="assistant"),
    said("ok thanks", 2),
    said("I'm allergic to sesame.", 3, id="allergy"),
    said("I moved from Lisbon to Porto, so I live in Porto now.", 60),
]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("install Chromium, as with `apt-get install chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("inspector")) as deployment:
        deployment.start("api")
        yield deployment


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture
def user(client):
    user_id = f"user-{uuid.uuid4().hex[:6]}"
    client.remember(CONVERSATION, user_id)
    return user_id


@pytest.fixture
def page(browser):
    """Fails its test on a script error, or on anything that the page's policy had to block."""
    problems = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: problems.append(str(error)))
        opened.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        yield opened
    assert not problems


@pytest.fixture
def visit(page, server):
    return lambda **place: page.goto(f"{server.url}/#{urlencode(place)}")


def memory_saying(client, user, words):
    return next(each for each in client.memories(user, status="any") if words in each.text)


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    return page.get_by_role("list", name="Results")


def test_the_page_has_a_strict_policy_and_serves_only_its_files(server):
    policy = httpx.get(server.url).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
    for name in ("__init__.py", "..%2F__init__.py", "missing.js"):
        assert httpx.get(f"{server.url}/inspector/{name}").status_code == 404


def test_the_timeline_shows_each_turn_with_its_route_and_reason(page, visit, client, user):
    visit()
    page.get_by_role("link", name=user).click()

    turns = client.turns(user)
    rows = page.locator(".turn")
    expect(rows.locator(".prose")).to_have_text([turn.text for turn in turns])
    expect(rows.locator(".badge")).to_have_text([turn.receipt.route for turn in turns])
    expect(rows.filter(has_text="ok thanks")).to_contain_text("Skipped: RPE is under 0.30")
    expect(page.locator(".chart")).to_contain_text("evolve ≥ 0.70")
    expect(page.locator(".mark")).to_have_count(4)

    page.get_by_role("button", name="skip 1").click()
    expect(rows.filter(has_text="ok thanks")).to_be_hidden()
    page.locator(".mark").first.click()
    expect(rows.last).to_be_focused()


def test_a_memory_shows_its_dimensions_and_history(page, visit, client, user):
    client.remember([said("I'm allergic to sesame.", 70), said("I ran a marathon in Berlin yesterday.", 80)], user)
    visit(user=user, tab="memories")
    detail = page.get_by_role("region", name="The chosen memory")

    page.get_by_role("link", name="marathon").click()
    expect(detail.locator("dt:text-is('Happened') + dd")).to_have_text("2024-03-20")
    expect(detail.locator("dt:text-is('Location') + dd")).to_have_text("Berlin")

    page.get_by_role("link", name="sesame").click()
    page.get_by_role("region", name="History").get_by_role("link").click()
    expect(detail.locator(".badge").nth(1)).to_have_text("merged")

    page.get_by_label("Status").select_option("merged")
    expect(page.locator(".memory")).to_have_count(len(client.memories(user, status="merged")))


def test_links_lead_to_their_memories(page, visit, client, user):
    sesame, porto = (memory_saying(client, user, words) for words in ("sesame", "Porto"))
    linked = sesame.model_dump(mode="json") | {"links": [porto.id, "gone-0"]}
    page.route("**/v1/memory/history?*", lambda route: route.fulfill(json=[linked]), times=1)
    visit(user=user, tab="memories", memory=sesame.id)

    links = page.get_by_role("region", name="Links")
    expect(links.get_by_role("alert")).to_contain_text("no memory with that id")
    links.get_by_role("link").click()
    expect(page.locator(".statement")).to_have_text(porto.text)


def test_recall_with_its_explanation_and_a_date(page, visit, user):
    visit(user=user, tab="recall")
    results = ask(page, "Where do I live?")
    expect(results).to_contain_text("Porto")
    expect(page.get_by_role("region", name="Explanation").locator("pre")).to_contain_text("Porto")
    expect(page.get_by_role("region", name="Explanation").locator("dl")).to_contain_text("live")
    expect(results.locator(".signals li").first).to_contain_text("+")

    # The day of the turn itself: the date includes it.
    page.get_by_label("As of").fill("2024-01-01")
    page.get_by_role("button", name="Recall").click()
    expect(results).not_to_contain_text("Porto")
    expect(results).to_contain_text("Lisbon")

    results.get_by_role("link").first.click()
    expect(page.locator(".statement")).to_contain_text("Lisbon")
    page.go_back()
    expect(page.get_by_label("As of")).to_have_value("2024-01-01")


def test_deleting_with_the_keyboard_asks_first(page, visit, client, user):
    visit(user=user, tab="memories")
    page.get_by_role("link", name="sesame").press("Enter")
    delete = page.get_by_role("button", name="Delete this memory")
    delete.press("Enter")
    page.keyboard.press("Enter")
    expect(delete).to_be_focused()
    assert "sesame" in everything(client, user)

    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Deleted the memory.")
    expect(page.locator("main")).not_to_contain_text("sesame")
    assert "sesame" not in everything(client, user)


def test_a_big_subject_comes_in_pages(page, visit, client):
    client.remember([said(f"Reply {day}.", day, role="assistant") for day in range(130)], "big")
    visit(user="big")
    expect(page.locator(".turn")).to_have_count(100)
    page.get_by_role("button", name="Older").click()
    expect(page.locator(".turn")).to_have_count(30)
    expect(page.locator(".turn").last).to_contain_text("Reply 0.")
    expect(page.get_by_role("button", name="Older")).to_be_disabled()
    page.get_by_role("button", name="Newer").click()
    expect(page.locator(".turn").first).to_contain_text("Reply 129.")


def test_stored_markup_stays_text(page, visit, client):
    user, text = f"{MARKUP}&tab=recall#/?%", f"My favourite tag is {MARKUP} and I am allergic to sesame."
    turn = said(text, id=MARKUP, speaker=MARKUP, session_id=MARKUP, metadata={MARKUP: MARKUP, "__proto__": {"a": 1}})
    client.remember([turn, said(f"I keep {'bees' * 500}.", 1)], user)

    def assert_inert():
        assert page.locator("#planted, body script, main img, #users img").count() == 0
        assert page.evaluate("window.ran") is None
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    visit()
    page.get_by_role("link", name=user).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(user)
    expect(page.locator(".turn .prose").last).to_have_text(text)
    expect(page.locator(".turn").last).to_contain_text(f"metadata.{MARKUP}")
    page.get_by_role("button", name="Show all").click()
    expect(page.locator(".turn").first).to_contain_text("bees" * 500)
    assert_inert()

    page.get_by_role("link", name="Memories").click()
    page.locator(".memory", has_text="sesame").click()
    page.get_by_role("button", name="Delete this memory").click()
    expect(page.get_by_role("dialog")).to_contain_text("<img src=x")
    assert_inert()
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Recall", exact=True).click()
    expect(ask(page, f"My favourite tag {MARKUP}")).to_contain_text("<img src=x")
    assert_inert()


def test_an_outage_does_not_look_like_an_empty_memory(page, visit, user):
    visit(user="nobody")
    expect(page.locator("main")).to_contain_text("No turns")

    page.route("**/v1/turns?*", lambda route: route.abort(), times=1)
    visit(user=user)
    expect(page.get_by_role("alert")).to_contain_text("the server did not answer")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".turn")).to_have_count(len(CONVERSATION))

    visit(user=user, tab="recall")
    page.route("**/v1/recall", lambda route: route.fulfill(status=503, json={"detail": "the index is down"}), times=1)
    ask(page, "Where do I live?")
    expect(page.get_by_role("alert")).to_contain_text("the index is down")

    partial = {"context": "", "confidence": 0, "items": [], "degraded": ["dense"], "tokens": 0}
    page.route("**/v1/recall", lambda route: route.fulfill(json=partial))
    ask(page, "Where do I live?")
    expect(page.get_by_role("alert")).to_contain_text("could not search dense")
    expect(page.locator("main")).not_to_contain_text("Nothing found")


def test_a_slow_answer_is_not_shown_under_another_user(page, visit, user):
    held = []
    page.route(f"**/v1/turns?user_id={user}*", lambda route: held.append(route))
    visit(user=user)
    visit(user="nobody")
    expect(page.locator("main")).to_contain_text("No turns")
    with page.expect_request_finished():
        held[0].continue_()
    expect(page.locator(".turn")).to_have_count(0)


def test_keys_are_asked_for_and_obeyed(page, tmp_path):
    with Deployment(tmp_path / "keyed") as deployment:
        with closing(embedded_runtime(deployment.settings)) as runtime:
            writer, reader, stranger = (
                Keys(runtime).create(tenant, scope, None)[0]
                for tenant, scope in (("acme", "write"), ("acme", "read"), ("other", "read"))
            )
        deployment.start("api")
        with Client(deployment.url, writer) as client:
            client.remember("I'm allergic to sesame.", "ana")
        dialog = page.get_by_role("dialog", name="Enter an API key")

        def enter(key):
            dialog.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")

        page.goto(f"{deployment.url}/#user=ana&tab=memories")
        enter("ключ")
        expect(dialog).to_contain_text("not a key")
        enter(MARKUP)
        expect(dialog).to_contain_text("unknown or revoked")
        enter(f" {reader} ")
        page.reload()
        page.get_by_role("link", name="sesame").click()
        assert reader not in page.url and not page.evaluate("localStorage.length") and not page.context.cookies()

        page.get_by_role("button", name="Delete this memory").click()
        page.get_by_role("button", name="Delete", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("needs a key with the write scope")
        page.keyboard.press("Escape")

        page.get_by_role("button", name="Forget the API key").click()
        expect(page.locator("body")).not_to_contain_text("sesame")
        enter(stranger)
        expect(page.locator("#users")).to_contain_text("No users yet")
        expect(page.locator("main")).to_contain_text("No memories")
