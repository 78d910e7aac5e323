import hashlib
import json
from dataclasses import asdict

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import textjury
from textjury.server.served import ServedModel


@pytest.mark.parametrize("kind", ["plain", "tagged"])
@pytest.mark.parametrize("count", [1, 5, 200])
def test_predictions_are_the_librarys(client_of, models, kind, count):
    path, texts = getattr(models, kind), [*models.texts[:count], "", "zzzqq"]
    library = textjury.load(path)
    client = client_of(path)

    plain = client.post("/predict", json={"texts": texts}).json()["predictions"]
    assert [one["label"] for one in plain] == list(library.predict(texts))
    assert [one["probability"] for one in plain] == library.model_.predict(texts).confidence.tolist()
    assert {tuple(one) for one in plain} == {("label", "probability", "unfamiliar")}
    assert [one["unfamiliar"] for one in plain[-2:]] == [True, True] and not plain[0]["unfamiliar"]

    full = client.post("/predict", json={"texts": texts, "top_k": 2, "precision": 0.7}).json()["predictions"]
    assert [one["label"] for one in full] == library.predict_or_abstain(texts, 0.7)
    assert [one["abstained"] for one in full] == [one["label"] is None for one in full]
    assert full[-1]["abstained"]
    assert [[tuple(rival.values()) for rival in one["top"]] for one in full] == library.predict_top(texts, 2)


def test_thresholds_are_the_librarys(client_of, models):
    library, client = textjury.load(models.plain), client_of()
    label, texts = library.classes_[0], [" ".join(text.split()[:3]) for text in models.texts]
    for asked in ({"thresholds": {label: 1.0}}, {"recall": {label: 0.2}}):
        answers = client.post("/predict", json={"texts": texts, **asked}).json()["predictions"]
        assert (
            [one["label"] for one in answers] == list(library.predict(texts, **asked)) != list(library.predict(texts))
        )
    assert client.post("/predict", json={"text": "a", "thresholds": {"no such": 0.5}}).status_code == 422


def test_one_text_no_text_and_any_content_type(client_of):
    client = client_of()
    expected = client.post("/predict", json={"texts": ["refund"]}).json()
    assert client.post("/predict", json={"text": "refund"}).json() == expected
    assert client.post("/predict", content=b'\xef\xbb\xbf{"text": "refund"}\r\n').json() == expected
    assert len(client.post("/predict", json={"text": ""}).json()["predictions"]) == 1
    assert client.post("/predict", json={"texts": [], "top_k": 3, "precision": 0.9}).json() == {"predictions": []}


@pytest.mark.parametrize("label", [None, "billing"])
def test_explanations_are_the_librarys(client_of, models, label):
    text = "🙂 I cannot log in, and I was charged twice"
    expected = asdict(textjury.load(models.plain).explain(text, label, 3))
    answer = client_of().post("/explain", json={"text": text, "label": label, "max_spans": 3}).json()
    assert answer == expected | {"spans": list(expected["spans"])}
    assert answer["spans"]


@pytest.mark.parametrize("odd", ["\ud83d", "\ude42", "\ud83d🙂\ude42", "\\\ud83d", "\\ud83d \ud83d\ud83d"], ids=ascii)
def test_half_a_surrogate_pair_is_read_as_in_the_library(client_of, models, odd):
    text, client, library = f"re{odd}fund charged twice {odd}", client_of(), textjury.load(models.plain)
    answer = client.post("/predict", content=json.dumps({"text": text, "top_k": 1})).json()["predictions"][0]
    assert tuple(answer["top"][0].values()) == library.predict_top([text], 1)[0][0]
    spans = client.post("/explain", content=json.dumps({"text": text})).json()["spans"]
    assert [(span["start"], span["end"]) for span in spans] == [(s.start, s.end) for s in library.explain(text).spans]


