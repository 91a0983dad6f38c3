import numpy as np


def test_the_planted_word_leads_its_groups_errors_and_one_authors_word_is_not_shown(rows_of, audited):
    rows = rows_of(a=[100, 20, 20, 100], b=[100, 20, 20, 100])
    missed = (rows["group"] == "b") & (rows["label"] > rows["prediction"])
    flagged = (rows["group"] == "a") & (rows["label"] < rows["prediction"])
    rows["text"] = np.select(
        [missed | (rows.index % 20 == 0), flagged], ["tuxu zoka @name", "tuxu vela"], "tuxu"
    )
    words = audited(
        rows.assign(author=np.where(flagged, -1, rows.index)), text="text", author="author"
    ).error_words
    assert words[["group", "kind", "word", "errors_with_word", "right_with_word"]].values.tolist() == [
        ["b", "false negative", "zoka", 20, 5]
    ]
