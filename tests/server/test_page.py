"""The page, in a real browser, against a server that has an API key and markup for labels."""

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
        expect(page.locator("#explained")).to_have_text(top[rank][0])
        spans = library.explain(text, top[rank][0]).spans
        for side, sign in (("for", 1), ("against", -1)):
            expected = sorted(span.text for span in spans if sign * span.weight > 0)
            assert sorted(page.locator(f"#evidence .{side}").all_text_contents()) == expected
        assert page.locator("#evidence").text_content() == text
    assert page.locator("img").count() == 0

    page.get_by_label("Text").fill("a" * 100_001)
    expect(page.get_by_role("alert")).to_contain_text("at most 100,000 characters")
    expect(page.locator("#result")).to_be_hidden()
    assert all(url.startswith(server.url) for url in requested)
    assert not errors
    page.close()