def test_the_description_names_the_file(client_of, models):
    answer, content = client_of().get("/model").json(), models.plain.read_bytes()
    assert (answer["version"], answer["bytes"]) == (hashlib.sha256(content).hexdigest()[:12], len(content))
    assert answer["classes"] == textjury.load(models.plain).classes_.tolist()
    assert answer["summary"]["rows"] == len(models.texts)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/predict", b"", 400, "must be JSON"),
        ("/predict", b"text=hello", 400, "must be JSON"),
        ("/predict", b'{"texts": ["a"', 400, "truncated"),
        ("/predict", b'{"text": "caf\xe9"}', 400, "UTF-8"),
        ("/predict", b"{}", 422, "either"),
        ("/predict", b'{"text": "a", "texts": []}', 422, "either"),
        ("/predict", b'["a"]', 422, "Expected `object`"),
        ("/predict", b'{"texts": "a"}', 422, "$.texts"),
        ("/predict", b'{"texts": ["a", null]}', 422, "$.texts[1]"),
        pytest.param("/predict", b'{"texts": ' + b"[" * 100_000, 422, "$.texts[0]", id="nested"),
        ("/predict", b'{"text": "a", "topk": 2}', 422, "`topk`"),
        ("/predict", b'{"text": "a", "top_k": -1}', 422, "$.top_k"),
        ("/predict", b'{"text": "a", "top_k": 99999999999999999999999}', 422, "$.top_k"),
        ("/predict", b'{"text": "a", "precision": 95}', 422, "$.precision"),
        ("/explain", b"{}", 422, "`text`"),
        ("/explain", b'{"text": "a", "label": "nope"}', 422, "no label 'nope'"),
        pytest.param("/explain", json.dumps({"text": "a" * 100_001}).encode(), 413, "100,000", id="long"),
        ("/nowhere", b"{}", 404, "/predict"),
        ("/model", b"{}", 405, "takes GET"),
    ],
)
def test_bad_requests_name_their_cause(client_of, path, body, status, cause):
    response = client_of().post(path, content=body)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_limits(client_of):
    client = client_of(max_body=100, max_batch=3)
    assert client.post("/predict", json={"texts": ["a"] * 3}).status_code == 200
    assert client.post("/predict", content=b'{"text": "a"}'.ljust(100)).status_code == 200
    for response, limit in [
        (client.post("/predict", json={"texts": ["a"] * 4}), "limit is 3"),
        (client.post("/predict", content=b'{"text": "a"}'.ljust(101)), "100 bytes"),
        (client.post("/explain", content=iter([b" " * 60, b" " * 60])), "100 bytes"),  # no Content-Length
    ]:
        assert response.status_code == 413
        assert limit in response.json()["error"]
    assert client.post("/predict", content=b"\x1f\x8b", headers={"Content-Encoding": "gzip"}).status_code == 415


_VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.text(st.characters()))
_FIELDS = st.sampled_from(["text", "texts", "top_k", "precision", "label", "max_spans"])
_BODIES = st.tuples(st.sampled_from([{}, {"text": "refund"}]), st.dictionaries(_FIELDS, _VALUES, max_size=2))


def test_no_body_makes_the_server_fail(client_of):
    client = client_of()

    @settings(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(
        st.sampled_from(["/predict", "/explain"]), st.binary() | _BODIES.map(lambda two: json.dumps(two[0] | two[1]))
    )
    def check(path, body):
        assert client.post(path, content=body).status_code in (200, 400, 422)

    check()


def test_a_fault_is_logged_without_the_users_text(client_of, monkeypatch, caplog):
    client = client_of()
    monkeypatch.setattr(ServedModel, "predict", lambda self, texts, *options: {}[texts[0]])
    response = client.post("/predict", json={"text": "my secret"})
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert "secret" not in caplog.text + response.text


def test_the_openapi_schema_covers_every_route(client_of):
    document = client_of(api_key="k").get("/openapi.json").json()
    operations = {path: next(iter(methods.values())) for path, methods in document["paths"].items()}
    assert set(operations) == {"/predict", "/explain", "/model", "/health", "/metrics"}
    assert [path for path, operation in operations.items() if "security" not in operation] == ["/health"]
    schemas = document["components"]["schemas"]
    taken = operations["/predict"]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
    assert set(schemas[taken.rpartition("/")[2]]["properties"]) == {
        "text",
        "texts",
        "top_k",
        "precision",
        "thresholds",
        "recall",
    }
    assert schemas["Prediction"]["required"] == ["label", "probability", "unfamiliar"]
