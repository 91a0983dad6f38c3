"""`tag`: from files of posts to the `tags` table."""

from fairtrack.classifiers.tagger.interface import AS_TAGS
from fairtrack.classifiers.tagger.loading import load_tagger
from fairtrack.commands.tag.options import TagOptions
from fairtrack.commands.writing import writing
from fairtrack.core.manifest import Stages, Tagged
from fairtrack.inputs import rejects
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rows import Data, open_rows
from fairtrack.report.terminal import print_tags
from fairtrack.runtime import progress
from fairtrack.runtime.engines import SparkEngine


def perform(data: Data, options: TagOptions) -> Tagged:
    tagger = load_tagger(options.tagger)
    tagger.prepare()
    rows = open_rows(data, {"id": options.id, "text": options.text}, options.missing)
    with writing(data, options) as store, SparkEngine() as engine:
        with progress.step("Tagging posts"), read_posts(rows, options.max_rejects) as posts:
            tagged = engine.kept(tagger.over(posts.kept, ["id", "source"], AS_TAGS | {"reason": "reason"}))
            store.put("tags", tagged)
            groups = dict(store.get("tags").groupBy("group").count().dropna().collect())
            store.put("rejects", posts.rejects.unionByName(rejects.rejected(tagged, "tag")))
            counts = rejects.tally(posts.read, sum(groups.values()), store.get("rejects"))
        rejects.review(counts, options.max_rejects)
        entry = Tagged(**dict(counts), groups={name: groups.get(name, 0) for name in tagger.classes})
        store.record(
            inputs={"posts": rows.fingerprint, "tagger": tagger.fingerprint}, stages=Stages(tag=entry)
        )
    return entry


def show(counts: Tagged, options: TagOptions) -> None:
    print_tags(counts)
    print(f"The tables are in {options.out}")
