import re
from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score

import textjury

MARKUP = '</title></script><img src="x.png"><script>document.title = "ran"</script>{{ 1 + 1 }}'
SHARED = "Customer support > Billing and payments > Subscription renewals > "
AWKWARD = ["财经新闻", "体育赛事", "科技数码", SHARED + "annual", SHARED + "monthly", "W" * 30]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and checks afterwards that it fetched nothing and logged no error."""
    pages, complaints, path = [], [], tmp_path / "report.html"

    def visit(html, **screen):
        pages.append(page := browser.new_page(offline=True, **screen))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def case(topics):
    """No test row is of topic_0."""
    texts, labels = topics(77 * 12, 77, clarity=0.3)
    labels = [label.replace(" ", "_") for label in labels]
    classifier = textjury.TextClassifier("fast").fit(texts[:600], labels[:600])
    rows = [row for row in range(600, len(texts)) if labels[row] != "topic_0"]
    first = next(row for row in range(600, len(texts)) if classifier.predict([texts[row]])[0] == "topic_0")
    return classifier, [texts[row] for row in [*rows, first]], [*(labels[row] for row in rows), "topic_1"]


@pytest.fixture(scope="module")
def html(case):
    return textjury.report(*case)


@pytest.fixture(scope="module")
def pair(topics):
    texts, labels = topics(600, 2, clarity=0.2)
    return textjury.TextClassifier("svm").fit(texts[:400], labels[:400]), texts[400:], labels[400:]


def column(page, table, number):
    return page.locator(f"{table} tbody tr:not(.faults):visible td:nth-child({number})").all_inner_texts()


def boxes(page, selector):
    """Around the letters themselves, which may overflow their elements."""
    return page.locator(selector).evaluate_all("""all => all.map(element => {
        const range = new Range();
        range.selectNodeContents(element);
        return range.getBoundingClientRect();
    })""")


def test_the_figures_are_those_of_the_classifier(visit, case, html):
    classifier, texts, labels = case
    page, accuracy = visit(html), classifier.score(texts, labels)
    assert page.locator(".figure b").first.inner_text() == f"{accuracy:.1%}"
    assert sum(map(int, page.locator(".cell.for").all_text_contents())) == round(accuracy * len(texts))
    assert sum(map(int, page.locator(".cell").all_text_contents())) == len(texts)
    answers = classifier.predict_or_abstain(texts, 0.9)
    assert column(page, "#levels", 3)[0] == f"{np.mean([answer is not None for answer in answers]):.1%}"
    assert column(page, "#jury", 2) == [f"{member.weight:.1%}" for member in classifier.summary_.members]

    worst = (classifier.predict_proba(texts).max(axis=1) * (classifier.predict(texts) != labels)).argmax()
    assert page.locator("article .row").first.inner_text() == f"Row {worst}"
    assert page.locator("blockquote").first.inner_text() == texts[worst]
    marks = page.locator("blockquote").first.locator("mark").all_inner_texts()
    assert classifier.explain(texts[worst]).spans[0].text in marks


def test_the_opening_sentence_tells_a_missed_target_from_a_met_one(visit, pair):
    classifier, texts, _ = pair
    taken = [row for row, answer in enumerate(classifier.predict_or_abstain(texts, 0.95)) if answer]
    for wrong, outcome in [(0, "Target met"), (len(taken) // 20 + 1, "Short of the target"), (40, "Target missed")]:
        labels = classifier.predict(texts)
        labels[taken[:wrong]] = np.where(labels[taken[:wrong]] == "topic 0", "topic 1", "topic 0")
        said = " ".join(visit(textjury.report(classifier, texts, labels)).locator("#result").inner_text().split())
        low, high = binomtest(len(taken) - wrong, len(taken)).proportion_ci(method="wilson")
        assert f"takes {len(taken)} of 200 texts" in said and outcome in said
        assert f"{1 - wrong / len(taken):.1%} of those are right ({low:.1%} to {high:.1%})" in said


def test_two_classes_get_curves_of_precision_and_recall(visit, pair, html):
    classifier, texts, labels = pair
    page, true = visit(textjury.report(*pair)), np.equal(labels, "topic 1")
    probabilities = classifier.predict_proba(texts)[:, 1]
    section = page.locator("#recall section", has_text="recall: topic 1")
    assert f"{average_precision_score(true, probabilities):.1%}" in section.inner_text()
    assert section.locator("polyline").count() == 1 and 'id="recall"' not in html
    assert (
        page.locator(".figure", has_text="ROC-AUC").locator("b").inner_text()
        == f"{roc_auc_score(true, probabilities):.1%}"
    )


def test_training_rows_and_unfamiliar_texts_are_owned_up_to(pair, topics):
    classifier, _, labels = pair
    assert "flatters" not in textjury.report(*pair)
    assert "trained on about 100% of" in textjury.report(classifier, *(part[:400] for part in topics(600, 2, 0.2)))
    strange = textjury.report(classifier, ["qwzx zzkq"] * 2, labels[:2])
    assert "Unfamiliar texts</dt><dd><b>100.0%" in strange and "none of the 2 texts" in strange


def test_classes_are_sorted_searched_and_opened(visit, case, html):
    classifier, texts, labels = case
    page, answers = visit(html), classifier.predict(texts)
    assert (column(page, "#classes", 1)[-1], column(page, "#classes", 2)[-1]) == ("topic_0", "–")
    for descending in (False, True):
        page.get_by_role("button", name="Recall").click()
        *recalls, untested = column(page, "#classes", 4)
        recalls = [float(cell.strip("%")) for cell in recalls]
        assert recalls == sorted(recalls, reverse=descending) and recalls[0] != recalls[-1] and untested == "–"
    page.get_by_role("button", name="Class").click()
    page.get_by_label("Find a class").fill("Topic 70")
    assert column(page, "#classes", 1) == ["topic_70"]

    page.emulate_media(media="print")
    assert len(column(page, "#classes", 1)) == len({*labels, *answers})
    page.emulate_media(media="screen")

    label, instead = (page.locator("#confusions a").nth(n).inner_text() for n in (0, 1))
    page.locator("#confusions a").first.click()
    shown = page.locator(".faults:visible").inner_text()
    confused = [text for text, *own in zip(texts, labels, answers, strict=True) if own == [label, instead]]
    assert f"Mistaken for {instead}: {len(confused)}" in shown and any(text in shown for text in confused)
    page.locator(".open .scores").click()
    assert page.locator(".faults:visible").count() == 0


def test_the_keyboard_reaches_the_matrix_and_opens_a_class(visit, html):
    page = visit(html)
    page.locator("#confusions a").last.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert page.locator(".cell").nth(1).evaluate("cell => cell === document.activeElement")
    page.keyboard.press("ArrowDown")
    answer, label = page.locator(".lit").all_text_contents()
    assert page.locator("#matrix output").inner_text().startswith(f"Labelled: {label}\nAnswered: {answer}\n")
    page.keyboard.press("Enter")
    assert page.locator(".open button").inner_text() == label


def test_long_and_chinese_labels_on_a_phone(visit, topics):
    texts, labels = topics(240, 6, clarity=0.2)
    labels = [AWKWARD[int(label[-1])] for label in labels]
    classifier = textjury.TextClassifier("fast").fit(texts[:120], labels[:120])
    page = visit(textjury.report(classifier, texts[120:], labels[120:]), **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert max(box["right"] for box in boxes(page, "#classes th:visible, #jury th")) < 390
    assert max(box["height"] for box in boxes(page, "#jury td:first-child")) < 60
    for scope, start, end in [("col", "left", "right"), ("row", "top", "bottom")]:
        assert sorted(page.locator(f"[scope={scope}]").all_inner_texts()) == sorted(AWKWARD)
        assert all(one[end] <= other[start] for one, other in pairwise(boxes(page, f"[scope={scope}]")))

    page.locator(".cell").last.tap()
    assert page.locator("#matrix .scroll").evaluate("box => box.scrollLeft") > 0
    assert all(box["left"] >= 0 and box["right"] <= 390 for box in boxes(page, ".lit, #matrix output"))
    assert page.locator("#matrix output").inner_text().startswith(f"Labelled: {page.locator('.lit').last.inner_text()}")


def test_in_print_tables_keep_their_headers_and_headings_their_contents(visit, html):
    pdfium = pytest.importorskip("pypdfium2")
    page = visit(html)
    sheets = [sheet.get_textpage().get_text_range() for sheet in pdfium.PdfDocument(page.pdf(format="A4"))]
    with_classes = [sheet for sheet in sheets if re.search(r"topic_\d+( [\d.]+%){5}", sheet)]
    assert len(with_classes) > 1 and all("Class F1" in sheet for sheet in with_classes)
    for heading, content in [("F1 joins", "Class F1"), ("Confusion matrix", "topic_"), ("Most confident", "Row ")]:
        assert any(content in sheet.partition(heading)[2] for sheet in sheets)


def test_texts_and_labels_stay_text_in_the_page_and_in_a_notebook(visit, topics):
    texts, labels = topics(60, 2, clarity=0.7)
    labels = [MARKUP if label == "topic 0" else label for label in labels]
    classifier = textjury.TextClassifier("svm").fit([text + MARKUP for text in texts], labels)
    report = textjury.report(classifier, [MARKUP, *texts], ["<b>new_one</b>", *labels], title=MARKUP)
    assert isinstance(report, str) and len(repr(report)) < 80
    results = report, classifier.explain(MARKUP, MARKUP), classifier.summary_
    notebook = visit("<meta charset=utf-8>" + "".join(result._repr_html_() for result in results))
    assert notebook.locator("img, script").count() == 0 and notebook.locator("blockquote").inner_text() == MARKUP
    assert f"{classifier.summary_.score:.1%} accuracy" in notebook.locator("body").inner_text()

    page = notebook.frames[1]
    assert page.title() == MARKUP and page.locator("img").count() == 0 and page.locator("script").count() == 1
    assert page.locator("blockquote").first.inner_text() == MARKUP and MARKUP in column(page, "#classes", 1)
    page.locator("article").get_by_role("link", name="<b>new_").click()
    assert MARKUP in page.locator(".open .faults p").inner_text() and page.url == "about:srcdoc"


def test_several_labels_a_text(visit, tagged_topics):
    texts, labels = tagged_topics
    classifier = textjury.TextClassifier("fast").fit(texts[:200], labels[:200])
    answers = classifier.predict(texts[200:])
    row = next(row for row, given in enumerate(answers) if len(given) == 2 and row > 1)
    truth, (right, wrong) = [["new"], [], *answers[2:]], answers[row]
    truth[row] = [right, missed := min({f"tag {number}" for number in range(4)} - {right, wrong})]
    page = visit(textjury.report(classifier, texts[200:], truth))
    hits = sum(len(set(given) & set(own)) for given, own in zip(answers, truth, strict=True))
    assert page.locator(".figure b").first.inner_text() == f"{2 * hits / sum(map(len, answers + truth)):.1%}"
    assert all(float(score.strip("%")) > 70 for score in column(page, "#jury", 4))
    at_1 = np.mean([top[0][0] in own for top, own in zip(classifier.predict_top(texts[200:], 1), truth, strict=True)])
    assert page.locator("#at-k td").nth(1).inner_text() == f"{at_1:.1%}"

    article = page.locator("article", has=page.get_by_text(f"Row {row}", exact=True))
    marked = {kind: article.locator(f".{kind} a").all_inner_texts() for kind in ("right", "wrong", "missed")}
    assert marked == {"right": [right, right], "wrong": [wrong], "missed": [missed]}
    article.locator(".missed a").click()
    assert f"Mistaken for {wrong}: 1" in page.locator(".faults:visible").inner_text()


def test_one_right_row_makes_a_page(case):
    classifier, texts, _ = case
    html = textjury.report(classifier, texts[:1], classifier.predict(texts[:1]))
    assert "There are none." in html and not re.search(r"\bnan\b", html)


@pytest.mark.parametrize(
    ("labels", "message"), [([["topic_1", "topic_2"]], "one label"), ([], "1 texts and 0 labels"), ([1], "knows none")]
)
def test_labels_that_do_not_fit_are_refused(case, labels, message):
    with pytest.raises(textjury.InputError, match=message):
        textjury.report(case[0], ["a text"], labels)
