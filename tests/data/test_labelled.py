import logging

import polars as pl
import pytest

from textjury.data.labelled import read_labelled
from textjury.data.source import Source
from textjury.data.writer import write_table
from textjury.model.metadata import Columns
from textjury.runtime.errors import InputError

PROSE = [f"this is ticket {word}" for word in "abcdef"]
KINDS = ["x", "y"] * 3


@pytest.fixture
def read(tmp_path, caplog):
    caplog.set_level(logging.INFO, "textjury")

    def read(content, name="data.csv", **options):
        content = content if isinstance(content, str) else pl.DataFrame(content).write_csv()
        (tmp_path / name).write_text(content)
        return read_labelled([Source(tmp_path / name)], **options)

    return read


@pytest.mark.parametrize(
    ("table", "text", "label"),
    [
        ({" TEXT ": PROSE, "Label ": KINDS, "comment": PROSE, "topic": KINDS}, (" TEXT ",), "Label "),
        ({"body": PROSE, "Subject": list("abcdef"), "queue": KINDS}, ("Subject", "body"), "queue"),
        ({"body": PROSE, "subject": KINDS}, ("body",), "subject"),
        ({"id": range(6), "equipe": KINDS, "demande": PROSE}, ("demande",), "equipe"),
        ({"ref": [f"T-{n}" for n in range(6)], "team": KINDS, "msg": list("abcdef")}, ("msg",), "team"),
        ({"": range(6), "类别": KINDS, "内容": [f"今天天气很好{n}" for n in range(6)]}, ("内容",), "类别"),
    ],
)
def test_columns_are_found_and_announced(read, caplog, table, text, label):
    assert read(table).columns == Columns(text, label, None)
    assert f"Label: '{label}'" in caplog.text


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"a": PROSE, "b": PROSE, "label": KINDS}, {}, "any of 'a', 'b'.*--text"),
        ({"text": PROSE, "team": KINDS, "priority": KINDS}, {}, "any of 'team', 'priority'.*--label"),
        ("text,label,label\nhello,a,b\n", {}, "any of 'label', 'label_2'"),
        ({"text": PROSE}, {}, "--label. Its columns are 'text'"),
        ({"text": PROSE, "label": KINDS}, {"label": ["kind"]}, "no column named 'kind'"),
        ({"text": PROSE, "label": KINDS}, {"text": ["label"], "label": ["label"]}, "both"),
        ({"text": PROSE, "label": KINDS, "w": ["1", "1,5"] * 3}, {"weight": "w"}, "row 3: the weight '1,5'"),
        ("text,label\n", {}, "no rows"),
    ],
)
def test_what_is_unclear_is_refused(read, table, options, message):
    with pytest.raises(InputError, match=message):
        read(table, **options)


def test_remembered_columns_come_before_usual_names(read, caplog):
    remembered = Columns(("notes",), "team", "|")
    rows = read({"text": KINDS, "label": KINDS, "Notes": PROSE, "TEAM": ["a|b"] * 6}, remembered=remembered)
    assert (rows.texts, rows.labels.to_list()) == (PROSE, [["a", "b"]] * 6)
    assert read({"text": PROSE, "label": KINDS}, remembered=remembered).texts == PROSE
    assert "trained on 'notes'" in caplog.text


def test_rows_left_out_are_counted(read, caplog):
    rows = read("text,label,w\none,a,2\n ,a,\ntwo, ,\nthree,,\ntext,label,w\nfour,b,0.5\n", weight="w")
    assert (rows.texts, rows.rows.tolist(), rows.weights.tolist()) == (["one", "four"], [0, 5], [2, 0.5])
    for report in ("1 row without text (row 3)", "2 rows without a label (row 4, 5)", "repeating the header"):
        assert report in caplog.text


def test_several_text_columns_are_joined(read):
    assert read("subject,body,label\na,b,x\n,c,y\nd,,x\n").texts == ["a\nb", "c", "d"]


def test_fasttext_is_multilabel_only_if_a_line_is(read):
    assert read("__label__a one\n__label__b two\n", "a.txt").labels.to_list() == ["a", "b"]
    assert read("__label__a one\n__label__b __label__a two\n", "a.txt").labels.to_list() == [["a"], ["b", "a"]]


def test_groups_times_and_unlabelled_rows(read):
    content = "text,label,g,t\na,x,k,2024-01-02\nb,y,,2024/1/1\nc,,,\nd,x,k,2024-01-02T01:00+02:00\ne,y,,2024-03\n"
    rows = read(content, group="g", time="t")
    assert (rows.groups.tolist(), rows.times.argsort().tolist()) == ([0, 1, 0, 2], [1, 2, 0, 3])
    assert list(rows.unlabelled) == ["c"]
    assert read("text,label,t\na,x,10\nb,y,9.5\n", time="t").times.tolist() == [10, 9.5]
    for time, problem in [("01/02/2024", "row 3: the time '01/02/2024'"), ("", "row 3: .* missing")]:
        with pytest.raises(InputError, match=problem):
            read(f"text,label,t\na,x,2024-01-01\nb,y,{time}\n", time="t")


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("p,1,0\nq,TRUE,yes\nr,,\ns,0.0,\ntext,a,b\n,2,1\n", [["a"], ["a", "b"], []]),
        ("p,x,\nq,x,X\nr,,\n", [["a"], ["a", "b"], []]),
        ("p,0.9,0.1\nq,0.2,0.3\n", [["a"], []]),
        ("p,k,\nq,k,l\nr,,\ns,k,k\n", [["k"], ["k", "l"], ["k"]]),
        ("p,k,\nq,l,\n", [["k"], ["l"]]),
        ("p,3,\nq,1,7\n", [["3"], ["1", "7"]]),
    ],
)
def test_several_label_columns(read, rows, labels):
    assert read("text,a,b\n" + rows, label=["a", "b"]).labels.to_list() == labels


def test_a_row_of_totals_is_no_label(read):
    with pytest.raises(InputError, match="row 22: 'a' holds '10'"):
        read("text,a,b\n" + "p,1,0\nq,0,1\n" * 10 + "Total,10,10\n", label=["a", "b"])


def test_amounts_are_not_taken_for_labels(read):
    with pytest.raises(InputError, match="no column that looks like labels"):
        read({"text": PROSE, "id": range(6), "price": [1.5, 2.5] * 3})


def test_nested_fields_of_any_format(tmp_path):
    rows = pl.DataFrame({"doc": [{"body": text} for text in PROSE], "tags": [[{"id": 7, "name": k}] for k in KINDS]})
    rows.write_parquet(tmp_path / "a.parquet")
    rows.write_ndjson(tmp_path / "a.jsonl")
    write_table([rows], tmp_path / "a.csv")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"--text doc\.body --label tags\.name"):
            read_labelled([Source(path)])
        found = read_labelled([Source(path)], text=["doc.body"], label=["tags.name"])
        assert (found.texts, found.labels.to_list()) == (PROSE, KINDS)


def test_only_ascii_space_ends_a_fasttext_label(read, caplog):
    rows = read("__label__a\u00a0b one\n__label__a\ttwo\n__label__東\u3000京 three\n", "a.txt")
    assert rows.labels.to_list() == ["a\u00a0b", "a", "東\u3000京"] and "no-break space" in caplog.text


def test_a_column_of_bytes_is_no_candidate_for_the_label(tmp_path):
    pl.DataFrame({"text": PROSE, "icon": [b"\xff", b"\xfe"] * 3, "team": KINDS}).write_parquet(tmp_path / "a.parquet")
    assert read_labelled([Source(tmp_path / "a.parquet")]).columns.labels == ("team",)
