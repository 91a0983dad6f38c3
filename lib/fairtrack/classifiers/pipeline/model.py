"""Applies a Spark ML or Spark NLP pipeline to the rows of an audit, and loses none of them."""

from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers.pipeline.classes import GIVE_CLASSES
from fairtrack.classifiers.pipeline.folder import first_line
from fairtrack.classifiers.pipeline.inputs import Input, inputs_of, stages_of
from fairtrack.classifiers.pipeline.outputs import Output, output_of
from fairtrack.commands.audit.settings import AuditSettings
from fairtrack.core.errors import InputError, choices, listing
from fairtrack.core.reasons import Reason
from fairtrack.inputs.groups import values_in
from fairtrack.inputs.labels import canonical_label
from fairtrack.inputs.layout import RAW
from fairtrack.inputs.rows import Data, column_names, has_column
from fairtrack.runtime import progress
from fairtrack.runtime.engines import SparkEngine

_KEY = "fairtrack_key"
_VECTORS = (
    "Only text and numbers are read, so the stages that make a vector or an array must be in the pipeline."
)


@dataclass(frozen=True)
class Pipeline:
    REASONS = (
        Reason.EMPTY_INPUT,
        Reason.INPUT_NOT_A_NUMBER,
        Reason.UNKNOWN_CATEGORY,
        Reason.DROPPED_BY_PIPELINE,
        Reason.SEVERAL_ANSWERS,
        Reason.NO_POSITIVE_SCORE,
    )

    stages: list[Any]
    # By their fields in the table.
    inputs: dict[str, Input]
    # The input's column for each of those fields.
    fields: dict[str, str]
    constants: dict[str, str]
    output: Output

    @property
    def answer_field(self) -> str:
        return "output" if self.output.settings.score else "prediction"

    def apply(self, engine: SparkEngine, table: DataFrame) -> DataFrame:
        """Adds the `answer_field`, and where that is null for a known reason, `refusal` and `refused`."""
        read = engine.view(f"SELECT * FROM {engine.add(table)}", keep=True)
        self._check_labels(engine, read)
        rows = engine.spark.table(read)
        types = {field: one.spark_type(rows, field) for field, one in self.inputs.items()}
        faults = [fault for field, one in self.inputs.items() for fault in one.faults(field, types[field])]
        null = F.lit(None).cast("string")
        rows = rows.withColumns(
            {
                # Rows may have no id, and a position would change if Spark had to read them again.
                _KEY: F.sha2(F.to_json(F.struct(*self.inputs)), 256),
                "refusal": F.coalesce(*(F.when(when, why) for when, why, _ in faults), null),
                "refused": F.coalesce(*(F.when(when, shown) for when, _, shown in faults), null),
            }
        )
        usable = rows.where("broken IS NULL AND label IS NOT NULL AND refusal IS NULL")
        if usable.isEmpty():
            # Some stages fail on no rows. The audit goes on to say why there are none.
            return rows.withColumn(self.answer_field, null).drop(_KEY, *self.inputs)
        # Counted partitions, or Spark would leave a small input and a slow model to one core.
        cores = engine.spark.sparkContext.defaultParallelism
        distinct = usable.select(_KEY, *self.inputs).repartition(
            max(cores, rows.rdd.getNumPartitions()), _KEY
        )
        given = distinct.dropDuplicates([_KEY]).select(
            _KEY,
            *(one.value(field, types[field]).alias(one.name) for field, one in self.inputs.items()),
            *(F.lit(value).alias(name) for name, value in self.constants.items()),
        )
        answered = self._transform(given)
        found = F.array_distinct(F.flatten(F.collect_list(self.output.answers(answered))))
        joined = rows.join(answered.groupBy(_KEY).agg(found.alias("answers")), _KEY, "left")
        several = F.size("answers") > 1
        refusal = F.when(F.col("answers").isNull(), Reason.DROPPED_BY_PIPELINE).when(
            several, Reason.SEVERAL_ANSWERS
        )
        if self.output.settings.score:
            refusal = refusal.when(F.size("answers") == 0, Reason.NO_POSITIVE_SCORE)
        return joined.withColumns(
            {
                self.answer_field: F.when(~several, F.get("answers", 0)),
                "refusal": F.coalesce("refusal", refusal),
            }
        ).drop(_KEY, "answers", *self.inputs)

    def _transform(self, rows: DataFrame) -> DataFrame:
        wanted = {_KEY, self.output.column}
        for stage in self.stages:
            try:
                after = stage.transform(rows)
            except (AnalysisException, IllegalArgumentException, Py4JJavaError) as error:
                raise InputError(
                    f"The pipeline's stage {stage.uid} cannot take the input: {first_line(error)}. {_VECTORS}"
                ) from None
            # A Finisher drops the annotations.
            if wanted <= set(rows.columns) and not wanted <= set(after.columns):
                break
            if _KEY not in after.columns:
                raise InputError(
                    f"The pipeline's stage {stage.uid} drops the columns that it does not know, so its "
                    "answers cannot be matched with their labels. In SQL, select * as well."
                )
            rows = after
        if self.output.column not in rows.columns:
            raise InputError(f"The pipeline does not write {self.output.column!r} for this input.")
        return rows

    def _check_labels(self, engine: SparkEngine, rows: str) -> None:
        """Labels 1 and 2 share a 1 with the classes 0 and 1, which need not be the same thing."""
        classes, settings = self.output.classes, self.output.settings
        if not classes:
            return
        labels = values_in(engine, rows, "label")
        known, positive = set(map(canonical_label, classes)), canonical_label(settings.first_positive)
        others = set(map(canonical_label, labels)) - {positive}
        if positive not in known or (others and not others & known):
            raise InputError(
                f"--label {settings.label} holds {listing(labels, 10)}, and --positive is "
                f"{settings.first_positive!r}, but the pipeline's classes are {listing(classes)}. "
                f"{GIVE_CLASSES}"
            )
        meanings = ", ".join(f"{number} is {name!r}" for number, name in enumerate(classes[:10]))
        progress.say(f"Of the pipeline's classes, {meanings}.")


