import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest
from fairtrack.classifiers.tagger.teacher import COUNTS_FILE, WORDS_FILE, download, load_teacher

from fairtrack import InputError
from fairtrack.classifiers.tagger import teacher
from fairtrack.text.tokens import as_token_lists

pytestmark = pytest.mark.slow

# The second word holds a character that Unicode counts as a line end.
FILES = {WORDS_FILE: "10\tzoka\n10\ta\x85b\n20\tveli\n".encode(), COUNTS_FILE: b"7 1 1 1\n2 4 4 0\n1 5 5 9\n"}
CHECKSUMS = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    for name, content in FILES.items():
        (tmp_path / "model" / name).write_bytes(content)
    return tmp_path / "model"


def test_the_published_checks(shared):
    model = load_teacher(str(shared / "data/twitteraae-model"))
    expected = [
        [0.16603718, 0.27450171, 0.22886004, 0.33060107],
        [0.84294438, 0.13214934, 0.00011191, 0.02479437],
    ]
    shares = model.shares(as_token_lists([["hello", "there"], ["af"] * 3]))
    np.testing.assert_allclose(shares, expected, atol=1e-8, rtol=0)


def test_the_pinned_checksums_are_those_of_the_published_files(shared):
    for name, checksum in teacher.CHECKSUMS.items():
        assert hashlib.sha256((shared / "data/twitteraae-model" / name).read_bytes()).hexdigest() == checksum


def test_there_is_no_answer_where_under_a_fifth_of_the_tokens_are_known(folder):
    posts = [["veli"], ["zoka", *["?"] * 4], ["zoka", *["?"] * 5], []]
    shares = load_teacher(str(folder)).shares(as_token_lists(posts))
    # A single known word has its counts plus one, normalised, since every column sums to 10.
    np.testing.assert_allclose(shares[:2], [np.array([2, 6, 6, 10]) / 24, np.array([8, 2, 2, 2]) / 14])
    assert np.isnan(shares[2:]).all()


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        ("1 1 1 1\n", "3 words, but 1 rows"),
        ("1 1 1\n" * 3, "rows of 3 counts"),
        ("<html>\n", "could not convert"),
        ("1 1 1 0\n" * 3, "counts"),
        ("1 1 1 nan\n" * 3, "counts"),
        ("1 1 1 9\n1 1 1 -5\n1 1 1 1\n", "counts"),
    ],
)
def test_a_damaged_count_table(folder, counts, said):
    (folder / COUNTS_FILE).write_text(counts)
    with pytest.raises(InputError, match=f"not the TwitterAAE model: .*{said}"):
        load_teacher(str(folder))


@pytest.fixture
def site(folder, tmp_path, monkeypatch):
    """Serves `folder`, and notes what is asked of it. The cache is empty."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path.lstrip("/"))

    monkeypatch.setenv("FAIRTRACK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(
            url=f"http://127.0.0.1:{server.server_port}/", asked=asked, cache=tmp_path / "cache"
        )
        server.shutdown()


def test_the_published_name_downloads_once_into_the_cache(site, monkeypatch):
    monkeypatch.setattr(teacher, "DOWNLOAD_FROM", site.url)
    monkeypatch.setattr(teacher, "CHECKSUMS", CHECKSUMS)
    for _ in range(2):
        assert load_teacher("twitteraae").vocabulary.words == ["zoka", "a\x85b", "veli"]
    assert site.asked == [WORDS_FILE, COUNTS_FILE]
    assert {path.name: path.read_bytes() for path in site.cache.iterdir()} == FILES


def test_a_cached_file_that_has_changed_is_fetched_again(site):
    download(site.url, CHECKSUMS)
    (site.cache / COUNTS_FILE).write_text("1 1 1 1\n")
    assert download(site.url, CHECKSUMS) == str(site.cache)
    assert (site.cache / COUNTS_FILE).read_bytes() == FILES[COUNTS_FILE]
    assert site.asked == [WORDS_FILE, COUNTS_FILE, COUNTS_FILE]


def test_a_download_with_another_checksum_is_discarded(site, folder):
    (folder / COUNTS_FILE).write_text("1 1 1 1\n" * 3)
    with pytest.raises(InputError, match=f"{COUNTS_FILE} does not have the pinned SHA-256"):
        download(site.url, CHECKSUMS)
    assert os.listdir(site.cache) == [WORDS_FILE]


def test_a_failed_download_says_what_to_do(site, folder):
    (folder / WORDS_FILE).unlink()
    with pytest.raises(
        InputError, match=f"{WORDS_FILE} cannot be downloaded .* give their folder to --teacher"
    ):
        download(site.url, CHECKSUMS)


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(site):
    site.cache.write_text("a file")
    with pytest.raises(InputError, match=r"cache cannot be written.*FAIRTRACK_CACHE"):
        download(site.url, CHECKSUMS)
