"""Every missing file and column of a study that is refused anyway. Only local files, which need no JVM."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fairtrack.classifiers.tagger.model import load_tagger
from fairtrack.commands.study.feature_columns import with_feature_tables
from fairtrack.commands.study.model import Study
from fairtrack.core.errors import InputError
from fairtrack.core.mistakes import Key, Mistake, Unsound, if_sound
from fairtrack.inputs.rows import column_names, has_column, open_rows
from fairtrack.inputs.source import MissingColumn, Source, find_column, find_files
from fairtrack.text.vectors import check_vectors


def mistakes_in_posts(study: Study) -> list[Mistake]:
    found: list[Mistake] = []
    with if_sound():
        if not study.posts.path:
            return [Mistake(("posts", "path"), "this setting is required.")]
        if _is_local(*study.posts.path):
            posts = with_feature_tables(study.posts)
            _check_file(("posts",), posts, _columns_of_posts(study), found)
            if not any(mistake.key == ("posts", "path") for mistake in found):
                _check_features(study, posts, found)
    return found


def mistakes_in_other_files(study: Study) -> list[Mistake]:
    found: list[Mistake] = []
    with if_sound():
        for name, task in study.tasks.items():
            with if_sound():
                if task.labels:
                    key = ("tasks", name, "labels")
                    columns = _named(key, task.labels, "id") | _named(key[:-1], task, "label")
                    _check_file(key, task.labels, columns, found)
    with if_sound():
        if reports := study.groups.self_reports:
            columns = _named(("groups", "self_reports"), reports, "id")
            columns |= _named(("groups",), study.groups, "self_reported")
            _check_file(("groups", "self_reports"), reports, columns, found)
    with if_sound():
        if study.explain and (survey := study.explain.survey):
            columns = _named(("explain", "survey"), survey, "rater", "family", "score")
            _check_file(("explain", "survey"), survey, columns, found)
    with _noting(("groups", "tagger"), found):
        if study.groups.tagger and _is_local(study.groups.tagger):
            load_tagger(study.groups.tagger)
    with if_sound():
        for name, model in study.models.items():
            with _noting(("models", name, "embeddings"), found):
                if model.vectors_path and _is_local(model.vectors_path):
                    check_vectors(model.vectors_path)
    return found


def _is_local(*paths: str) -> bool:
    # A path under a misspelt key has not been made absolute, and would be sought in the wrong folder.
    return all(map(os.path.isabs, paths))


@contextmanager
def _noting(key: Key, found: list[Mistake]) -> Iterator[None]:
    try:
        with if_sound():
            yield
    except InputError as error:
        found.append(Mistake(key, str(error)))


def _named(key: Key, settings: object, *names: str) -> dict[Key, str]:
    """The columns that these settings name, by their keys."""
    columns = {}
    for name in names:
        with if_sound():
            if column := getattr(settings, name):
                columns[(*key, name)] = column
    return columns


def _columns_of_posts(study: Study) -> dict[Key, str]:
    try:
        reads_text = study.reads_text
    except Unsound:
        reads_text = "text" in study.posts.model_fields_set
    columns = _named(("posts",), study.posts, "id", *["text"] * reads_text, "author")
    with if_sound():
        for name, task in study.tasks.items():
            with if_sound():
                columns |= {} if task.labels else _named(("tasks", name), task, "label")
    with if_sound():
        columns |= _named(("groups",), study.groups, "column")
        columns |= {} if study.groups.self_reports else _named(("groups",), study.groups, "self_reported")
    with if_sound():
        if study.triage and study.triage.column:
            columns["triage", "cost"] = study.triage.column
    return columns


def _check_file(key: Key, source: Source, columns: dict[Key, str], found: list[Mistake]) -> None:
    with _noting((*key, "path"), found):
        if not _is_local(*source.path):
            return
        find_files(source)
        for place, column in columns.items():
            try:
                # The first is quick. The second looks further, and words the message.
                if not has_column(source, column):
                    open_rows(source, {str(place[-1]): column})
            except MissingColumn as error:
                found.append(Mistake(place, str(error)))


def _check_features(study: Study, posts: Source, found: list[Mistake]) -> None:
    for key in ("features", "exclude"):
        with _noting(("posts", key), found):
            names = getattr(study.posts, key)
            if names and isinstance(names, list):
                present = column_names(posts)
                for name in [name for name in names if name not in present]:
                    with _noting(("posts", key), found):
                        find_column(name, present, "the input")
