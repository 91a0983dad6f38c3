"""Opens a table of predictions on the engine that suits its size, with its groups for each attribute."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from fairtrack.classifiers.tagger.model import Tagger, load_tagger
from fairtrack.commands.audit.settings import Predictions
from fairtrack.commands.audit.values import number
from fairtrack.core.errors import InputError, listing
from fairtrack.core.reasons import Reason
from fairtrack.inputs.groups import MAX_GROUPS, Grouping, check_count, regrouped_view
from fairtrack.inputs.rows import Data, Rows, has_column, open_rows
from fairtrack.runtime import session
from fairtrack.runtime.engines import Engine, LocalEngine, SparkEngine
from fairtrack.text.tokenizers import TOKENIZERS

if TYPE_CHECKING:
    from fairtrack.classifiers.pipeline.model import Pipeline
    from fairtrack.commands.audit.saved_model import SavedModel

DIALECT = "dialect"
# Every table has these, null where the input does not. `output` is the classifier's score.
_COLUMNS = ("id", "text", "label", "prediction", "output", "model", "author", "weight", "reported")
FEW_ROWS = 100_000


@dataclass(frozen=True)
class Table:
    rows: Rows
    fields: Mapping[str, str]
    tagger: Tagger | None
    # Each attribute, and the columns whose values, joined by +, name its groups.
    attributes: dict[str, list[str]]
    # For each field whose values name groups or models.
    groupings: dict[str, Grouping]
    # Makes the predictions, where the input does not hold them.
    pipeline: "Pipeline | SavedModel | None" = None
    # With only labels, answers and groups, any number of rows come down to a few distinct ones.
    rows_recur: bool = False

    @property
    def group_columns(self) -> dict[str, str]:
        return {attribute: f"group{place}" for place, attribute in enumerate(self.attributes)}

    @contextmanager
    def loaded(self) -> Iterator[tuple[Engine, str]]:
        """The rows, as text, with `source`, `broken` and the `group_columns`; `tokens` if there is a text.

        Each stands for `copies` of the input's. `score` and `row_weight` are numbers, or null.
        """
        with ExitStack() as engines:
            engine, rows = self._read(engines)
            absent = [f"CAST(NULL AS string) AS {name}" for name in _COLUMNS if name not in self.fields]
            rows = engine.view(f"SELECT {', '.join(['*', *absent])} FROM {rows}")
            rows = regrouped_view(engine, rows, self.groupings, "copies")
            groups = [
                f"""{" || '+' || ".join(self.attributes[attribute])} AS {column}"""
                for attribute, column in self.group_columns.items()
            ]
            yield engine, engine.view(f"SELECT *, {', '.join(groups)} FROM {rows}")

    def _read(self, engines: ExitStack) -> tuple[Engine, str]:
        in_jvm = self.pipeline or (self.tagger and self.tagger.tokenizer_name != "tweet")
        asked_for_spark = session.launch.master or session.submitted()
        local = self.rows.load and not in_jvm and not (asked_for_spark and self.rows.fingerprint)
        engine: Engine = engines.enter_context(LocalEngine() if local else SparkEngine())
        rows = engine.add(self._on_driver() if local else self._on_spark(engine))
        counted = self.rows_recur and not local
        score = number("output") if "output" in self.fields else "CAST(NULL AS double)"
        weight = number("weight") if "weight" in self.fields else "1e0"
        added = f"{score} AS score, {weight} AS row_weight" + ("" if counted else ", 1 AS copies")
        rows = engine.view(f"SELECT *, {added} FROM {rows}", keep=True)
        if counted:
            # Each of the queries to come would take Spark longer than it takes DuckDB to answer them all.
            assert isinstance(engine, SparkEngine)
            few = engine.collect_typed(f"SELECT * FROM {rows} LIMIT {FEW_ROWS + 1}")
            if len(few) <= FEW_ROWS:
                engine = engines.enter_context(LocalEngine())
                rows = engine.add(few)
        return engine, rows

    def _on_spark(self, engine: Engine) -> Any:
        from pyspark.sql import functions as F

        from fairtrack.classifiers.tagger.tagging import tag_posts

        rows = self.rows.scan()
        if self.pipeline:
            assert isinstance(engine, SparkEngine)
            rows = self.pipeline.apply(engine, rows)
        if "text" not in self.fields:
            return rows
        # Tagging and tokenizing each use up a copy.
        rows = rows.withColumn("original", F.col("text"))
        if self.tagger:
            carried = [name for name in rows.columns if name != "text"]
            rows = tag_posts(rows, self.tagger, carried).drop("score").withColumnRenamed("group", DIALECT)
        tokenizer = self.tagger.tokenizer if self.tagger else TOKENIZERS["tweet"]
        return tokenizer.with_tokens(rows.withColumn("text", F.col("original"))).withColumnRenamed(
            "original", "text"
        )

    def _on_driver(self) -> pa.Table:
        assert self.rows.load
        rows = self.rows.load()
        if "text" not in self.fields:
            return rows
        tokens = TOKENIZERS["tweet"].in_python(rows["text"].combine_chunks())
        if self.tagger:
            from fairtrack.classifiers.tagger.kernel import fold
            from fairtrack.classifiers.tagger.tagging import tag_tokens

            with TemporaryDirectory(prefix="fairtrack-") as scratch:
                groups, _ = tag_tokens(self.tagger, fold(self.tagger.weights, f"{scratch}/folded"), tokens)
            rows = rows.append_column(DIALECT, groups)
        return rows.append_column("tokens", tokens)

    def no_group(self) -> str:
        """SQL for the reason why a row lacks some group, or null."""
        lacks = [f"{column} IS NULL" for column in self.group_columns.values()]
        cases = f"WHEN {' AND '.join(lacks)} THEN '{Reason.NO_GROUP}'"
        return f"CASE {cases} WHEN {' OR '.join(lacks)} THEN '{Reason.SOME_GROUPS}' END"

    def group_sizes(self, engine: Engine, rows: str, attribute: str, weight: str = "1e0") -> pd.DataFrame:
        """`size` and `rows`, by name. The largest first, and among equals by name."""
        column, parts = self.group_columns[attribute], self.attributes[attribute]
        sizes = engine.collect(
            f"""SELECT {column} AS name, sum(copies * {weight}) AS size, sum(copies) AS `rows`
            FROM {rows} WHERE {column} IS NOT NULL GROUP BY {", ".join([column, *parts])}
            LIMIT {MAX_GROUPS + 1}"""
        ).astype({"rows": int})
        check_count(attribute, sizes["name"])
        if (mixed := sizes["name"].duplicated()).any():
            raise InputError(
                f"Different values of {attribute!r} join into the one name "
                f"{listing(sizes['name'][mixed], 1)}. Take the + out of the values."
            )
        sizes["size"] = sizes["size"].astype(float).round(6)
        return sizes.sort_values(["size", "name"], ascending=[False, True]).set_index("name")


def open_table(
    data: Data,
    settings: Predictions,
    columns: Mapping[str, str | None],
    pipeline: "Pipeline | SavedModel | None" = None,
    known: Collection[str] = (),
) -> Table:
    """Check the input and the tagger. `columns` are the fields to read beside predictions and groups.

    `known` are names of groups, whose spelling holds.
    """
    tagger = load_tagger(settings.tagger) if settings.tagger else None
    if tagger:
        tagger.tokenizer.prepare()
    text = settings.text or ("text" if tagger else None)
    named = {"prediction": settings.prediction, "output": settings.score, "text": text}
    fields = {field: column for field, column in {**named, **columns}.items() if column}
    attributes = {DIALECT: [DIALECT]} if tagger else {}
    for attribute in settings.group:
        is_one = "+" not in attribute or has_column(data, attribute)
        attributes[attribute] = []
        for column in [attribute] if is_one else map(str.strip, attribute.split("+")):
            field = DIALECT if tagger and column == DIALECT else f"part{len(fields)}"
            attributes[attribute].append(field)
            if field != DIALECT:
                fields[field] = column
    read = fields
    if pipeline:
        read = {field: column for field, column in fields.items() if field != pipeline.answer_field}
        read |= pipeline.fields
    parts = {field: column for field, column in fields.items() if field.startswith("part")}
    if settings.bands and not parts:
        raise InputError("--bands goes with --group.")
    known = [
        *known,
        *(part for name in known for part in name.split("+")),
        *(tagger.classes if tagger else ()),
    ]
    groupings = {field: settings.grouping(column, parts.values(), known) for field, column in parts.items()}
    if reported := fields.get("reported"):
        unbanded = settings.model_copy(update={"bands": {}})
        groupings["reported"] = unbanded.grouping(reported, [reported, *parts.values()], known)
    if "model" in fields:
        groupings["model"] = Grouping(fields["model"])
    recur = not pipeline and all(
        field.startswith(("label", "prediction", "model", "part")) for field in fields
    )
    rows = open_rows(data, read, settings.missing, counted=recur)
    return Table(rows, fields, tagger, attributes, groupings, pipeline, recur)
