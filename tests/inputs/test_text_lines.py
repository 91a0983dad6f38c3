import pytest

from fairtrack.core.errors import InputError

POSTS = '\ufeff"Flu, again\r\n\r\n[sic] well; so\r\n{shrug}\tok\r\nok'
TEXTS = ['"Flu, again', "[sic] well; so", "{shrug}\tok", "ok"]


def test_a_posts_id_is_its_line(tmp_path, write, open_path):
    rows = open_path(write(tmp_path, {"a.txt": POSTS})).load()
    assert (rows["id"].to_pylist(), rows["text"].to_pylist()) == (["1", "3", "4", "5"], TEXTS)


def test_posts_of_several_files_do_not_pass_for_repeats(tmp_path, write, read):
    write(tmp_path, {"2020/a.txt": "x\n", "2021/a.txt": "x\n", "b.txt.zst": "y\n"})
    found = {name: sorted(rows) for name, rows in read(tmp_path).items()}
    assert found == {
        "a.txt": [("2020/a.txt:1", "x"), ("2021/a.txt:1", "x")],
        "b.txt.zst": [("b.txt.zst:1", "y")],
    }


@pytest.mark.parametrize("content", ["1\tflu\n2\tcold\n", "tweet_id,tweet\n1,flu\n", "text\nflu\ncold\n"])
def test_a_table_is_not_taken_for_posts_unless_the_user_says_so(tmp_path, write, open_path, content):
    with pytest.raises(InputError, match=r"no column 'id'.*--format text"):
        open_path(write(tmp_path, {"a.txt": content}))
    assert open_path(tmp_path, format="text").load()["text"].to_pylist() == content.splitlines()
