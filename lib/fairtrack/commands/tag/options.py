"""The options of `tag`."""

from fairtrack.commands.options import SPARK, GivenTagger, Id, ReadingOptions, Text


class TagOptions(ReadingOptions):
    """Tag posts by dialect, and write the `tags` table."""

    command = "tag"
    needs = SPARK
    writes = ("tags", "rejects")

    tagger: GivenTagger
    id: Id = "id"
    text: Text = "text"
