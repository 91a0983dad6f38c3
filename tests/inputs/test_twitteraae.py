import json

import pytest

from fairtrack.core.errors import InputError

BIG = "293846693215096832"
FIELDS = {"id": "id", "text": "text", "african_american": "african_american", "white": "white"}


def line(post_id, text, shares="0.85\t0.05\t0.0\t0.1"):
    return f'{post_id}\t"Tue Jan 22 22:24:45 +0000 2013"\t42\t[-80.0, 40.4]\t420031\t{text}\t{shares}\n'


def test_release_layout(tmp_path, write, read):
    text = '"Flu"\tseason\n😷 \\ é'
    lines = [
        line(BIG, json.dumps(text)),
        line(2, '"never closed'),
        line(3, '"c"', "0.1\t0.1\t0.1\tmany"),
        line(4, '"d"', "0.1"),
        line(5, '""', "1e-05\t0\t0\t0.99"),
    ]
    write(tmp_path, {"twitteraae_all": "".join(lines)})
    assert read(tmp_path, FIELDS, format="twitteraae") == {
        "twitteraae_all": [
            (BIG, text, "0.85", "0.1"),
            "broken",
            "broken",
            "broken",
            ("5", "", "1e-05", "0.99"),
        ]
    }


def test_another_layout_is_refused(tmp_path, write, open_path):
    with pytest.raises(
        InputError, match="has 2 tab-separated fields a line, and the TwitterAAE release has 10"
    ):
        open_path(write(tmp_path, {"a.tsv": "1\ta\n"}), FIELDS, format="twitteraae")
