import random

import numpy as np
import pytest

from fairtrack.classifiers.tagger import kernel
from fairtrack.text.tokens import as_token_lists


@pytest.fixture(scope="module")
def posts(random_tagger):
    """From shorter than any window to longer than training reads, with unknown words among them."""
    draw = random.Random(0)
    words = [*random_tagger.words, *["unheard"] * 200]
    return [draw.choices(words, k=length) for length in [*range(1, 13)] * 5 + [50, 300]]


@pytest.fixture(scope="module", params=["int16", "float32", "int16, with rare words"])
def table(request, random_tagger, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "float32":
            patch.setattr(kernel, "TOLERANCE", 1e-5)
        if "rare" in request.param:
            patch.setattr(kernel, "FOLDED_WORDS", 1000)
        folded = kernel.fold(random_tagger.weights, str(tmp_path_factory.mktemp("fold") / "table"))
    assert request.param.startswith(folded.rows.dtype.name)
    return folded


@pytest.fixture(scope="module")
def by_kernel(random_tagger, table):
    encode = random_tagger.vocabulary.encode
    return lambda posts: kernel.probabilities(table, random_tagger.weights, encode(as_token_lists(posts)))


@pytest.mark.slow
def test_the_kernel_gives_what_keras_gives_padded_or_not(posts, table, by_kernel, by_keras):
    expected, within = by_keras(posts), 1e-3 if table.rows.dtype == np.int16 else 1e-5
    # Probabilities that are all near 0 or 1 would agree whatever the kernel did.
    assert np.median(expected.max(axis=1)) < 0.95
    np.testing.assert_allclose(by_kernel(posts), expected, atol=within, rtol=0)
    for post in posts[:6]:
        np.testing.assert_allclose(by_kernel([post]), by_keras([post], len(post)), atol=within, rtol=0)


def test_a_window_of_words_that_all_point_one_way_does_not_overflow(random_tagger, tmp_path):
    weights = {name: np.full_like(values, 0.05) for name, values in random_tagger.weights.items()}
    weights["output_kernel"][:, 0] = 0.1
    posts = random_tagger.vocabulary.encode(as_token_lists([["w1"] * 9]))
    table = kernel.fold(weights, str(tmp_path / "table"))
    ahead = 0.05 * 37 * sum(0.05 + width * 12 * 0.05**2 for width in (3, 4, 5))
    assert table.rows.dtype == np.int16
    assert kernel.probabilities(table, weights, posts)[0, 0] == pytest.approx(
        1 / (1 + 2 * np.exp(-ahead)), abs=1e-4
    )


def test_a_score_does_not_depend_on_the_batch_to_the_last_bit(posts, by_kernel):
    alone = [by_kernel([post])[0].tolist() for post in posts]
    assert by_kernel(posts).tolist() == alone
    assert by_kernel([[], *posts[::-1], []])[1:-1].tolist() == alone[::-1]
    assert by_kernel([]).shape == (0, 3)


def test_the_table_is_written_once_and_takes_24_bytes_a_word_and_filter(random_tagger, tmp_path):
    path = tmp_path / "table"
    kernel.fold(random_tagger.weights, str(path))
    first = path.stat()
    kernel.fold(random_tagger.weights, str(path))
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (first.st_ino, first.st_mtime_ns)
    # The 37 filters are rounded up to a multiple of 32.
    assert first.st_size == 24 * (len(random_tagger.words) + 2) * 64
