import pyarrow as pa
import pytest

from fairtrack.feature_extraction.extractor import Extractor
from fairtrack.feature_extraction.lexicons import read_lexicon
from fairtrack.feature_extraction.settings import FeatureSettings


@pytest.fixture(scope="session")
def measured():
    """The features of posts with no Spark: summed `size` posts at a time, then sorted and added up."""

    def measure(columns, size=10_000, **options):
        settings = FeatureSettings(author="author", **options)
        lexicons = [read_lexicon(path, settings.language) for path in settings.lexicon]
        extractor = Extractor(settings, lexicons, None)
        posts = len(next(iter(columns.values())))
        columns = {"author": ["a"] * posts, "text": [""] * posts} | columns
        table = pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})
        partials = pa.Table.from_batches(map(extractor.partial_sums, table.to_batches(size)))
        found = extractor.features(partials.sort_by("author").to_batches(size))
        return pa.Table.from_batches(found).to_pandas().set_index("author")

    return measure
