import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrack.commands.run.runs import split_task
from fairtrack.commands.study.file import load_study
from fairtrack.stats.splits import CONDITIONS, Population, linked_units
from fairtrack.text.tweets import tokenize


def population(seed, size=1000, units=None):
    random = np.random.default_rng(seed)
    return Population(
        (random.random(size) < 0.3).astype(int),
        random.choice(["a", "b", "c"], size, p=[0.8, 0.12, 0.08]),
        np.arange(size) if units is None else random.integers(units, size=size),
        "a",
    )


@given(st.sampled_from(sorted(CONDITIONS)), st.integers(0, 1000))
def test_no_unit_is_on_two_sides(condition, seed):
    people = population(seed, 300, units=200)
    split = CONDITIONS[condition](people, np.random.default_rng(seed))
    train, validation, test = (set(people.units[rows]) for rows in vars(split).values())
    assert train
    assert test
    assert len(train | validation | test) == len(train) + len(validation) + len(test)


@given(st.integers(0, 1000))
def test_natural_tests_a_fifth_of_each_label_in_each_group(seed):
    people = population(seed)
    split = CONDITIONS["natural"](people, np.random.default_rng(seed))
    strata = pd.Series(people.groups) + pd.Series(people.labels).astype(str)
    assert (strata[split.test].value_counts() - strata.value_counts() / 5).abs().max() < 1
    assert len(split.validation) == pytest.approx(160, abs=6)
    assert sorted(np.concatenate(list(vars(split).values()))) == list(range(1000))


def test_unseen_trains_on_the_reference_and_tests_all_the_others():
    people = population(0)
    split = CONDITIONS["unseen"](people, np.random.default_rng(0))
    assert set(people.groups[split.train]) == set(people.groups[split.validation]) == {"a"}
    assert set(np.flatnonzero(people.groups != "a")) <= set(split.test)
    assert (people.groups[split.test] == "a").sum() == pytest.approx((people.groups == "a").sum() / 5, abs=2)


def test_a_shared_text_chains_two_authors_together():
    texts, authors = pd.Series(["x", "y", "y", "z", "w"]), pd.Series(["1", "1", "2", None, None])
    units = linked_units(5, [texts, authors])
    assert units[0] == units[1] == units[2]
    assert len(set(units)) == 3


@given(st.integers(0, 1000))
def test_every_share_and_balanced_test_the_same_examples(seed):
    people = population(seed)
    others = people.groups != "a"
    names = ("share-0", "share-40", "share-100", "balanced")
    splits = [CONDITIONS[name](people, np.random.default_rng(seed)) for name in names]
    assert all(np.array_equal(split.test, splits[0].test) for split in splits)
    half = others[splits[0].test].sum()
    assert half == pytest.approx(others.sum() / 2, abs=2)
    learnt = [others[np.concatenate([split.train, split.validation])] for split in splits]
    assert [each.sum() for each in learnt] == pytest.approx([0, 0.4 * half, half, half], abs=5)
    assert (~learnt[3]).sum() == pytest.approx(learnt[3].sum(), abs=2)


def test_a_prolific_author_is_tested_as_often_as_anyone():
    people = population(0)
    prolific = np.flatnonzero(people.groups == "b")[::2]
    people.units[prolific] = prolific[0]
    tested = [
        prolific[0] in CONDITIONS["natural"](people, np.random.default_rng(seed)).test for seed in range(200)
    ]
    assert np.mean(tested) == pytest.approx(0.2, abs=0.07)


@pytest.mark.parametrize(
    ("condition", "authors", "warning"),
    [
        ("natural", 100, ""),
        ("unseen", 1000, ""),
        ("unseen", 100, "are not trained on"),
        ("natural", 8, "never tested"),
    ],
)
def test_the_cost_of_keeping_authors_together_is_told(small_study, condition, authors, warning):
    people, study = (
        population(0),
        load_study(small_study, [("design", {"conditions": condition, "splits": 1})]),
    )
    examples = pd.DataFrame({"id": people.units, "label": people.labels, "group": people.groups})
    examples = examples.assign(author=people.units % authors, tokens=[[f"w{n}"] for n in people.units])
    warnings = " ".join(split_task(study, "sick", examples, "a").warnings)
    assert warning in warnings if warning else not warnings


@pytest.mark.parametrize(
    "copy",
    [
        "RT @lemi: {}".format,
        "@lemi {} http://example.com/x".format,
        "zojo! RT @lemi {}".format,
        lambda text: f"RT @lemi: {text}"[:139] + "…",
        lambda text: text.replace("ooo", "ooooo"),
    ],
)
def test_a_copy_is_never_on_the_other_side_from_its_original(small_study, copy):
    people = population(0, 200)
    originals = [f"grusp{n} zooo {'wembrix drallop ' * 9}quovil" for n in range(100)]
    texts = originals + [copy(text) for text in originals]
    examples = pd.DataFrame({"id": people.units, "label": people.labels, "group": people.groups})
    examples = examples.assign(author=None, text=texts, tokens=[tokenize(text) for text in texts])
    study = load_study(small_study, [("design", {"conditions": "natural", "splits": 2})])
    data = split_task(study, "sick", examples, "a")
    assert len(set(data.units)) == 100
    for split in data.splits.values():
        assert not set(split.test % 100) & set(np.r_[split.train, split.validation] % 100)
