import numpy as np
import pytest

import textjury

MARKUP = '</title></script><img src="x.png"><script>document.title = "ran"</script>{{ 1 + 1 }}'


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and checks afterwards that it fetched nothing and logged no error."""
    page, complaints, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))

    def visit(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def case(topics):
    texts, labels = topics(77 * 12, 77, clarity=0.3)
    classifier = textjury.TextClassifier("fast").fit(texts[:600], labels[:600])
    return classifier, texts[600:], labels[600:]


def column(page, table, number):
    return page.locator(f"{table} tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_the_figures_are_those_of_the_classifier(visit, case):
    classifier, texts, labels = case
    page, accuracy = visit(textjury.report(*case)), classifier.score(texts, labels)
    assert page.locator(".figure b").first.inner_text() == f"{accuracy:.1%}"
    assert sum(map(int, page.locator(".cell.for text").all_text_contents())) == round(accuracy * len(texts))
    assert sum(map(int, page.locator(".cell text").all_text_contents())) == len(texts)
    answers = classifier.predict_or_abstain(texts, 0.9)
    assert column(page, "#levels", 3)[0] == f"{np.mean([answer is not None for answer in answers]):.1%}"
    assert column(page, "#jury", 2) == [f"{member.weight:.1%}" for member in classifier.summary_.members]

    worst = (classifier.predict_proba(texts).max(axis=1) * (classifier.predict(texts) != labels)).argmax()
    assert page.locator("article .row").first.inner_text() == f"Row {worst}"
    assert page.locator("blockquote").first.inner_text() == texts[worst]
    marks = page.locator("blockquote").first.locator("mark").all_inner_texts()
    assert classifier.explain(texts[worst]).spans[0].text in marks


def test_the_classes_can_be_sorted_and_searched(visit, case):
    page = visit(textjury.report(*case))
    for descending in (False, True):
        page.get_by_role("button", name="Recall").click()
        recalls = [float(cell.strip("%\n")) for cell in column(page, ".sortable", 3)]
        assert recalls == sorted(recalls, reverse=descending) and recalls[0] != recalls[-1]
    page.get_by_role("button", name="Class").click()
    page.get_by_label("Find a class").fill("Topic 7")
    assert column(page, ".sortable", 1)[:3] == ["topic 7", "topic 70", "topic 71"]


def test_a_matrix_of_77_classes_is_legible(visit, case):
    page = visit(textjury.report(*case))
    boxes = page.locator(".name text:first-of-type").evaluate_all("all => all.map(t => t.getBoundingClientRect())")
    assert len(boxes) > 70 and np.diff([box["top"] for box in boxes]).min() >= 12
    assert min(box["left"] for box in boxes) >= page.locator("#matrix svg").bounding_box()["x"]
    page.locator(".cell.against").first.hover()
    label, answer = page.locator(".lit").all_text_contents()
    assert {label, answer} == {line.split(": ")[1] for line in page.locator("output").inner_text().split("\n")[:2]}
    page.set_viewport_size({"width": 390, "height": 800})
    page.mouse.move(0, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_texts_and_labels_stay_text(visit, topics):
    texts, labels = topics(60, 2, clarity=0.7)
    labels = [MARKUP if label == "topic 0" else label for label in labels]
    classifier = textjury.TextClassifier("svm").fit([text + MARKUP for text in texts], labels)
    page = visit(textjury.report(classifier, [MARKUP, *texts], ["<b>new</b>", *labels], title=MARKUP))
    assert page.title() == MARKUP and page.locator("img").count() == 0 and page.locator("script").count() == 1
    assert page.locator("blockquote").first.inner_text() == MARKUP
    assert MARKUP in column(page, ".sortable", 1) and "<b>new</b>" in page.locator(".warning").inner_text()


def test_several_labels_a_text(visit, tagged_topics):
    texts, labels = tagged_topics
    classifier = textjury.TextClassifier("fast").fit(texts[:200], labels[:200])
    truth = [["new"], [], *labels[202:]]
    page = visit(textjury.report(classifier, texts[200:], truth))
    answers = classifier.predict(texts[200:])
    hits = sum(len(set(given) & set(own)) for given, own in zip(answers, truth, strict=True))
    assert page.locator(".figure b").first.inner_text() == f"{2 * hits / sum(map(len, answers + truth)):.1%}"
    assert all(float(score.strip("%")) > 70 for score in column(page, "#jury", 4))


def test_one_right_row_makes_a_page(case):
    classifier, texts, _ = case
    html = textjury.report(classifier, texts[:1], classifier.predict(texts[:1]))
    assert "There are none." in html and "nan" not in html.replace("dominant", "")


@pytest.mark.parametrize(
    ("labels", "message"), [([["topic 1", "topic 2"]], "one label"), ([], "1 texts and 0 labels"), ([1], "knows none")]
)
def test_labels_that_do_not_fit_are_refused(case, labels, message):
    with pytest.raises(textjury.InputError, match=message):
        textjury.report(case[0], ["a text"], labels)
