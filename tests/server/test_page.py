"""The page, in a real browser, against a server that has an API key and markup for labels, and one that fails."""

import pytest

import textjury

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def server(browser, start_server, models):
    return start_server(models.markup, "--workers", "1", key="secret")


def test_typing_shows_probabilities_and_evidence(browser, server, models):
    text, library = "🙂🙂 <img src=y> I was charged twice,\nplease refund my invoice", textjury.load(models.markup)
    page, requested, errors = browser.new_page(), [], []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)

    expect(page.get_by_role("alert")).to_have_text("This server needs its API key.")
    page.get_by_label("API key").fill("wröng")
    expect(page.get_by_role("alert")).to_have_text("That API key is wrong.")
    page.get_by_label("API key").fill("secret")
    page.get_by_label("Text").fill(text)

    top = library.predict_top([text], 8)[0]
    expect(page.get_by_role("button")).to_have_text([f"{label}{probability:.1%}" for label, probability in top])
    for rank in (1, 0):
        page.get_by_role("button").nth(rank).click()
        expect(page.get_by_role("button", pressed=True)).to_contain_text(top[rank][0])
        spans = library.explain(text, top[rank][0]).spans
        for side, sign in (("for", 1), ("against", -1)):
            expected = sorted(span.text for span in spans if sign * span.weight > 0)
            assert sorted(page.locator(f"#evidence .{side}").all_text_contents()) == expected
        assert page.locator("#evidence").text_content() == text
    assert page.locator("img").count() == 0

    page.get_by_label("Text").fill("charged twice " * 8_000)
    expect(page.locator("#evidence")).to_contain_text("at most 100,000 characters")
    expect(page.locator("#answer")).to_have_text("<img src=x>billing")
    assert all(url.startswith(server.url) for url in requested)
    assert not errors
    page.close()


@pytest.fixture
def page_of(browser, client_of, tmp_path):
    """The page of an application in this process. While `page.fault` is set, requests go to that instead."""
    page = browser.new_page()

    def page_of(texts, labels):
        textjury.TextClassifier("fast").fit(texts, labels).save(tmp_path / "m.jury")
        client, page.fault = client_of(tmp_path / "m.jury"), None

        def forward(route, request):
            if page.fault:
                return page.fault(route)
            reply = client.request(request.method, request.url, content=request.post_data_buffer)
            route.fulfill(status=reply.status_code, headers=dict(reply.headers), body=reply.content)

        page.route("**", forward)
        page.goto("http://localhost:8000")
        return page

    yield page_of
    page.close()


def test_any_class_can_be_chosen_and_stays_chosen(page_of, topics):
    texts, topics = topics(240, 12)
    labels = [9_000_000_000_000_000_001 + int(topic.split()[1]) for topic in topics]  # one number, to JavaScript
    page = page_of(texts, labels)
    page.get_by_label("Text").fill(texts[0])
    expect(page.locator("#answer")).to_have_text(str(labels[0]))
    unlisted = min(set(map(str, labels)) - set(page.locator("#labels bdi").all_text_contents()))
    page.get_by_label("Evidence").select_option(unlisted)
    expect(page.get_by_role("button", pressed=True)).to_contain_text(unlisted)
    page.get_by_label("Text").fill(texts[1])
    expect(page.locator("#evidence")).to_have_text(texts[1])
    expect(page.get_by_role("button", pressed=True)).to_contain_text(unlisted)


def test_every_label_given_is_shown_and_so_is_none(page_of):
    many = list("abcdefghij")
    texts = [f"{words} {n}" for n in range(20) for words in ("all of them", "nothing here")]
    page = page_of(texts, [many, []] * 20)
    page.get_by_label("Text").fill("all of them")
    expect(page.locator("#answer")).to_have_text(", ".join(many))
    expect(page.locator("#labels button")).to_have_count(10)
    page.get_by_label("Text").fill("nothing here")
    expect(page.locator("#answer")).to_have_text("No label")
    expect(page.locator("#labels .given")).to_have_count(0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda route: route.abort(), "does not answer"),
        (lambda route: route.fulfill(status=502, body="<html>Bad Gateway</html>"), "HTTP 502"),
    ],
)
def test_the_page_recovers_by_itself(page_of, topics, fault, message):
    texts, labels = topics(60, 2)
    page = page_of(texts, labels)
    page.fault = fault
    page.get_by_label("Text").fill(texts[0])
    expect(page.get_by_role("alert")).to_contain_text(message)
    page.fault = None
    expect(page.locator("#answer")).to_have_text(labels[0])
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_no_old_answer_stays_under_a_new_text(page_of, topics):
    texts, labels = topics(60, 2)
    page, held = page_of(texts, labels), []
    page.get_by_label("Text").fill(texts[0])
    expect(page.locator("#answer")).to_be_visible()
    page.fault = held.append
    page.get_by_label("Text").fill(texts[1])
    expect(page.get_by_role("alert")).to_contain_text("Waiting")
    expect(page.locator("#answer")).to_be_hidden()


def test_an_unfamiliar_text_gets_a_warning(page_of, topics):
    texts, labels = topics(200, 2)
    page = page_of(texts, labels)
    page.get_by_label("Text").fill("qwzx zzkq")
    expect(page.locator("#unfamiliar")).to_be_visible()
    page.get_by_label("Text").fill(texts[0])
    expect(page.locator("#evidence")).to_have_text(texts[0])
    expect(page.locator("#unfamiliar")).to_be_hidden()
