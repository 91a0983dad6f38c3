"""Whole commands at their usual size and at ten times that, once each."""

from collections.abc import Callable

from .auditing import audit, audit_scores
from .inputs import Inputs
from .measuring import Measured, command, show

RELEASE = 59_000_000


def _tag(inputs: Inputs, size: int) -> Measured:
    options = ["--tagger", inputs.large_tagger, "--out", inputs.fresh("tags")]
    return command("tag", inputs.tweets(size), *options, times=1)


def _track(inputs: Inputs, size: int) -> Measured:
    study = inputs.study("tracked", ["intent"], {"svm": {"kind": "svm"}}, conditions=["natural"], splits=2)
    run = inputs.kept(
        "tracked", lambda out: command("run", study, "--set", "deploy.save=true", "--out", out, times=1)
    )
    options = ["--from", run, "--task", "intent", "--time", "time", "--out", inputs.fresh("signal")]
    return command("track", inputs.tweets(size), *options, times=1)


def _train_tagger(inputs: Inputs, size: int) -> Measured:
    options = ["--teacher", inputs.teacher, "--out", inputs.fresh("trained")]
    return command("train-tagger", inputs.tweets(size), *options, times=1)


USUAL: dict[str, tuple[Callable[[Inputs, int], Measured], int]] = {
    "tag": (_tag, 1_000_000),
    "track": (_track, 1_000_000),
    "audit": (lambda inputs, size: audit(inputs, size, 1), 10_000_000),
    "audit, with ids and scores": (lambda inputs, size: audit_scores(inputs, size, 1), 1_000_000),
    "train-tagger": (_train_tagger, 200_000),
}


def tenfold(inputs: Inputs, _: int) -> None:
    for name, (work, size) in USUAL.items():
        show(f"{name}, {size:,} rows", usual := work(inputs, size))
        show(f"{name}, {10 * size:,} rows", larger := work(inputs, 10 * size))
        show("growth", f"{larger.median / usual.median:.1f}; the target is 11 at most")


def whole_release(inputs: Inputs, _: int) -> None:
    measured = _tag(inputs, RELEASE)
    show(f"tag, {RELEASE:,} tweets", f"{RELEASE / measured.median:,.0f} a second; {measured}")
