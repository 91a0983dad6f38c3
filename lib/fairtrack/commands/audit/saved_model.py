"""`audit --from`: the model that a run saved makes the predictions, and its study gives the defaults."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers import saved
from fairtrack.classifiers.cascade import Cascade
from fairtrack.classifiers.tagger.model import Tagger
from fairtrack.classifiers.tagger.tagging import tag_posts
from fairtrack.commands.audit.settings import AuditSettings
from fairtrack.core.errors import InputError, listing
from fairtrack.core.reasons import Reason
from fairtrack.inputs.groups import Grouping, regrouped
from fairtrack.inputs.labels import as_list, canonical_labels
from fairtrack.inputs.layout import RAW
from fairtrack.inputs.rows import Rows
from fairtrack.inputs.tidying import trimmed
from fairtrack.models.interface import THRESHOLD
from fairtrack.runtime.engines import SparkEngine
from fairtrack.storage.files import read_bytes
from fairtrack.text.encoder import Encoder, embedding_columns

_OWN_ANSWERS = ("prediction", "score", "threshold", "pipeline", "classes", "model")
_GROUP = "study_group"


@dataclass(frozen=True)
class SavedModel:
    REASONS = (Reason.EMPTY_TEXT, Reason.NO_GROUP, Reason.GROUP_NOT_KEPT, Reason.NO_MODEL)
    answer_field = "output"

    cascade: Cascade
    tagger: Tagger | None
    encoders: dict[str, Encoder]
    # Whether the audit is by the study's own groups.
    by_its_groups: bool
    # Of the study's column of groups.
    grouping: Grouping

    @property
    def card(self) -> dict[str, Any]:
        return self.cascade.models[0].card

    @property
    def described(self) -> dict[str, Any]:
        """As `track` records its model."""
        test = self.card["tests"].get("cascade") or self.card["tests"]["task"]
        described = {key: self.card[key] for key in ("within", "model", "mitigation", "groups")}
        return described | {"rates": test["rates"]}

    @property
    def known_groups(self) -> dict[str, list[str]]:
        """They count even with no labelled post, so that the gate cannot pass without them."""
        names = [row["group"] for row in self.described["rates"]]
        return {self.card["groups"]["attribute"]: names} if self.by_its_groups else {}

    @property
    def _needs_group(self) -> bool:
        return any(each.card["needs_group"] for each in self.cascade.models)

    @property
    def _keep(self) -> list[str] | None:
        return self.card["groups"]["keep"] if self.by_its_groups or self._needs_group else None

    @property
    def _features(self) -> dict[str, str]:
        return {f"{RAW}{place}": name for place, name in enumerate(self.cascade.inputs["features"])}

    @property
    def fields(self) -> dict[str, str]:
        reads_group = (self._needs_group or self._keep) and not self.tagger
        return self._features | ({_GROUP: self.card["groups"]["column"]} if reads_group else {})

    def with_its_groups(self, rows: Rows) -> Rows:
        return regrouped(rows, _GROUP, self.grouping, checks_map=False) if _GROUP in self.fields else rows

    def apply(self, engine: SparkEngine, table: DataFrame) -> DataFrame:
        """Adds the score as `output`, and where that is null for a known reason, `refusal` and `refused`."""
        view = engine.add(self._scored(self._as_posts(table)))
        scored = engine.spark.table(engine.view(f"SELECT * FROM {view}", keep=True))
        if mistake := scored.where("mistake IS NOT NULL").first():
            raise InputError(mistake.mistake)
        unscored = F.when(F.col("score").isNull(), Reason.NO_MODEL)
        return scored.select(
            *(F.col("row")[name].alias(name) for name in table.columns if name not in self.fields),
            F.col("score").cast("string").alias("output"),
            F.coalesce("refusal", unscored).alias("refusal"),
            F.lit(None).cast("string").alias("refused"),
        )

    def _as_posts(self, table: DataFrame) -> DataFrame:
        """What the models read, beside the whole `row` and a `refusal` for one that they cannot take."""
        null = F.lit(None).cast("string")
        text, group, row_id = (
            F.col(name) if name in table.columns else null for name in ("text", _GROUP, "id")
        )
        posts = table.select(
            F.struct("*").alias("row"),
            text.alias("text"),
            group.alias("group"),
            F.array(*self._features or [null]).alias("features"),
            # A mitigation may draw a coin by the id, which must not depend on the order of the rows.
            F.coalesce(row_id, F.md5(F.to_json(F.struct(text, *self._features)))).alias("id"),
        )
        if self.tagger and (self._needs_group or self._keep):
            posts = tag_posts(posts, self.tagger, ["row", "features", "id"]).drop("score")
            posts = posts.withColumn("text", F.col("row.text"))
        refusal = (
            F.when(trimmed(F.col("text")).isNull() & F.lit(self.cascade.inputs["text"]), Reason.EMPTY_TEXT)
            .when(F.col("group").isNull() & F.lit(self._needs_group), Reason.NO_GROUP)
            .when(~F.col("group").isin(self._keep) if self._keep else F.lit(False), Reason.GROUP_NOT_KEPT)
        )
        wanted = refusal.isNull() & F.col("row.broken").isNull() & F.col("row.label").isNotNull()
        return posts.withColumns({"refusal": refusal, "wanted": wanted})

    def _scored(self, posts: DataFrame) -> DataFrame:
        schema = posts.select("row", "refusal").schema.add("score", "double").add("mistake", "string")
        shared = posts.sparkSession.sparkContext.broadcast(Cascade(self.cascade.models))
        columns = embedding_columns(self.encoders)

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                scores, mistake = shared.value.score_batch(batch, batch.column("wanted"), columns)
                added = [pa.array(scores.min(axis=0), from_pandas=True), mistake]
                yield pa.record_batch([batch.column("row"), batch.column("refusal"), *added], schema.names)

        return self.cascade.with_inputs(posts, self.encoders).mapInArrow(run, schema)


def _models_folder(run: str) -> str:
    return f"{run}/{saved.MODELS}" if saved.has_models(f"{run}/{saved.MODELS}") else run


def tagger_folder(run: str) -> str:
    return f"{_models_folder(run)}/{saved.TAGGER}"


def task_of(run: str, task: str | None) -> str:
    """The one that is named, or else the run's only one."""
    models = _models_folder(run)
    if task is not None or not saved.has_models(models):
        # Loading says what is wrong with the folder.
        return task or ""
    try:
        tasks = list(json.loads(read_bytes(f"{models}/{saved.INDEX}"))["tasks"])
    except (ValueError, KeyError, TypeError):
        return ""
    if len(tasks) != 1:
        raise InputError(f"Give --task. {models} has models for {listing(tasks)}.")
    return tasks[0]


