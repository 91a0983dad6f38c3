"""`report`: writes a folder's page again, or the page across a folder of intervals."""

import pandas as pd

from fairtrack.commands.interval.layout import holds_intervals
from fairtrack.commands.report.history import gather_intervals
from fairtrack.commands.report.options import ReportOptions
from fairtrack.core.errors import InputError
from fairtrack.core.manifest import Stages
from fairtrack.core.outputs import REPORT_FILES
from fairtrack.report.pages import example_ids, print_summary, report_files
from fairtrack.storage.results import SMALL_TABLES, Results, load_results, results_in
from fairtrack.storage.stores import Folder, replacing
from fairtrack.storage.swap import settle
from fairtrack.text.tweets import masked


def perform(_: None, options: ReportOptions) -> Results:
    settle(path := options.folder)
    if holds_intervals(path):
        # Nothing in an interval's own folder is touched.
        with replacing(path, "report", [*SMALL_TABLES["report"], *REPORT_FILES]) as folder:
            entry, tables = gather_intervals(path)
            for name, table in tables.items():
                folder.put(name, table)
            folder.record(stages=Stages(report=entry))
            folder.put_files(report_files(results := results_in(folder)))
        return results
    with replacing(path, load_results(path).record.command, (), in_part=True) as folder:
        results = results_in(folder)
        with_texts = options.examples and results.record.command != "track"
        folder.put_files(report_files(results, _texts(results, folder) if with_texts else None))
    return results


def show(results: Results, options: ReportOptions) -> None:
    if results.record.command == "report":
        print_summary(results, options.folder)
    print(f"The report is {options.folder}/report.html")


def _texts(results: Results, folder: Folder) -> pd.DataFrame:
    """The only text of posts that a report may hold."""
    if not (results.record.stages.read and folder.has("work/posts")):
        raise InputError(
            f"--examples needs the posts that `fairtrack run` keeps, and {folder.path} holds the results of "
            f"`{results.record.command}` with no work/posts."
        )
    if not results.record.stages.read.text:
        raise InputError(f"--examples shows the text of posts, and the study in {folder.path} read none.")
    posts = folder.get("work/posts")
    texts = posts.where(posts["id"].isin(example_ids(results))).select("id", "text").toPandas()
    return texts.assign(text=texts["text"].map(masked))
