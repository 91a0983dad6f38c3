"""The report, in a real browser."""

import shutil

import pandas as pd
import pytest

import fairtrack
from fairtrack.commands.demo.corpus import synthetic_posts

SCRIPT = "<script>document.title='run'</script><img src=x>"


@pytest.fixture(scope="module")
def study(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    posts = synthetic_posts(1000, seed=5)
    study = {
        "tasks": {"sick": {"label": "sick", "positive": "yes", "negative": "no"}},
        "groups": {"column": "dialect"},
        "models": {"loose": {"kind": "svm", "C": 100}, "tight $x$": {"kind": "svm", "C": 0.1}},
        "design": {
            "splits": 3,
            "conditions": ["balanced", "share-0", "share-50", "share-100"],
            "baseline": "tight $x$",
        },
    }
    posts["text"] += " @Some_One HTTPS://example.org/a"
    fairtrack.run(study, folder, posts=spark.createDataFrame(posts))
    return folder, posts


def test_a_study_gives_the_papers_tables_and_figures(opened, study):
    page = opened(study[0])
    assert page.locator("section").first.get_attribute("id") == "findings"
    assert "“Oshka” are missed more often than" in page.locator(".claim").first.inner_text()
    assert (page.locator("#curves img").count(), page.locator("#recommendation img").count()) == (1, 4)
    examples = pd.read_csv(study[0] / "report-tables/examples.csv").set_index("group")["examples"]
    assert examples.to_dict() == {"(all)": 1000, "Oshka": 250, "Velm": 750}
    table = pd.read_csv(study[0] / "report-tables/models-balanced.csv").set_index("model")
    fairness = pd.read_parquet(study[0] / "fairness").query("condition == 'balanced'").set_index("model")
    assert list(table.index) == ["tight $x$", "loose"]
    assert table["FNED"].to_dict() == pytest.approx(fairness["fned"].to_dict())


def test_posts_are_shown_only_when_asked_for_and_then_masked(opened, cli, study, tmp_path):
    folder, posts = shutil.copytree(study[0], tmp_path / "copy"), study[1]
    bare = posts["text"].str.partition(" @")[0]
    content = (folder / "report.html").read_text()
    assert not any(text in content for text in [*bare, *posts["id"]])
    assert "read a DataFrame" in cli("report", folder, "--examples").err
    fairtrack.write_report(folder, examples=True, posts=posts)
    shown = opened(folder).locator("#errors").inner_text()
    assert any(f"{text} <user> <url>" in shown for text in bare)
    assert "Some_One" not in shown
    assert not any("<user>" in path.read_text() for path in (folder / "report-tables").iterdir())


def test_names_stay_text(opened, rows_of, audited, tmp_path):
    rows = rows_of(**{"a|b_c & 5%": [90, 5, 5, 90], SCRIPT: [10, 5, 40, 40], "=1+1": [10, 5, 40, 40]})
    audited(pd.concat([rows.assign(system=name) for name in (SCRIPT, "@x")]), model="system", out=tmp_path)
    page = opened(tmp_path)
    assert page.locator("script, img:not(figure img)").count() == 0
    assert SCRIPT in page.locator("#findings").inner_text()
    tables = tmp_path / "report-tables"
    gaps = pd.read_csv(tables / "gaps.csv")
    assert (set(gaps["group"]), set(gaps["model"])) == ({SCRIPT, "'=1+1"}, {SCRIPT, "'@x"})
    assert gaps["gap"].min() < 0
    assert "<script>" not in (tables / "gaps.md").read_text()
    assert r"a\|b\_c \& 5%" in (tables / "gaps.md").read_text()
    assert r"a\textbar{}b\_c \& 5\%" in (tables / "gaps.tex").read_text()


def test_the_plot_draws_the_interval_to_scale(opened, rows_of, audited, tmp_path):
    gap = audited(rows_of(a=[50, 48, 0, 32], b=[50, 56, 0, 14]), out=tmp_path).gaps.iloc[0]
    forest = opened(tmp_path).locator(".forest").first

    def centre(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2

    ticks = {text.text_content(): centre(text) for text in forest.locator(".axis text").all()}
    pixels = (ticks["+20"] - ticks["0"]) / 0.2
    assert centre(forest.locator("circle")) == pytest.approx(ticks["+20"], abs=1)
    middle = ticks["0"] + pixels * (gap.ci_low + gap.ci_high) / 2
    assert centre(forest.locator("line").last) == pytest.approx(middle, abs=1)
    assert forest.locator("rect").bounding_box()["width"] == pytest.approx(
        2 * pixels * gap.noise_floor, abs=1
    )


def test_thirty_groups_fit_a_phone_and_print_whole(opened, rows_of, audited, tmp_path):
    groups = {f"a rather long name for group {n}": [40 - n, 5, n, 45] for n in range(30)}
    audited(rows_of(**groups), out=tmp_path)
    page = opened(tmp_path)
    assert page.locator(".forest tbody tr").count() == 29 * 3
    page.set_viewport_size({"width": 380, "height": 800})
    opened(tmp_path)
    last = page.locator(".claim").last
    assert not last.is_visible()
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    assert last.evaluate("claim => claim.checkVisibility()")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
