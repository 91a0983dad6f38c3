"""In a signal, copies of a text count as posts, and as one piece of evidence."""

import numpy as np
import pandas as pd

import fairtrack
from fairtrack.stats.changes import signal_changes

STUDY = {
    "tasks": {"sick": {"label": "sick", "positive": "yes", "negative": "no"}},
    "groups": {"column": "dialect"},
    "models": {"svm": {"kind": "svm", "C": 0.1}},
    "design": {"splits": 1},
}


def posts_of(random, size):
    """A fair classifier's posts, of which 15% sound like the other label."""
    sick = random.random(size) < 0.3
    sounds = np.where(sick ^ (random.random(size) < 0.15), "fendr", "plenth")
    return pd.DataFrame(
        {
            "text": [f"{word} tuqu {random.integers(10**12)}" for word in sounds],
            "sick": np.where(sick, "yes", "no"),
            "dialect": random.choice(["Oshka", "Velm"], size),
        }
    ).reset_index(names="id")


def test_intervals_hold_where_a_few_texts_fill_a_day(spark, tmp_path):
    """Each text is copied by both groups, as a retweet or with a link."""
    random, days = np.random.default_rng(0), []
    fairtrack.run(STUDY, tmp_path, posts=posts_of(random, 12_000))
    for day in pd.date_range("2024-01-01", periods=60).astype(str):
        posts = posts_of(random, 305)
        copies = posts[:5].loc[np.repeat(range(5), 40)].assign(dialect=["Oshka", "Velm"] * 100)
        marks = [("RT @a{}: ", ""), ("", " https://example.org/{}"), ("", "")]
        copies["text"] = [text.join(marks[n % 3]).format(n) for n, text in enumerate(copies["text"])]
        days.append(pd.concat([posts[5:], copies]).assign(day=day))
    stream = pd.concat(days).assign(id=lambda rows: range(len(rows)))
    found = fairtrack.track(stream, tmp_path, task="sick", time="day", period="day")
    total, signal = found.signal_total, found.signal
    assert (total["posts"] == 500).all()
    np.testing.assert_allclose(total["effective_posts"], 500**2 / (300 + 5 * 40**2))
    np.testing.assert_allclose(signal["effective_posts"], signal.eval("posts**2 / (posts - 100 + 5 * 20**2)"))
    assert total["caution"].str.contains("copies of a few texts").all()
    for rows, by in ((total, ["day"]), (signal, ["day", "dialect"])):
        truth = stream.eval("sick == 'yes'").groupby([stream[name] for name in by]).mean().to_numpy()
        assert ((rows["ci_low"] <= truth) & (truth <= rows["ci_high"])).mean() >= 0.93


def test_one_viral_post_is_no_change_in_the_signal():
    weeks = pd.DataFrame({"interval": ["first", "second"], "posts": [1000, 1200], "raw": [0.1, 0.25]})
    weeks = weeks.assign(task="sick", model="svm", group="Velm", region=None, outside=0)
    verdicts = [
        signal_changes(weeks.assign(effective_posts=[1000, effective]))["verdict"].item()
        for effective in (1200, 1200**2 / (1000 + 200**2))
    ]
    assert verdicts == ["rose", "no-evidence"]
