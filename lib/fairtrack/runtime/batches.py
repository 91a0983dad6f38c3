"""Spark's batches of rows, in the size that the work wants."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

# The tokenizer scans each distinct word of a batch once, so it is twice as fast on batches this large.
TEXT_BYTES = 12_000_000


def merged(batches: Iterable[pa.RecordBatch], least_bytes: int) -> Iterator[pa.RecordBatch]:
    waiting, size = [], 0
    for batch in filter(len, batches):
        waiting.append(batch)
        if (size := size + batch.nbytes) >= least_bytes:
            yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()
            waiting, size = [], 0
    if waiting:
        yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()
