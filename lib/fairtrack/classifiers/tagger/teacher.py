"""The demographic language model of Blodgett, Green and O'Connor, which labels posts for the tagger."""

import io
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import njit

from fairtrack.core.errors import InputError
from fairtrack.runtime import progress
from fairtrack.storage.files import absolute, file_system, read_bytes
from fairtrack.text.tokens import FIRST_WORD, Vocabulary

PUBLISHED = "twitteraae"
COMMIT = "db4d6d126ca26b9bb9a70d7ce18bdd5833077523"
DOWNLOAD_FROM = f"https://raw.githubusercontent.com/slanglab/twitteraae/{COMMIT}/model/"
WORDS_FILE, COUNTS_FILE = "model_vocab.txt", "model_count_table.txt"
CHECKSUMS = {
    WORDS_FILE: "6ef8e0ed59ed13776ad015a7dc14a0dd26a24ce9f6906edf860dfe40bf679133",
    COUNTS_FILE: "9907158995bea09301022050736bb91dda71bd577af9d3e643ae434d5c3fbf4e",
}
# The columns of the count table.
AFRICAN_AMERICAN, HISPANIC, ASIAN, WHITE = range(4)

_SWEEPS = 4
_PRIOR = 1.0
_MIN_KNOWN_SHARE = 0.2


@dataclass(frozen=True)
class Teacher:
    vocabulary: Vocabulary
    # p(word | population), normalised over the four populations.
    likelihoods: np.ndarray

    def shares(self, tokens: pa.ListArray) -> np.ndarray:
        """Four shares a post; NaN where the model knows under a fifth of the tokens."""
        posts = self.vocabulary.encode(tokens)
        return _infer(self.likelihoods, posts.words - FIRST_WORD, posts.offsets)


@njit(nogil=True)
def _infer(likelihoods: np.ndarray, words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Zero-order collapsed variational Bayes. An unknown word has a negative number."""
    shares = np.full((len(offsets) - 1, likelihoods.shape[1]), np.nan)
    for post in range(len(shares)):
        tokens = words[offsets[post] : offsets[post + 1]]
        known = tokens[tokens >= 0]
        if len(known) == 0 or len(known) / len(tokens) < _MIN_KNOWN_SHARE:
            continue
        beliefs = likelihoods[known]
        total = beliefs.sum(axis=0)
        for _ in range(_SWEEPS):
            for at, word in enumerate(known):
                total -= beliefs[at]
                belief = likelihoods[word] * (total + _PRIOR)
                beliefs[at] = belief / belief.sum()
                total += beliefs[at]
        shares[post] = total / total.sum()
    return shares


def download(base_url: str, checksums: dict[str, str]) -> str:
    """Fetch the files that the cache lacks, check them, and return their folder."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    cache = pooch.create(
        pooch.os_cache("fairtrack") / COMMIT, base_url, registry=checksums, env="FAIRTRACK_CACHE"
    )
    try:
        cache.abspath.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{cache.abspath} cannot be written: {error.strerror}. Set FAIRTRACK_CACHE to another folder."
        ) from None
    for name in checksums:
        try:
            cache.fetch(name)
        except ValueError:
            raise InputError(
                f"{base_url}{name} does not have the pinned SHA-256 checksum, and was discarded."
            ) from None
        except OSError as error:
            raise InputError(
                f"{base_url}{name} cannot be downloaded ({type(error).__name__}). "
                f"Get {' and '.join(checksums)} some other way, and give their folder to --teacher."
            ) from None
    return str(cache.abspath)


def load_teacher(folder: str) -> Teacher:
    if folder == PUBLISHED:
        with progress.step("Fetching the TwitterAAE model"):
            folder = download(DOWNLOAD_FROM, CHECKSUMS)
    folder = absolute(folder)
    if missing := [name for name in CHECKSUMS if not file_system(folder).exists(f"{folder}/{name}")]:
        raise InputError(
            f"--teacher {folder} has no {' and no '.join(missing)}. "
            f"Give the TwitterAAE model's folder, or `{PUBLISHED}` to download it."
        )
    lines, table = read_bytes(f"{folder}/{WORDS_FILE}"), read_bytes(f"{folder}/{COUNTS_FILE}")
    try:
        # Lines are cut as bytes: some words hold characters that Unicode counts as line ends.
        words = [line.decode().rpartition("\t")[2] for line in lines.splitlines()]
        counts = np.loadtxt(io.BytesIO(table), ndmin=2)
        if counts.shape != (len(words), 4):
            raise ValueError(
                f"{len(words):,} words, but {counts.shape[0]:,} rows of {counts.shape[1]} counts"
            )
        if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.any(axis=0).all()):
            raise ValueError("its counts must be numbers from 0 up, and no column may be all zeros")
    except ValueError as error:
        raise InputError(f"--teacher {folder} is not the TwitterAAE model: {error}.") from None
    likelihoods = (counts + 1) / counts.sum(axis=0)
    return Teacher(Vocabulary(words), likelihoods / likelihoods.sum(axis=1, keepdims=True))


AAE, SAE = "AAE", "SAE"