def open_saved(options: Mapping[str, Any]) -> tuple[AuditSettings, SavedModel]:
    """`options` are those that were given to the command. The study fills in the rest."""
    if clash := [f"--{name}" for name in _OWN_ANSWERS if name in options]:
        raise InputError(f"With --from, the saved model makes the predictions. Leave out {', '.join(clash)}.")
    run, task = options["run"], task_of(options["run"], options.get("task"))
    models, tagger = saved.load_cascade(run, task)
    cascade, groups, label = Cascade(models), models[0].card["groups"], models[0].card["label"]
    defaults = {"label": label["column"], "score": "score", "threshold": THRESHOLD}
    positive = canonical_labels(options.get("positive", label["positive"]))
    if positive & canonical_labels(label["negative"]):
        raise InputError(
            f"--positive is {listing(as_list(options['positive']))}, which the model of {task!r} takes for "
            f"negative. Give the label that stands for its {listing(as_list(label['positive']))}."
        )
    if positive == canonical_labels(label["positive"]):
        defaults |= {"positive": label["positive"], "negative": label["negative"]}
    if cascade.inputs["text"]:
        defaults["text"] = "text"
    if not (options.get("group") or options.get("tagger")):
        defaults |= {"tagger": tagger_folder(run)} if tagger else {"group": [groups["column"]]}
    settings = AuditSettings.given(**{**defaults, **options, "task": task})
    settings = cascade.as_in_its_study(
        settings, [part.strip() for name in settings.group for part in (name, *name.split("+"))]
    )
    for tokenizer in [cascade.tokenizer] * cascade.inputs["text"] + ([tagger.tokenizer] if tagger else []):
        tokenizer.prepare()
    by_its_groups = settings.tagger == tagger_folder(run) if tagger else groups["column"] in settings.group
    column = groups["column"] or ""
    own = cascade.as_in_its_study(settings.model_copy(update={"bands": {}}), [column])
    grouping = own.grouping(column, [column, *settings.group], cascade.groups)
    return settings, SavedModel(cascade, tagger, cascade.open_encoders(), by_its_groups, grouping)
