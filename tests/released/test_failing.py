"""After a command that fails or is interrupted, --out holds what it held."""

import hashlib
import os
from pathlib import Path

import pytest

from .commands import COMMANDS, LAST_INTERVAL, STEPS_OF_LAST_INTERVAL, status_of

WITHOUT_SPARK = ["audit", "raters"]


def held(folder):
    """But for the work that a study keeps, so that it can go on where it stopped."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    kept = (path for path in paths if "/.unfinished/run/" not in str(path) and "/finished/" not in str(path))
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in kept}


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
