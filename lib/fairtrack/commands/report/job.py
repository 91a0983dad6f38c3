"""`report`: writes a folder's page again, or the page across a folder of intervals."""

from fairtrack.commands.interval.layout import holds_intervals
from fairtrack.commands.report.history import gather_intervals
from fairtrack.commands.report.options import ReportOptions
from fairtrack.core.manifest import Stages
from fairtrack.core.outputs import REPORT_FILES
from fairtrack.report.pages import print_summary, report_files
from fairtrack.runtime.session import SparkFrame
from fairtrack.storage.results import SMALL_TABLES, Results, load_results, results_in
from fairtrack.storage.stores import replacing
from fairtrack.storage.swap import settle


def perform(posts: SparkFrame | None, options: ReportOptions) -> Results:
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
        texts = None
        if options.examples and results.record.command != "track":
            # It needs Spark, and the rest does not.
            from fairtrack.commands.report.examples import example_texts

            texts = example_texts(results, folder, posts)
        folder.put_files(report_files(results, texts))
    return results


def show(results: Results, options: ReportOptions) -> None:
    if results.record.command == "report":
        print_summary(results, options.folder)
    print(f"The report is {options.folder}/report.html")
