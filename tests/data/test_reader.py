import csv
import datetime
import gzip
import io
import json
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from textjury.data.formats import blocks, json_columns
from textjury.data.names import JSON_SOURCE
from textjury.data.reader import Reader
from textjury.data.source import Source
from textjury.runtime.errors import InputError

ROWS = [("café, please", "007"), ('a "big" one\nover two lines', "NA"), ("third; one", "007")]
CLEAN = 'text,label\n"café, please",007\n"a ""big"" one\nover two lines",NA\nthird; one,007\n'
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Reader(Source(tmp_path / name, **options)).read_all().drop(JSON_SOURCE, strict=False)

    return read


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


TABLE = [("text", "label"), *ROWS]
SAME_TABLE = {
    "clean.csv": CLEAN,
    "no suffix": CLEAN,
    "[odd] name*.CSV": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "semicolons.csv": written(TABLE, delimiter=";"),
    "tabs.csv": written(TABLE, delimiter="\t"),
    "old mac.csv": written(TABLE, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title.csv": "Export, March\n\nTitle,tickets\n" + CLEAN,
    "sep line.csv": "sep=;\n" + written(TABLE, delimiter=";"),
    "blank rows.csv": CLEAN.replace("007\n", "007\n\n  \n,\n"),
    "trailing separator.csv": written([(*row, "") for row in TABLE]),
    "trailing separator below.csv": written([TABLE[0], *((*row, "") for row in ROWS)]),
    "spaced.csv": CLEAN.replace(",l", ", l").replace(",0", ", 0").replace(",N", ", N"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines without suffix": "\r\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=1),
    "array without suffix": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": json.dumps(pl.DataFrame(RECORDS).to_dict(as_series=False)),
    "[table].parquet": parquet(pl.DataFrame(RECORDS)),
    "packed.parquet.gz": gzip.compress(parquet(pl.DataFrame(RECORDS))),
    "book.xlsx": workbook(notes=[["Read me"]], data=[[], ["Export"], [], *TABLE[:2], [], *TABLE[2:]]),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_form_gives_the_same_table(read, name):
    frame = read(SAME_TABLE[name], name)
    assert frame.columns == ["text", "label"]
    assert frame.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN.encode("cp1252"), "a.csv", r"a\.csv, line 2, is not utf-8 text.*--encoding"),
        ("text,label\na,b".encode("utf-16-le"), "a.csv", "--encoding"),
        (CLEAN + "one, two,x\n", "a.csv", "line 6: 3 cells"),
        (CLEAN + "one, two,\n", "a.csv", "line 6: 3 cells"),
        (CLEAN + '"open,x\nnext,y\n', "a.csv", "line 6: a quote"),
        (CLEAN + '"a" b "c",x\n', "a.csv", "line 6: a quote"),
        ('{"text": "a"}\n\n{"text": }\n', "a.jsonl", "line 3"),
        ('{"text": "a"}\n[1]\n', "a.jsonl", "line 2: not an object"),
        ("[" * 100_000, "a.json", "not valid JSON"),
        ("[1, 2]", "a.json", "no list of records"),
        (gzip.compress(CLEAN.encode())[:-9], "a.csv.gz", "damaged compressed"),
        (gzip.compress(CLEAN.encode())[:10] + b"\xff" * 99, "a.csv.gz", "damaged compressed"),
        ('{"text": "a"}\n{"text": "b"} {"text": "c"}\n{"text":\n"d"}\n', "a.jsonl", "line 2"),
        (b'{"text": "a"}\n{"text": "\xff"}\n', "a.jsonl", "--encoding"),
        (b'[{"text": "a"}' + b" " * 2**23 + b'\n, {"text": "\xff"}]', "a.json", "--encoding"),
        ("[]", "a.json", "no list of records"),
        (SAME_TABLE["[table].parquet"][:-9], "a.parquet", "not a Parquet file"),
        (SAME_TABLE["book.xlsx"][:-99], "a.xlsx", "not a workbook"),
        ("", "a.csv", "is empty"),
        ("\n\n", "a.csv", "is empty"),
        (None, "missing.csv", "Cannot read .*missing.csv"),
    ],
    ids=range(21),
)
def test_faults_are_named(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("first", [{}, {"text": "a"}, {'say "it"': 1, "text": "a"}, {"field1": 1, "text": "a"}])
def test_json_records_may_differ_in_their_keys(read, name, first):
    records = [first, {"label": "x", "text": "b\nc"}, {"text": "d"}]
    content = json.dumps(records, indent=1) if name == "a.json" else "\n".join(map(json.dumps, records))
    found = read(content, name).to_dicts()
    assert [{key: value for key, value in row.items() if value is not None} for row in found] == records


def test_blank_lines_among_stray_quotes(read):
    assert read('text\tlabel\r"open\tx\r\r \t \t\t\rclose"\ty', "a.tsv").rows() == [('"open', "x"), ('close"', "y")]


def test_a_named_encoding(read):
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").rows() == ROWS
    with pytest.raises(InputError, match="not a text encoding"):
        read(CLEAN, encoding="rot13")


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_TEXT_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read("x" * 200, "a.txt")


def test_stray_quotes_are_text(read):
    assert read('text,label\na 5" disk,x\nb,y\na 7" disk,x\n')["text"].to_list() == ['a 5" disk', "b", 'a 7" disk']
    tabs = read('text\tlabel\n"open\tx\nclose"\ty\n"Great" film\tx\n"a ""b"""\ty\n', "a.tsv")
    assert tabs["text"].to_list() == ['"open', 'close"', '"Great" film', 'a "b"']


def test_a_table_without_a_header_keeps_its_first_row(read):
    content = "question\thow are you\nspam\twin, now\nquestion\twhy\n"
    assert read(content, "a.txt").row(0, named=True) == {"column_1": "question", "column_2": "how are you"}
    assert read(content, "a.txt", header=True).height == 2


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("Nr,What did you think of it?,Team\n1,all was well,a\n2,it was late,b\n", 2),
        ("Date,Case,Company response to consumer\n2024-01-01,7,all was well\n", 1),
        ("Titel\n\nAnliegen,Abteilung\nmein Paket ist weg,a\nwo ist mein Geld,b\n", 2),
        ("内容,类别\n今天天气很好啊我们去玩吧,a\n明天天气不好啊我们不去了,b\n", 2),
        ("feedback,my parcel is very late\nbug,the app does not start\n", 2),
        ("1,thanks\n2,my parcel is very late\n", 2),
        ("今天天气很好啊我们去玩吧,a\n明天天气不好啊我们不去了,b\n", 2),
        ('text,label\n"a, b",x\n"one,two\nof 5",y\n', 2),
    ],
)
def test_a_row_is_data_unless_something_shows_otherwise(read, content, rows):
    assert read(content).height == rows


