"""`validate-tagger`: from posts to the `markers` table."""

import pandas as pd

from fairtrack.classifiers.tagger.interface import AAE
from fairtrack.classifiers.tagger.loading import load_tagger
from fairtrack.commands.validate_tagger.markers import AAE_MARKERS, count_markers, load_markers, marker_ratios
from fairtrack.commands.validate_tagger.options import ValidateTaggerOptions
from fairtrack.commands.writing import writing
from fairtrack.core.errors import InputError, choices
from fairtrack.core.manifest import Stages
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.rows import Data, open_rows
from fairtrack.report.terminal import print_markers
from fairtrack.runtime import progress


def perform(data: Data, options: ValidateTaggerOptions) -> pd.DataFrame:
    tagger = load_tagger(options.tagger)
    group = options.group or tagger.score_class
    if group not in tagger.classes:
        raise InputError(f"--group {group!r} is no class of this tagger. {choices(group, tagger.classes)}")
    if not options.markers and group != AAE:
        raise InputError(f"The built-in markers are of {AAE}. Give those of {group!r} with --markers FILE.")
    markers = load_markers(options.markers) if options.markers else AAE_MARKERS
    tagger.prepare()
    rows = open_rows(data, {"text": options.text})
    with writing(data, options) as store:
        with progress.step("Tagging posts and counting markers"):
            posts = rows.scan()
            found = count_markers(posts.where("broken IS NULL"), tagger, markers)
            # Spark finds a broken record only while it parses some column.
            read, broken, _ = posts.selectExpr("count(*)", "count(broken)", "count(text)").collect()[0]
        kept = int(found.groupby("marker")["posts"].sum().max()) if len(found) else 0
        reasons = {Reason.BROKEN: broken, Reason.REPEATED_OR_EMPTY: read - broken - kept}
        counts = rejects.account(read, kept, {reason: count for reason, count in reasons.items() if count})
        if not kept:
            raise InputError(f"{rows.name} has no text to tag. {rejects.describe(counts)}")
        rejects.review(counts)
        store.put("markers", marker_ratios(found, group))
        inputs = {"posts": rows.fingerprint, "tagger": tagger.fingerprint}
        store.record(inputs=inputs, markers=list(map(vars, markers)), stages=Stages(markers=counts))
    return store.get_small("markers")


def show(markers: pd.DataFrame, options: ValidateTaggerOptions) -> None:
    print_markers(markers)
