import gzip
import struct
import zipfile

import numpy as np
import pytest

from fairtrack import InputError
from fairtrack.text.vectors import check_vectors, load_vectors

# As bytes, the first vector starts with a line break and holds a space.
AWKWARD = struct.unpack("<f", b"\n \x80?")[0]
VECTORS = {"the": [AWKWARD, -1.5, 2.0], "flu": [0.25, 1e-5, -3.0], "грипп": [4.0, 5.0, 6.0]}


def glove(vectors, end="\n"):
    return "".join(f"{word} {' '.join(map(repr, row))}{end}" for word, row in vectors.items()).encode()


def header(vectors):
    return f"{len(vectors)} {len(next(iter(vectors.values())))}\n".encode()


def binary(vectors, end=b"\n"):
    return header(vectors) + b"".join(
        word.encode() + b" " + struct.pack(f"<{len(row)}f", *row) + end for word, row in vectors.items()
    )


FORMATS = {
    "glove": glove(VECTORS),
    "glove from Windows": b"\xef\xbb\xbf" + glove(VECTORS, "\r\n"),
    "word2vec text": header(VECTORS) + glove(VECTORS),
    "word2vec binary": binary(VECTORS),
    "word2vec binary with no line breaks": binary(VECTORS, b""),
    "fastText": header(VECTORS) + glove(VECTORS, " \n"),
}


def written(path, content):
    path.write_bytes(content)
    return str(path)


def zipped(folder, members):
    with zipfile.ZipFile(folder / "v.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return str(folder / "v.zip")


PACKINGS = {
    "plain": lambda folder, content: written(folder / "v", content),
    "gz": lambda folder, content: written(folder / "v.gz", gzip.compress(content)),
    "zip": lambda folder, content: zipped(folder, {"v": content, "__MACOSX/._v": b"x", ".DS_Store": b"x"}),
    "named in a zip": lambda folder, content: zipped(folder, {"a": b"x", "in/v": content}) + "/in/v",
    "gz in a zip": lambda folder, content: zipped(folder, {"v.gz": gzip.compress(content)}),
}


def loaded(path, words):
    vectors = load_vectors(path, words)
    assert vectors.matrix.dtype == np.float32
    return dict(zip(vectors.words, vectors.matrix.tolist(), strict=True))


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_every_format_gives_the_vectors_of_the_words_asked_for(tmp_path, content, pack):
    path = pack(tmp_path, content)
    assert check_vectors(path).path == str(next(tmp_path.iterdir()))
    assert loaded(path, ["грипп", "absent", "the"]) == {word: VECTORS[word] for word in ("the", "грипп")}


def test_a_binary_file_of_several_buffers(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(2500, 300)).astype(np.float32)
    vectors = {f"w{number}": row for number, row in enumerate(matrix.tolist())}
    assert loaded(written(tmp_path / "v.bin", binary(vectors)), vectors) == vectors


def test_a_word_takes_the_nearest_spelling_that_the_file_has(tmp_path):
    words = ["Flu", "flu", "FLU", "Paris", "PARIS", "oclock", "cool", "col", "so", "#own", "own", "10"]
    path = written(tmp_path / "v", glove({word: [float(at), 0.0] for at, word in enumerate(words)}))
    found = loaded(path, ["flu", "#flu", "paris", "o'clock", "coool", "sooo", "#own", "1000"])
    assert {word: words[int(vector[0])] for word, vector in found.items()} == {
        "flu": "flu",
        "#flu": "flu",
        "paris": "Paris",
        "o'clock": "oclock",
        "coool": "cool",
        "sooo": "so",
        "#own": "#own",
    }


def test_a_contraction_takes_the_words_that_it_stands_for_and_never_a_look_alike(tmp_path):
    meant = {"i'll": "i will", "we're": "we are", "she'd": "she would", "won't": "will not", "it's": "it"}
    meant |= {"can't": "can not", "shouldn't've": "should not have", "i'm": "i'm"}
    words = sorted({*" ".join(meant.values()).split(), "ill", "were", "shed", "wont", "its", "cant", "hell"})
    unit = dict(zip(words, np.eye(len(words)).tolist(), strict=True))
    found = loaded(written(tmp_path / "v", glove(unit)), [*meant, "he'll"])
    parts = {word: {words[at] for at in np.flatnonzero(vector)} for word, vector in found.items()}
    assert parts == {word: set(each.split()) for word, each in meant.items()}


def test_a_glove_word_with_spaces_is_passed_over(tmp_path):
    path = written(tmp_path / "v", b". 1 2\n. . . 3 4\nflu 5 6\n")
    assert loaded(path, [".", "flu"]) == {".": [1, 2], "flu": [5, 6]}


DAMAGED = {
    "empty": ("v", b"", "first line"),
    "prose": ("v", b"flu is no vector\n", "could not convert"),
    "tabs": ("v", b"flu\t1\t2\n", "entry 1 "),
    "a short line": ("v", b"the 1 2 3\nflu 1 2\n", "entry 2 "),
    "not a number": ("v", b"the 1 2\nflu nan 2\n", "'flu' is not 2 finite numbers"),
    "text that could pass for binary": ("v", b"1 2\nflu 0.12345 nan\n", "'flu' is not 2 finite numbers"),
    "a header with too few dimensions": ("v", b"1 2\nflu 1 2 3\n", "entry 1 "),
    "a header with no dimensions": ("v", b"1 0\nflu \n", "header"),
    "a header with no words": ("v", b"0 3\n", "header"),
    "text cut short": ("v", b"4 3\n" + glove(VECTORS), "after 3 of the 4 words"),
    "binary cut short": ("v", binary(VECTORS)[:-5], "after 2 of the 3 words"),
    "a whole fastText model": ("v.bin", b"\xba\x16\x4f\x2f\x0c\0\0\0", ".vec file published beside it"),
    "gz cut short": ("v.gz", gzip.compress(glove(VECTORS))[:-12], "ended before"),
    "no gz": ("v.gz", glove(VECTORS), "Not a gzipped file"),
    "no zip": ("v.zip", glove(VECTORS), "not a zip file"),
}


@pytest.mark.parametrize(
    "read", [check_vectors, lambda path: load_vectors(path, ["flu"])], ids=["check", "load"]
)
@pytest.mark.parametrize(("name", "content", "said"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, read, name, content, said):
    path = written(tmp_path / name, content)
    with pytest.raises(InputError) as error:
        read(path)
    assert path in str(error.value)
    assert said in str(error.value)


def test_a_zip_in_a_compression_that_python_lacks(tmp_path):
    zipped(tmp_path, {"v": glove(VECTORS)})
    content = bytearray((tmp_path / "v.zip").read_bytes())
    # Deflate64, which Windows picks for large files.
    content[content.index(b"PK\x01\x02") + 10] = 9
    with pytest.raises(InputError, match="compression method"):
        check_vectors(written(tmp_path / "v.zip", content))


@pytest.mark.parametrize("member", ["", "/75d.txt"])
def test_a_zip_of_several_files_lists_them(tmp_path, member):
    path = zipped(tmp_path, {"50d.txt": glove(VECTORS), "100d.txt": glove(VECTORS)})
    with pytest.raises(InputError, match=r"'50d\.txt', '100d\.txt'.*v\.zip/NAME"):
        check_vectors(path + member)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="absent cannot be read: No such file"):
        check_vectors(str(tmp_path / "absent"))


def test_vectors_for_none_of_the_words(tmp_path):
    with pytest.raises(InputError, match="none of the 2 words"):
        load_vectors(written(tmp_path / "v", glove(VECTORS)), ["velm", "oshka"])