@pytest.mark.parametrize(
    ("content", "way_on", "rows"),
    [
        ("Titel\nAnliegen,Abteilung\nmein Paket ist weg,a\nwo ist mein Geld,b\n", {"header": True}, 2),
        ("my parcel\nis very late,a\nis not here yet,a\n", {"header": False}, 3),
        ("late again,a\ntext,label\nmy parcel,a\n", {"header": False}, 3),
        ('text,label\n"late,x\nrefund,y\nsaid no",x\n', {"format": "csv"}, 1),
    ],
)
def test_doubts_are_refused_with_a_way_on(read, content, way_on, rows):
    with pytest.raises(InputError, match=r"--header.*--no-header|--format csv"):
        read(content)
    assert read(content, **way_on).height == rows


def test_one_column_keeps_commas_and_blank_rows(read):
    assert read("Text\nyes, please\n\nno, thanks\n")["Text"].to_list() == ["yes, please", "", "no, thanks"]
    assert read("my card broke\nhelp\n").height == 2


@pytest.mark.parametrize(
    "lines",
    [
        ["one, two", "", "three, four"],
        ["message, please", "yes, sir"],
        ["text"],
        ["feedback", "x"],
        ["[urgent] help", "{x}"],
        ["a\x0cb"],
    ],
)
def test_plain_lines_are_not_taken_for_anything_else(read, lines):
    assert read("\r\n".join(lines), "a.txt").to_dict(as_series=False) == {"text": lines}


