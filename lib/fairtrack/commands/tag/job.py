"""`tag`: from files of posts to the `tags` table."""

from typing import Any

from fairtrack.classifiers.tagger.model import load_tagger
from fairtrack.classifiers.tagger.tagging import tag_posts, untagged
from fairtrack.core.errors import InputError
from fairtrack.core.values import MAX_REJECTS
from fairtrack.inputs import losses, rejects
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rows import open_rows
from fairtrack.inputs.source import Source
from fairtrack.runtime import progress
from fairtrack.storage.manifest import writing_to
from fairtrack.storage.stores import Folder


def tag_files(
    source: Source,
    fields: dict[str, str],
    tagger_folder: str,
    out: str,
    max_rejects: float = MAX_REJECTS,
) -> dict[str, Any]:
    """Write `tags`, `rejects` and the manifest, and return the manifest's entry."""
    tagger = load_tagger(tagger_folder)
    tagger.tokenizer.prepare()
    rows = open_rows(source, fields)
    with writing_to(out, "tag", ["tags", "rejects"]) as manifest:
        manifest.save(
            settings=source.model_dump() | fields | {"tagger": tagger_folder},
            inputs={"posts": rows.fingerprint, "tagger": tagger.fingerprint},
            stages={},
        )
        for table in ("tags", "rejects"):
            Folder(out).delete(table)
        with progress.step("Tagging posts"), read_posts(rows, max_rejects=max_rejects) as posts:
            tags = Folder(out).put("tags", tag_posts(posts.kept, tagger))
            groups = dict(tags.groupBy("group").count().collect())
            left_out = posts.rejects
            if groups.pop(None, 0):
                left_out = left_out.unionByName(untagged(posts.kept, tags, "tag"))
            counts = rejects.tally(posts.read, sum(groups.values()), Folder(out).put("rejects", left_out))
        try:
            losses.check_share(counts, max_rejects)
        except InputError:
            Folder(out).delete("tags")
            raise
        counts["groups"] = {name: groups.get(name, 0) for name in tagger.classes}
        manifest.save(stages={"tag": counts})
    if counts["rejected"]:
        progress.warn(rejects.describe(counts, "rows"))
    return counts
