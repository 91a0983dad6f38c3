"""`plan`: checks a study, and says what running it would take."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import pandas as pd
from pyspark.sql import DataFrame

from fairtrack.commands.run.estimate import study_seconds
from fairtrack.commands.run.job import _check_rejects, _perform, _warn_of_rejects
from fairtrack.commands.run.runs import left_out_pairings, list_runs
from fairtrack.commands.run.stages import example_counts, split_examples
from fairtrack.commands.study.inputs import check_group_values, check_label_values, open_inputs
from fairtrack.commands.study.model import Study
from fairtrack.report.phrases import counted
from fairtrack.report.terminal import print_sentences, print_table
from fairtrack.runtime import progress
from fairtrack.runtime.session import spark_session
from fairtrack.storage.stores import Scratch


def print_plan(plan: "Plan") -> None:
    figures = ["examples", "positive", "negative"]
    rows: list[Sequence[object]] = []
    for task, groups in plan.examples.groupby("task"):
        rows.append([task, "(all)", *map(int, groups[figures].sum())])
        rows += groups[["task", "group", *figures]].itertuples(index=False)
    print_table(["task", "group"], figures, rows)
    names = ["model", "condition", *["mitigation"] * bool((plan.runs["mitigation"] != "none").any())]
    fits = plan.runs.groupby(names, as_index=False).agg(
        tasks=("task", "nunique"),
        splits=("split", "nunique"),
        seeds=("seed", "nunique"),
        runs=("seed", "size"),
    )
    print_table(names, ["tasks", "splits", "seeds", "runs"], fits.itertuples(index=False))
    for sentence in plan.not_run:
        print_sentences(sentence)
    print_sentences(f"{counted(len(plan.runs), 'run')} to come. The reference group is {plan.reference}.")
    print_sentences(
        f"Fitting them takes roughly {_duration(plan.seconds)} on {counted(plan.cores, 'core')}, or "
        f"{_duration(plan.core_seconds)} on one, with every epoch and no GPU. Older processors take longer."
    )


def _duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit = next((name for name, length in units.items() if seconds >= 2 * length), "second")
    return counted(max(round(float(f"{seconds / units.get(unit, 1):.2g}")), 1), unit)


@dataclass(frozen=True)
class Plan:
    # A row for each task and group: `task, group, examples, positive, negative`.
    examples: pd.DataFrame
    # A row for each fit: `task, model, condition, mitigation, split, seed`.
    runs: pd.DataFrame
    reference: str
    # A sentence for each pairing of a mitigation with a model or a condition that cannot work.
    not_run: list[str] = field(default_factory=list)
    # Estimates for the fits: on one core, and on the `cores` that Spark has now.
    core_seconds: float = 0
    seconds: float = 0
    cores: int = 1


def plan_study(study: Study, posts: DataFrame | None = None) -> Plan:
    inputs, store = open_inputs(study, posts), Scratch()
    check_label_values(inputs)
    check_group_values(inputs)
    for name in ("read", "groups", "examples"):
        entry = _perform(name, inputs, store)
        _check_rejects(study, name, entry)
        _warn_of_rejects(study, name, entry)
    with progress.step("Drawing the splits"):
        tasks, reference = split_examples(inputs, store)
    jobs, context = study_seconds(study, tasks), spark_session().sparkContext
    cores = max(context.defaultParallelism // int(context.getConf().get("spark.task.cpus", "1")), 1)
    return Plan(
        example_counts(store),
        pd.DataFrame(map(asdict, list_runs(study))),
        reference,
        left_out_pairings(study),
        sum(jobs),
        max([sum(jobs) / cores, *jobs]),
        cores,
    )
