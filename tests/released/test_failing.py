"""After a command that fails or is interrupted, --out holds what it held."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

from .commands import COMMANDS, LAST_INTERVAL, STEPS_OF_LAST_INTERVAL, status_of

pytestmark = pytest.mark.slow

WITHOUT_SPARK = ["audit", "raters"]


def held(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def interrupt_on_moving(name, patch):
    """Ctrl-C, just as the new file or folder of that name would take its place."""
    for function in ("rename", "replace"):

        def move(source, target, *more, real=getattr(os, function), **keywords):  # noqa: B008
            if str(target).endswith(name) and ".unfinished" not in str(target) and not pressed:
                pressed.append(target)
                raise KeyboardInterrupt
            return real(source, target, *more, **keywords)

        patch.setattr(os, function, move)
    pressed = []


@pytest.mark.parametrize("moving", ["/rejects", "/report.html"])
@pytest.mark.parametrize(
    ("name", "other"), [("audit", "--threshold 0.7"), ("raters", "--threshold 3")], ids=WITHOUT_SPARK
)
def test_ctrl_c_mixes_no_old_results_with_new_ones(workplace, monkeypatch, name, other, moving):
    out = f"outputs/{name}"
    before = held(out)
    interrupt_on_moving(moving, monkeypatch)
    assert status_of(f"{COMMANDS[name][0].format(out=out)} {other}") == 130
    assert held(out) == before


@pytest.mark.parametrize("name", ["tags", "features", "signal", "tagger"])
def test_a_rerun_on_bad_input_keeps_the_earlier_results(spark, workplace, name):
    for path in ("posts.jsonl", "pool.csv", "week-1.csv", "week-2.csv", "week-3.csv"):
        Path("inputs", path).write_text(Path("inputs", path).read_text().partition("\n")[0])
    Path("inputs/posts.jsonl").write_text('{"id": "", "text": "no id"}')
    out = f"outputs/{name}"
    before = held(out)
    assert status_of(COMMANDS[name][0].format(out=out)) == 2
    assert held(out) == before


def test_an_interval_that_fails_keeps_its_earlier_results(spark, workplace):
    Path("inputs/week-3.csv").write_text("id,text\n,no id\n")
    before = held(f"outputs/intervals/{LAST_INTERVAL}")
    assert status_of(STEPS_OF_LAST_INTERVAL[0].format(out="outputs/intervals")) == 2
    assert held(f"outputs/intervals/{LAST_INTERVAL}") == before


def test_a_killed_swap_is_undone_before_an_interval_is_taken_for_empty(workplace, monkeypatch):
    out = "outputs/intervals/2024-01-01_2024-01-08/audit"
    before = held(out)
    with monkeypatch.context() as patch:
        patch.setattr("fairtrack.storage.swap.settle", lambda _: None)
        interrupt_on_moving("/gaps", patch)
        assert status_of(COMMANDS["audit"][0].format(out=out)) == 130
    assert not Path(out, "manifest.json").exists()
    assert status_of(f"gate {out} --max-gap 0.9") == 2
    Path("inputs/week-1.csv").unlink()
    assert status_of(COMMANDS["intervals"][1].format(out="outputs/intervals")) == 2
    assert before.items() <= held(out).items()


def test_results_open_without_the_tables_that_hold_words_or_ids(workplace):
    for table in ("error_words", "hard_examples"):
        shutil.rmtree(f"outputs/audit/{table}")
    assert status_of("gate outputs/audit --max-gap 0.99") == 0
    assert status_of("report outputs/signal --examples") == 0
