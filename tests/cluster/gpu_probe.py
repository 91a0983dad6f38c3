"""A job that sends probes the way that fits are sent, and saves what each saw. Its argument is a folder."""

import json
import os
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext

from fairtrack.core.words import Run
from fairtrack.runtime.scheduling import Job, run_jobs
from fairtrack.runtime.session import spark_session

folder, together = Path(sys.argv[1]), int(sys.argv[2])


def prepare():
    def probe(run):
        started = time.time()
        if run.model == "network":
            # Each waits until as many have begun as the cluster should hold at once.
            (folder / f"began-{run.seed}").touch()
            while len(list(folder.glob("began-*"))) < together and time.time() < started + 120:
                time.sleep(0.1)
            time.sleep(1)
        seen = {"visible": os.environ["CUDA_VISIBLE_DEVICES"], "started": started, "ended": time.time()}
        return pa.Table.from_pylist([{"model": run.model, **seen}])

    return probe


context, rows = spark_session().sparkContext, []
jobs = [
    Job([Run("task", model, "natural", "none", 0, seed)], prepare, (), model == "network")
    for model in ("network", "svm")
    for seed in range(8)
]
failures = run_jobs(jobs, lambda _, content: rows.extend(pq.read_table(pa.BufferReader(content)).to_pylist()))
assert not failures, failures
others = context.parallelize(range(4), 4).flatMap(lambda _: list(TaskContext.get().resources())).collect()
(folder / "seen.json").write_text(json.dumps({"fits": rows, "resources_of_other_stages": others}))
