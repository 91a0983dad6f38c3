"""Replaces `outputs/` with the results of whichever fairtrack Python finds. Run it only with a release:

    PYTHONPATH=FOLDER_OF_THE_RELEASE python -m tests.released.remake

The kept results are those of commit 5348752, version 0.1.0. They are as it wrote them, but that the pages
and Hadoop's checksums are left out, and that `ROOT` stands for the folder that they were made in.
The inputs are synthetic: invented words in invented dialects.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .commands import COMMANDS, HERE, ROOT, run_all


def hide_root_in_part(part, root):
    table = pq.ParquetFile(part).read()
    columns = [
        pc.replace_substring(column, root, ROOT) if column.type == pa.string() else column
        for column in table.columns
    ]
    if columns == table.columns:
        return
    pq.write_table(pa.table(columns, schema=table.schema), part)
    # A table whose files have other sizes than it lists is taken for a damaged one.
    listing = part.with_name(".written.json")
    written = json.loads(listing.read_bytes())
    written["files"][part.name] = part.stat().st_size
    listing.write_text(json.dumps(written, indent=1))


def keep(root):
    outputs = HERE / "outputs"
    shutil.rmtree(outputs, ignore_errors=True)
    shutil.copytree(root / "outputs", outputs, ignore=shutil.ignore_patterns("*.crc", "report.html"))
    for manifest in outputs.rglob("manifest.json"):
        manifest.write_text(manifest.read_text().replace(str(root), ROOT))
    for part in outputs.rglob("part-*.parquet"):
        hide_root_in_part(part, str(root))


def remake():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(HERE / "inputs", "inputs")
        for name, commands in COMMANDS.items():
            run_all(commands, f"outputs/{name}")
        keep(Path.cwd())


if __name__ == "__main__":
    remake()
