"""A study's posts with their texts, authors and features, which are read from the input and never written."""

from contextlib import ExitStack
from functools import cached_property

from pyspark import StorageLevel
from pyspark.sql import DataFrame

from fairtrack.inputs import rejects
from fairtrack.inputs.posts import Posts, read_posts
from fairtrack.inputs.rows import Rows


class Texts(ExitStack):
    """A job reads them once, when a stage first asks. Spark keeps them until the block ends."""

    def __init__(self, rows: Rows, max_rejects: float) -> None:
        super().__init__()
        self._rows, self._max_rejects = rows, max_rejects
        self._whole = self.enter_context(ExitStack())
        self._labelled: DataFrame | None = None

    @cached_property
    def posts(self) -> Posts:
        return self._whole.enter_context(read_posts(self._rows, self._max_rejects))

    def of(self, examples: DataFrame) -> DataFrame:
        """The posts of the study's examples. No later stage needs the others, so their cache is let go."""
        if self._labelled is None:
            ids = examples.select("id").distinct()
            self._labelled = self.posts.kept.join(ids, "id", "left_semi").persist(StorageLevel.DISK_ONLY)
            self.callback(self._labelled.unpersist)
            rejects.account(ids.count(), self._labelled.count(), {})
            self._whole.close()
        return self._labelled
