"""Rows that look like headers, pieces of posts that look like rows, and the other way round."""

import io

import pandas as pd
import pytest
import xlsxwriter

import fairtrack
from fairtrack.core.errors import InputError

AUDITED = "id label prediction"
# A file's name -> its content, the columns to read, and its rows. None is a broken one.
READ = {
    "indonesian.csv": (
        "id,lang,type,text\nt1,en,text,hello there\nt2,id,text,selamat pagi\nt3,en,text,bye now\n",
        "id text",
        ["t1|hello there", "t2|selamat pagi", "t3|bye now"],
    ),
    "values-like-names.csv": (
        "toxic,flagged,group\ntoxic,kept,a\nok,flagged,a\ntoxic,flagged,b\n",
        "toxic flagged group",
        ["toxic|kept|a", "ok|flagged|a", "toxic|flagged|b"],
    ),
    "values-just-like-the-header.csv": (
        "toxic,flagged,odd\ntoxic,kept,even\nok,flagged,even\nok,kept,odd\ntoxic,flagged,odd\n",
        "toxic flagged odd",
        ["toxic|kept|even", "ok|flagged|even", "ok|kept|odd", "toxic|flagged|odd"],
    ),
    "beside-a-text.csv": ("text,toxic,odd\nhello there,toxic,odd\n", "text toxic", ["hello there|toxic"]),
    "joined-with-no-line-end.csv": (
        "id,label,prediction,group\n1,1,0,a\n2,0,0,aid,prediction,label,group\n3,1,0,b\n",
        "id label group",
        ["1|1|a", "2|0|a", None, "3|0|b"],
    ),
    "years-as-names.csv": (
        "id,label,prediction,2019\n1,1,0,5\nid,prediction,label,2020\n3,1,0,6\n",
        AUDITED,
        ["1|1|0", None, "3|0|1"],
    ),
    "a-year-on-the-next-line.tsv": (
        "id\ttext\tlabel\n101\tgot my shot\t1\n102\tflu in\n2020\t0\n103\tthird one\t1\n",
        "id text label",
        ["101|got my shot|1", "102|flu in\n2020|0", "103|third one|1"],
    ),
    "unquoted-with-names.csv": (
        "user,text,label\nann,got my shot,1\nbo,flu is\nhere again,0\ncy,third one,1\n",
        "user text label",
        ["ann|got my shot|1", "bo|flu is\nhere again|0", "cy|third one|1"],
    ),
    "a-lone-return.csv": (
        'id,text,label\n101,"a, b",1\n102,flu is\rhere again,0\n',
        "id text label",
        ["101|a, b|1", "102|flu is\nhere again|0"],
    ),
    "thousands-on-the-next-line.csv": (
        'id,text\n1,got my shot\n2,"Flu deaths:\n1,200 so far"\n3,third one\n',
        "id text",
        ["1|got my shot", "2|Flu deaths:\n1,200 so far", "3|third one"],
    ),
    "only-an-id.csv": (
        "id,label,text\n101,1,got my shot\n102\n103,0,third one\n",
        "id text",
        ["101|got my shot", "102|None", "103|third one"],
    ),
    "a-post-that-is-a-number.tsv": (
        "text\tweight\n2,5\t1.125\nflu is here\t2.375\ngot my shot\t1.000\n",
        "weight",
        ["1.125", "2.375", "1.000"],
    ),
}
REFUSED = {
    "names.csv": (
        'user,text\nann,"got my shot\nbo,flu again\ncy,he said"\ndi,ok then\n',
        "text",
        "line 2: a quote",
    ),
    "also-quoted.csv": (
        'id,text\n1,"got my shot\n2,flu again\n3,he is 6"\n4,"a, b"\n',
        "id text",
        "line 2: a quote",
    ),
    "lists.tsv": ("id\tweight\ttopics\n1\t1.125\t1,2\n2\t2.375\t3\n", "weight", "thousands or decimals"),
    "no-header.csv": (f"123,@ann,https://t.co/x,{'流感' * 9}\n", "text", r"'123'(, '.a longer text.'){3}\."),
}


@pytest.mark.parametrize("name", READ)
def test_read(tmp_path, write, open_path, name):
    content, columns, expected = READ[name]
    fields = {each: each for each in columns.split()}
    rows = open_path(write(tmp_path, {name: content}), fields).load().to_pylist()
    assert [
        None if row["broken"] else "|".join(str(row[each]) for each in fields) for row in rows
    ] == expected


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tmp_path, write, open_path, name):
    content, columns, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        open_path(write(tmp_path, {name: content}), {each: each for each in columns.split()}).load()


def test_one_computed_column_does_not_vouch_for_another(tmp_path, write, open_path):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "label"])
        sheet.write_formula("A2", "=1+6", None, 7)
        sheet.write_formula("B2", "=A2>3")
    with pytest.raises(InputError, match="B2"):
        open_path(write(tmp_path, {"a.xlsx": content.getvalue()}), {"id": "id", "label": "label"}).load()


def test_a_sheet_among_its_posts_is_no_part_of_them(cli, tmp_path, open_path):
    posts = pd.DataFrame({"id": range(40), "text": "flu", "group": ["a", "b"] * 20})
    posts.to_csv(tmp_path / "posts.csv", index=False)
    assert (
        cli("sample", tmp_path, "--group", "group", "--size", 10, "--out", tmp_path / "sheet.csv").status == 0
    )
    assert [len(open_path(path).load()) for path in (tmp_path, tmp_path / "sheet.csv")] == [40, 10]


def test_reddits_own_notices_are_no_posts():
    notice = "[ Removed by Reddit on account of violating the [content policy](/help/contentpolicy). ]"
    posts = pd.DataFrame({"id": [1, 1, 2], "text": [notice, "got my shot", "flu"], "group": ["a", "a", "b"]})
    assert set(fairtrack.sample(posts, size=5, group="group")["text"]) == {"got my shot", "flu"}


def test_a_record_of_the_wrong_form_keeps_only_its_id(tmp_path, write, open_path):
    write(tmp_path, {"a.jsonl": '{"id": 1, "text": "a", "x": {"y": 1}}\n{"id": 2, "text": "b", "x": "skip"}'})
    row = open_path(tmp_path, {"id": "id", "text": "text", "label": "x.y"}).load().to_pylist()[1]
    assert (row["id"], row["text"], bool(row["broken"])) == ("2", None, True)
