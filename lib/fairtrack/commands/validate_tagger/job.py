"""`validate-tagger`: from posts to the `markers` table."""

import pandas as pd

from fairtrack.classifiers.tagger.model import load_tagger
from fairtrack.commands.train_tagger.weak_labels import AAE
from fairtrack.commands.validate_tagger.markers import AAE_MARKERS, count_markers, load_markers, marker_ratios
from fairtrack.core.errors import InputError, choices
from fairtrack.core.reasons import Reason
from fairtrack.core.schemas import conformed
from fairtrack.inputs import rejects
from fairtrack.inputs.rows import Data, open_rows
from fairtrack.runtime import progress
from fairtrack.storage.manifest import writing_to
from fairtrack.storage.small_tables import write_small


def validate_tagger(
    source: Data, text: str, folder: str, markers_file: str | None, group: str | None, out: str | None
) -> pd.DataFrame:
    tagger = load_tagger(folder)
    group = group or tagger.score_class
    if group not in tagger.classes:
        raise InputError(f"--group {group!r} is no class of this tagger. {choices(group, tagger.classes)}")
    if not markers_file and group != AAE:
        raise InputError(f"The built-in markers are of {AAE}. Give those of {group!r} with --markers FILE.")
    markers = load_markers(markers_file) if markers_file else AAE_MARKERS
    tagger.tokenizer.prepare()
    rows = open_rows(source, {"text": text})
    with writing_to(out, "validate-tagger", ["markers"]) as manifest:
        with progress.step("Tagging posts and counting markers"):
            posts = rows.scan()
            counts = count_markers(posts.where("broken IS NULL"), tagger, markers)
            # Spark finds a broken record only while it parses some column.
            read, broken, _ = posts.selectExpr("count(*)", "count(broken)", "count(text)").collect()[0]
        kept = int(counts.groupby("marker")["posts"].sum().max()) if len(counts) else 0
        reasons = {Reason.BROKEN: broken, Reason.REPEATED_OR_EMPTY: read - broken - kept}
        tally = rejects.account(read, kept, {reason: count for reason, count in reasons.items() if count})
        if not kept:
            raise InputError(f"{rows.name} has no text to tag. {rejects.describe(tally, 'rows')}")
        if tally["rejected"]:
            progress.warn(rejects.describe(tally, "rows"))
        table = conformed(marker_ratios(counts, group), "markers")
        if manifest:
            manifest.save(stages={})
            write_small(table, "markers", f"{out}/markers")
            inputs = {"posts": rows.fingerprint, "tagger": tagger.fingerprint}
            manifest.save(
                inputs=inputs, markers=[vars(marker) for marker in markers], stages={"markers": tally}
            )
    return table
