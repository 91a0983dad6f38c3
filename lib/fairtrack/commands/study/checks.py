"""The checks between a study's parts. To add one, write it and list it in `_CHECKS`.

The study may have other mistakes. Reading a mistaken setting ends a check, or only its `if_sound` block.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING

from fairtrack.core.errors import choices, nearest
from fairtrack.core.mistakes import Key, Mistake, if_sound
from fairtrack.mitigation.kinds import MITIGATIONS
from fairtrack.stats.splits import CONDITIONS, TEST_EVERYONE

if TYPE_CHECKING:
    from fairtrack.commands.study.model import Study
    from fairtrack.mitigation.settings import Choice

MAX_RUNS = 100_000

_SHOWN_CONDITIONS = [*(name for name in CONDITIONS if not name.startswith("share-")), "share-0", "share-100"]


def mistakes_between_parts(study: "Study") -> Iterator[Mistake]:
    for check in _CHECKS:
        with if_sound():
            yield from check(study)


def _one_of(key: Key, name: str | None, allowed: Iterable[str], what: str) -> Iterator[Mistake]:
    if name and name not in allowed:
        yield Mistake(key, f"{name!r} is {what}. {choices(name, allowed)}")


def _as_meant(names: list[str], known: Iterable[str]) -> list[str]:
    """So that a name spelt wrong in the design, and right elsewhere, is one mistake."""
    return [name if name in known else nearest(name, known) or name for name in names]


def _conditions(study: "Study") -> list[str]:
    return _as_meant(study.design.conditions, CONDITIONS)


def _mitigations(study: "Study") -> list[str]:
    return _as_meant(study.design.mitigations, MITIGATIONS | study.mitigations)


def _conditions_exist(study: "Study") -> Iterator[Mistake]:
    for name in study.design.conditions:
        if name not in CONDITIONS:
            meant = nearest(name, CONDITIONS)
            shown = dict.fromkeys(_SHOWN_CONDITIONS + ([meant] if meant else []))
            what = f"{name!r} is no condition. {choices(name, shown)} So is any share between."
            yield Mistake(("design", "conditions"), what)


def _mitigations_exist(study: "Study") -> Iterator[Mistake]:
    known = MITIGATIONS | study.mitigations
    for name in study.design.mitigations:
        if name not in known:
            yield Mistake(("design", "mitigations"), f"{name!r} is no mitigation. {choices(name, known)}")


def _mitigation_names_do_not_mislead(study: "Study") -> Iterator[Mistake]:
    for name, each in study.mitigations.items():
        with if_sound():
            if name != each.kind and (name in MITIGATIONS or each.kind == "none"):
                what = f"{name!r} may not stand for the kind {each.kind!r}. Give it another name."
                yield Mistake(("mitigations", name), what)


def _tasks_form_a_tree(study: "Study") -> Iterator[Mistake]:
    parents = {}
    for name, task in study.tasks.items():
        with if_sound():
            parents[name] = task.within
            if task.within is not None and task.within not in study.tasks:
                what = f"{task.within!r} is no task. {choices(task.within, study.tasks)}"
                yield Mistake(("tasks", name, "within"), what)
    for name in study.tasks:
        chain = [name]
        # Each link is followed once, so that a circle is named once.
        while (parent := parents.pop(chain[-1], None)) is not None:
            chain.append(parent)
        if chain[-1] in chain[:-1]:
            circle = chain[chain.index(chain[-1]) :]
            yield Mistake(
                ("tasks", circle[0], "within"), f"it goes round in a circle: {' -> '.join(circle)}."
            )


def _baseline_exists(study: "Study") -> Iterator[Mistake]:
    yield from _one_of(("design", "baseline"), study.design.baseline, study.models, "no model")


def _calibrated_models_exist(study: "Study") -> Iterator[Mistake]:
    for name in (study.calibration and study.calibration.models) or ():
        if name not in study.models:
            yield Mistake(("calibration", "models"), f"{name!r} is no model. {choices(name, study.models)}")


def _deployed_names_exist(study: "Study") -> Iterator[Mistake]:
    deploy, absent = study.deploy, "not in this study"
    places: dict[Key, Choice] = {("deploy",): deploy}
    with if_sound():
        yield from _one_of(("deploy", "condition"), deploy.condition, _conditions(study), absent)
    with if_sound():
        places |= {("deploy", "tasks", task): choice for task, choice in deploy.tasks.items()}
        for task in deploy.tasks:
            yield from _one_of(("deploy", "tasks", task), task, study.tasks, absent)
    for key, choice in places.items():
        with if_sound():
            yield from _one_of((*key, "model"), choice.model, study.models, absent)
        with if_sound():
            yield from _one_of((*key, "mitigation"), choice.mitigation, _mitigations(study), absent)


def _features_are_given(study: "Study") -> Iterator[Mistake]:
    if study.posts.features is not None:
        return
    users = []
    for name, model in study.models.items():
        with if_sound():
            users += [f"models.{name}"] * (not model.reads_text)
    with if_sound():
        users += ["explain"] * bool(study.explain)
    if users:
        yield Mistake((), f"{users[0]} needs posts.features: `all`, or a list of columns.")


def _calibration_has_the_plain_model(study: "Study") -> Iterator[Mistake]:
    if (study.calibration or study.triage) and "none" not in _mitigations(study):
        what = "calibration and triage are of the plain model: add `none` to design.mitigations."
        yield Mistake(("design", "mitigations"), what)


def _triage_has_scores(study: "Study") -> Iterator[Mistake]:
    if not study.triage:
        return
    with if_sound():
        if study.calibration and not study.calibration.methods:
            yield Mistake(("calibration", "methods"), "it is empty, but triage needs calibrated scores.")
    if not (study.design.folds and set(_conditions(study)) & set(TEST_EVERYONE)):
        conditions = " or ".join(TEST_EVERYONE)
        what = (
            f"triage needs one score for everyone: give design.folds, and one of the conditions {conditions}."
        )
        yield Mistake((), what)


def _runs_are_possible(study: "Study") -> Iterator[Mistake]:
    design, known = study.design, MITIGATIONS | study.mitigations
    conditions = [name for name in design.conditions if name in CONDITIONS]
    mitigations = [name for name in design.mitigations if name in known]
    if (pairings := len(study.models) * len(conditions) * len(mitigations)) > MAX_RUNS:
        what = f"it pairs models, conditions and mitigations in {pairings:,} ways. Allowed: {MAX_RUNS:,}."
        yield Mistake(("design",), what)
        return
    cells = list(product(study.models, conditions, mitigations))
    if (runs := _count_runs(study, cells)) > MAX_RUNS:
        what = f"the study has {runs:,} runs. Allowed: up to {MAX_RUNS:,}. Use fewer splits, folds or seeds."
        yield Mistake(("design",), what)
        return
    kinds_are_sound = all(model.kind for model in study.models.values())
    if not kinds_are_sound or (conditions, mitigations) != (design.conditions, design.mitigations):
        return
    if all(study.why_not(*cell) for cell in cells):
        model, condition, mitigation = cells[0]
        what = f"`{mitigation}` cannot work with {model!r} under {condition!r}: {study.why_not(*cells[0])}."
        yield Mistake(("design", "mitigations"), f"it leaves nothing to run. {what}")
    elif study.deploy.save:
        yield from _deploys_what_it_runs(study)


def _count_runs(study: "Study", cells: list[tuple[str, str, str]]) -> int:
    """Of the cells that are sound."""
    design, on_each_split = study.design, 0
    for model, condition, mitigation in cells:
        with if_sound():
            if not study.why_not(model, condition, mitigation):
                on_each_split += 1 if study.models[model].deterministic else design.seeds
    return len(study.tasks) * (design.folds or design.splits or 0) * on_each_split


def _deploys_what_it_runs(study: "Study") -> Iterator[Mistake]:
    design, condition = study.design, study.deployed_condition
    for task in study.tasks if condition in design.conditions else ():
        choice = study.deploy.choice(task)
        models = [name for name in study.models if choice.get("model", name) == name]
        mitigations = [name for name in design.mitigations if choice.get("mitigation", name) == name]
        whys = [study.why_not(model, condition, name) for model, name in product(models, mitigations)]
        if whys and all(whys):
            yield Mistake(("deploy",), f"what it names for {task} is not run under {condition!r}: {whys[0]}.")


_CHECKS = (
    _conditions_exist,
    _mitigations_exist,
    _mitigation_names_do_not_mislead,
    _tasks_form_a_tree,
    _baseline_exists,
    _calibrated_models_exist,
    _deployed_names_exist,
    _features_are_given,
    _calibration_has_the_plain_model,
    _triage_has_scores,
    _runs_are_possible,
)