def test_no_lines_are_no_rows(read):
    assert read("", "a.txt").shape == (0, 1)


def test_fasttext_labels_stand_anywhere(read):
    frame = read("__label__a __label__b one\ntwo __label__007\nx__label__c three\n", "a.train")
    assert frame.rows() == [("one", ["a", "b"]), ("two", ["007"]), ("x__label__c three", None)]


def test_a_folder_for_each_class(tmp_path):
    for name in ("spam/1.txt", "ham/deep/2.txt", "ham/.DS_Store", "README"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("hi")
    (tmp_path / "ham/loop").symlink_to(tmp_path)
    rows = Reader(Source(tmp_path)).read_all().rows()
    assert rows == [("README", "hi", None), ("ham/deep/2.txt", "hi", "ham"), ("spam/1.txt", "hi", "spam")]


def test_json_values_keep_their_spelling(read, monkeypatch):
    content = '{"a": 1.10, "b": 1, "c": [1], "d": true}\n{"a": 1.1, "b": "007", "c": "x", "d": 2, "e": {"f": 1}}\n'
    expected = [("1.10", "1", ["1"], "true", None), ("1.1", "007", ["x"], "2", '{"f":1}')]
    assert read(content, "a.jsonl").rows() == expected
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 50)
    assert read(content * 2, "a.jsonl").rows() == expected * 2


@pytest.mark.parametrize(("last", "written"), [("é", "é"), (None, None), (7, "7"), ({"a": 1}, '{"a":1}')])
def test_json_strings_may_give_way_to_other_values(read, monkeypatch, last, written):
    monkeypatch.setattr(json_columns, "_PIECE_SIZE", 30)
    records = [{"text": text, "n": number} for number, text in enumerate([*"abcdefg", last])]
    found = read("\n".join(map(json.dumps, records)), "a.jsonl")
    assert found.to_dict(as_series=False) == {"text": [*"abcdefg", written], "n": list(range(8))}


def test_json_as_python_writes_it(read):
    content = json.dumps([{"text": 'say "NaN" 😀\ud83d', "label": float("nan")}])
    assert read(content, "a.json").rows() == [('say "NaN" 😀\ufffd', None)]


def test_excel_cells_keep_their_type_only_in_a_column_of_one_type(read):
    day = datetime.date(2024, 1, 2)
    rows = [["text", "label", "id", "amount", "day"], ["a", "007", 1, 0.1234567890123, day], ["b", 7, "NA", 2, day]]
    assert read(workbook(data=rows), "a.xlsx").rows() == [("a", "007", "1", rows[1][3], day), ("b", "7", "NA", 2, day)]
    with pytest.raises(InputError, match="Its sheets are 'data'"):
        read(None, "a.xlsx", sheet="other")


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(st.tuples(*[st.text('a é",;\n\r\0', max_size=6)] * 2), max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(15, 80),
)
def test_any_csv_comes_back_wherever_its_blocks_end(tmp_path_factory, rows, separator, ending, block):
    rows = [(str(number), *row) for number, row in enumerate(rows)]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    lines = [written([row], delimiter=separator)[:-2] + ending for row in [("id", "text", "label"), *rows]]
    path.write_bytes("".join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_SIZE", block)
        assert Reader(Source(path, "csv")).read_all().rows() == rows


def test_opendocument(read):
    def row(*cells):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(cell.format, cells))}</table:table-row>"

    with zipfile.ZipFile(content := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{row("text", "label")}{row("b", "c")}</table:table>')
    assert read(content.getvalue(), "a.ods").rows() == [("b", "c")]
