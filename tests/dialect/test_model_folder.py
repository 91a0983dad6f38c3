import json
import os

import numpy as np
import pytest

from fairtrack import InputError
from fairtrack.classifiers.tagger.loading import load_tagger


def test_the_folder_is_json_and_plain_arrays(random_tagger, tagger_folder):
    assert sorted(os.listdir(tagger_folder)) == ["tagger.json", "vocabulary.json", "weights.npz"]
    card = json.loads((tagger_folder / "tagger.json").read_text())
    assert (card["format_version"], card["tokenizer"]) == (1, {"name": "tweet", "version": 1})
    assert json.loads((tagger_folder / "vocabulary.json").read_text()) == random_tagger.words
    with np.load(tagger_folder / "weights.npz", allow_pickle=False) as arrays:
        np.testing.assert_equal(dict(arrays), random_tagger.weights)


def test_what_is_loaded_is_what_was_saved(random_tagger, tagger_folder):
    loaded = load_tagger(str(tagger_folder))
    assert (loaded.classes, loaded.score_class) == (["Oshka", "Tyru", "Velm"], "Tyru")
    assert loaded.words == random_tagger.words
    np.testing.assert_equal(loaded.weights, random_tagger.weights)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format_version": 2}, "format version 2, .* reads version 1. Upgrade"),
        ({"tokenizer": {"name": "tweet", "version": 2}}, "version 2 of the tokenizer 'tweet'"),
        ({"tokenizer": {"name": "other", "version": 1}}, "tokenizer 'other'"),
        ({"classes": ["Velm", "Tyru", "Oshka"]}, "do not belong together"),
        ({"score_class": "absent"}, "damaged"),
        ({"tokenizer": None}, "damaged"),
    ],
)
def test_a_card_that_is_later_or_altered_is_refused(tagger_folder, change, said):
    card = tagger_folder / "tagger.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(InputError, match=said):
        load_tagger(str(tagger_folder))


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "something else": lambda path: path.write_text('["w0"]'),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("name", ["tagger.json", "vocabulary.json", "weights.npz"])
def test_a_damaged_file_is_refused(tagger_folder, name, damage):
    damage(tagger_folder / name)
    with pytest.raises(InputError) as error:
        load_tagger(str(tagger_folder))
    assert str(tagger_folder) in str(error.value)


@pytest.mark.parametrize(
    "alter",
    [lambda table: table + 1, lambda table: table.reshape(12, -1), lambda table: table.view(np.int32)],
    ids=["values", "shape", "type"],
)
def test_other_weights_are_refused(random_tagger, tagger_folder, alter):
    weights = random_tagger.weights
    np.savez(tagger_folder / "weights.npz", **weights | {"embedding": alter(weights["embedding"])})
    with pytest.raises(InputError, match="do not belong together"):
        load_tagger(str(tagger_folder))


def test_a_pickle_among_the_weights_is_not_run(random_tagger, tagger_folder, tmp_path):
    class Trace:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tagger_folder / "weights.npz", **random_tagger.weights | {"embedding": np.array([Trace()])})
    with pytest.raises(InputError, match="damaged"):
        load_tagger(str(tagger_folder))
    assert not (tmp_path / "ran").exists()
