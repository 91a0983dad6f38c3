import numpy as np
import pytest

from fairtrack.classifiers.tagger.cnn import CnnTagger


@pytest.fixture(scope="session")
def random_tagger():
    """Three classes and untrained weights. No bias is zero, nor the padding's row, so a slip shows."""
    random = np.random.default_rng(0)
    words = ["<user>", "<url>", "😷", *(f"w{number}" for number in range(2500))]
    shapes = {"embedding": (len(words) + 2, 12), "output_kernel": (3 * 37, 3), "output_bias": (3,)}
    for width in (3, 4, 5):
        shapes |= {f"kernel{width}": (width, 12, 37), f"bias{width}": (37,)}
    weights = {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    weights["output_kernel"] /= 2
    return CnnTagger(["Oshka", "Tyru", "Velm"], "Tyru", "tweet", words, weights)


@pytest.fixture(scope="session")
def by_keras(random_tagger):
    """That tagger's probabilities for lists of tokens, from the Keras model, padded to `width`."""
    network = random_tagger.network()
    numbers = {word: number for number, word in enumerate(random_tagger.words, 2)}

    def probabilities(posts, width=300):
        rows = [[numbers.get(token, 1) for token in post] + [0] * (width - len(post)) for post in posts]
        return np.asarray(network(np.array(rows, np.int32)))

    return probabilities


@pytest.fixture
def tagger_folder(random_tagger, save_tagger, tmp_path):
    return save_tagger(random_tagger, tmp_path / "tagger")
