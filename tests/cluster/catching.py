"""Freezes a process in the middle of a fit or of a write, so that a kill lands there and not by luck."""

import signal
from contextlib import suppress
from pathlib import Path

import psutil

from .processes import Running
from .standalone import Standalone


def is_frozen(process: psutil.Process) -> bool:
    return process.status() == psutil.STATUS_STOPPED


def watching_fits(note: Path) -> dict[str, Path]:
    """Settings for a job that `catch_training` is to catch."""
    watch = Path(__file__).parent / "watch"
    return {"spark.executorEnv.PYTHONPATH": watch, "spark.executorEnv.CAUGHT_TRAINING": note}


def catch_training(cluster: Standalone, job: Running, note: Path) -> psutil.Process:
    """A Python worker, frozen within a training step."""

    def ask_all() -> bool:
        for executor in cluster.executors():
            with suppress(psutil.NoSuchProcess):
                for child in executor.children(recursive=True):
                    if "pyspark.daemon" in child.cmdline():
                        child.send_signal(signal.SIGURG)
        return note.is_symlink()

    job.wait_until(ask_all, "a worker trains a network")
    worker = psutil.Process(int(str(note.readlink())))
    job.wait_until(lambda: is_frozen(worker), "that worker stands still")
    return worker


def catch_writing(cluster: Standalone, job: Running, out: Path, table: str) -> tuple[psutil.Process, Path]:
    """An executor, frozen while it has a Parquet file of `table` open, and that file."""
    aside = (out / "work/.unfinished").resolve()

    def freeze_writer() -> tuple[psutil.Process, Path] | None:
        executors = cluster.executors()
        for executor in executors:
            executor.suspend()
        for executor in executors:
            job.wait_until(lambda executor=executor: is_frozen(executor), "it stands still", pause=0.001)
        held = [(executor, Path(file.path)) for executor in executors for file in executor.open_files()]
        writers = [
            (each, file) for each, file in held if file.match(f"{table}/_temporary/*/_temporary/*/*.parquet")
        ]
        caught = writers[0] if writers else None
        for executor in executors:
            if not caught or executor != caught[0]:
                executor.resume()
        return caught

    def look() -> tuple[psutil.Process, Path] | None:
        # Folders come and go while they are listed.
        with suppress(FileNotFoundError):
            if any(aside.glob(f"*/{table}/_temporary/*/_temporary/attempt_*/part-*.parquet")):
                return freeze_writer()
        return None

    return job.wait_until(look, f"an executor writes {table}", pause=0.003)