def open_pipeline(model: PipelineModel, data: Data, settings: AuditSettings) -> Pipeline:
    """Check that `data` has what `model` reads, and that its answers can be told in the labels' values."""
    stages, available = stages_of(model), column_names(data)
    output = output_of(stages, settings)
    found, constants = inputs_of(stages, list(dict.fromkeys([*available, "text"])))
    if not found:
        raise InputError(f"The pipeline reads none of the input's columns, which are {listing(available)}.")
    inputs = {f"{RAW}{number}": one for number, one in enumerate(found)}
    fields = {field: one.name for field, one in inputs.items()}
    texts = [field for field, one in inputs.items() if one.is_text]
    for field, one in inputs.items():
        # With --text tweet.text, the input's `tweet` is a record and not the text.
        is_record = texts == [field] and (settings.text or "").startswith(f"{one.name}.")
        if not is_record and (one.name in available or has_column(data, one.name)):
            if texts == [field] and settings.text and settings.text.casefold() != one.name.casefold():
                progress.warn(
                    f"The pipeline reads its own column {one.name!r}, and not --text {settings.text}."
                )
        elif texts == [field] and (settings.text or has_column(data, "text")):
            fields[field] = settings.text or "text"
        else:
            is_plain = one.is_text or one.is_number or one.categories
            hint = " Name the column of the text with --text." if texts == [field] else ""
            raise InputError(
                f"The pipeline reads a column {one.name!r} that the input does not have. "
                f"{choices(one.name, available, 'Its columns')}{hint if is_plain else ' ' + _VECTORS}"
            )
    return Pipeline(stages, inputs, fields, constants, output)
