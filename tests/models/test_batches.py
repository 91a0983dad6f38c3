import numpy as np

from fairtrack.models.cnn import Cnn
from fairtrack.text.tokens import Encoded


def test_an_epoch_has_each_post_once_beside_its_label_and_little_padding():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 60, 1000)
    # Every word of a post is its label, so a row tells which post it is.
    labels = np.arange(2, 1002)
    posts = Encoded(np.repeat(labels, lengths), np.concatenate([[0], np.cumsum(lengths)]))
    model = Cnn(batch_size=16, max_tokens=50)
    batches = [(words, labels[rows]) for words, rows in model.training_batches(posts, random)]
    rows = {label: row[row > 0].tolist() for batch in batches for row, label in zip(*batch, strict=True)}
    assert rows == {label: [label] * min(length, 50) for label, length in zip(labels, lengths, strict=True)}
    assert sum(len(words) for words, _ in batches) == 1000
    assert sum(words.size for words, _ in batches) < 1.15 * np.minimum(lengths, 50).sum()
