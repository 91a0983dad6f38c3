"""The arithmetic of `track` within kinds of post: borrowed rates, the total, and cautions."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from fairtrack.stats import signals
from fairtrack.stats.borrowing import borrowed
from fairtrack.stats.kind_rates import rates_by_kind

KINDS = ["headline", "personal", "unlabelled"]
# The FPR and the FNR.
ERRORS = {"headline": (0.02, 0.4), "personal": (0.3, 0.1)}
FIGURES = ["posts", "raw", "corrected", "ci_low", "ci_high", "headlines", "caution"]


def rates_of(sizes, errors=ERRORS):
    """From a test set with exactly these errors. `sizes` are a group's examples of each kind and label."""
    tested = pd.concat(
        (
            pd.DataFrame({"wrong": np.arange(size) < round(size * rate)}).assign(
                group=group, kind=kind, positive=positive
            )
            for group, size in sizes.items()
            for kind, rates in errors.items()
            for positive, rate in zip((False, True), rates, strict=True)
        ),
        ignore_index=True,
    )
    tested = tested.assign(negative=~tested["positive"], flagged=tested["positive"] != tested["wrong"])
    return rates_by_kind(tested.assign(unit=tested.index, weight=1.0, passed=True), KINDS, groups_alike=True)


def tracked(rates, *rows, **options):
    counts = pd.DataFrame(rows, columns=["period", "group", "kind", "posts", "flagged"])
    headlines = counts["posts"] * (counts["kind"] == "headline")
    counts = counts.assign(region=None, passed=counts["posts"], headlines=headlines)
    return signals.signals_of(counts, rates, 10, **options)


def flagged(kind, posts, share):
    fpr, fnr = ERRORS[kind]
    return kind, posts, round(posts * (share * (1 - fnr) + (1 - share) * fpr))


@pytest.mark.parametrize("headlines", [10_000, 50_000, 90_000])
def test_each_kind_is_corrected_by_its_own_rates_and_added_up_by_the_mix(headlines):
    kinds = flagged("headline", headlines, 0.05), flagged("personal", 100_000 - headlines, 0.6)
    row = tracked(rates_of({"a": 20_000}), *(("w", "a", *kind) for kind in kinds))[0].iloc[0]
    truth = 0.6 - 0.55 * headlines / 100_000
    assert row.corrected == pytest.approx(truth, abs=5e-4)
    assert row.ci_low < truth < row.ci_high < row.ci_low + 0.02
    assert (row.headlines, row.caution) == (headlines / 100_000, None)


def test_the_interval_of_large_counts_is_that_of_the_delta_method():
    size, posts, shares = 5000, 20_000, {"headline": 0.2, "personal": 0.6}
    rows = [("w", "a", *flagged(kind, posts, share)) for kind, share in shares.items()]
    variance = 0
    for (*_, count), (fpr, fnr), p in zip(rows, ERRORS.values(), shares.values(), strict=True):
        of_rates = ((1 - p) ** 2 * fpr * (1 - fpr) + p**2 * fnr * (1 - fnr)) / size
        variance += (count * (posts - count) / posts**3 + of_rates) / (1 - fpr - fnr) ** 2 / 4
    row = tracked(rates_of({"a": size}), *rows)[0].iloc[0]
    assert row.ci_high - row.ci_low == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.01)


def test_few_posts_get_part_of_the_correction():
    rates, plain = rates_of({"a": 5000}), (0.4 - 0.3) / 0.6
    signal = tracked(rates, ("few", "a", "personal", 20, 8), ("many", "a", "personal", 20_000, 8000))[0]
    few, many = signal.itertuples()
    assert few.ci_low < plain < few.corrected - 0.02 < few.raw < few.ci_high
    assert many.corrected == pytest.approx(plain, abs=0.002)


def test_a_small_group_borrows_and_its_interval_still_holds_its_own_rate():
    found = borrowed(np.array([[3.0], [54]]), np.array([[25.0], [200]]))
    assert 0.15 < found.rate[0, 0] < 0.25
    assert found.rate[1, 0] == pytest.approx(0.27, abs=0.005)
    assert (found.cautious.low[0, 0], found.cautious.high[0, 0]) == pytest.approx(
        proportion_confint(3, 25, method="wilson"), abs=0.01
    )


def test_a_real_gap_is_kept_even_in_a_kind_that_the_group_lacks():
    found = borrowed(np.array([[60.0, 0], [100, 100]]), np.array([[200.0, 0], [2000, 2000]]))
    assert found.rate[0, 0] == pytest.approx(0.3, abs=0.002)
    assert found.rate[0, 1] > 0.2


def test_groups_that_a_model_treats_differently_keep_their_own_level():
    found = borrowed(np.array([[3.0], [54]]), np.array([[25.0], [200]]), groups_alike=False)
    assert found.rate[0, 0] == pytest.approx(3 / 25, abs=0.01)


@pytest.mark.parametrize("fpr", [0.25, 0.35, 0.45, 0.6])
def test_a_borrowed_interval_covers_however_much_the_group_differs(fpr):
    random, sizes = np.random.default_rng(0), np.array([[25, 3], [500, 500]])
    truth = np.array([[fpr, fpr], [0.25, 0.25]])
    found = [borrowed(random.binomial(sizes, truth), sizes).cautious for _ in range(400)]
    assert np.mean([each.low[0, 0] < fpr < each.high[0, 0] for each in found]) > 0.91


def test_the_total_weighs_each_groups_corrected_share_by_its_posts():
    rows = ("w", "a", *flagged("personal", 3000, 0.2)), ("w", "b", *flagged("headline", 1000, 0.6))
    signal, total = tracked(rates_of({"a": 2000, "b": 2000}), *rows)
    row = total.iloc[0]
    assert "group" not in total
    assert (row.posts, row.headlines) == (4000, 0.25)
    assert row.corrected == pytest.approx(np.average(signal["corrected"], weights=signal["posts"]))
    assert row.ci_low < 0.3 < row.ci_high


def test_groups_that_share_their_rates_do_not_average_their_errors_away():
    groups = [f"small {number}" for number in range(9)]
    rates = rates_of({"large": 500} | dict.fromkeys(groups, 10))
    rows = [("w", group, *flagged("personal", 10**6, 0.5)) for group in groups]
    shared, apart = (tracked(each, *rows)[1].iloc[0] for each in (rates, rates.assign(borrowed=0)))
    assert shared.ci_high - shared.ci_low > 1.3 * (apart.ci_high - apart.ci_low)


def test_nothing_that_is_shown_depends_on_a_suppressed_cell():
    rates, shown = rates_of({"a": 500, "b": 500}), ("w", "a", "personal", 200, 90)
    first, second = (
        tracked(rates, shown, ("w", "b", *hidden), different_periods=["w"])
        for hidden in (("headline", 9, 9), ("unlabelled", 2, 0))
    )
    for one, other in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(one, other)
    signal, total = first
    assert signal.loc[1, FIGURES].isna().all()
    assert total["posts"].item() == 200
    assert signals.PARTLY_SUPPRESSED in total["caution"].item()


def test_a_group_with_no_rates_may_have_any_share_in_the_total():
    known = ("a", *flagged("personal", 9000, 0.5))
    unknown = [(week, "new", "personal", posts, posts // 2) for week, posts in (("1", 1000), ("2", 10_000))]
    total = tracked(rates_of({"a": 5000}), ("1", *known), ("2", *known), *unknown)[1]
    some, most = total.itertuples()
    assert some.ci_low < 0.45 < 0.55 < some.ci_high
    assert some.caution == signals.PARTLY_UNCORRECTED
    assert (most.reason, most.posts) == (signals.MOSTLY_UNCORRECTED, 19_000)
    assert np.isnan(most.corrected)


@pytest.mark.parametrize(
    ("errors", "odd", "caution"),
    [
        (ERRORS, ("unlabelled", 500, 200), signals.RARE_KIND),
        (ERRORS | {"headline": (0.0, 1.0)}, ("headline", 500, 0), signals.UNCLEAR_KIND),
        (ERRORS | {"headline": (0.2, 0.2)}, ("headline", 500, 10), signals.IMPOSSIBLE_KIND),
    ],
)
def test_a_caution_stands_in_its_own_weeks_rows(errors, odd, caution):
    usual = ("a", *flagged("personal", 500, 0.6))
    for table in tracked(rates_of({"a": 500}, errors), ("1", *usual), ("2", *usual), ("2", "a", *odd)):
        quiet, strange = table.itertuples()
        assert quiet.caution is None
        assert caution in strange.caution
        # The personal posts alone make up .3.
        assert 0.28 < strange.corrected < strange.ci_high


def test_a_week_of_one_unlabelled_kind_is_not_corrected():
    row = tracked(rates_of({"a": 500}), ("w", "a", "unlabelled", 500, 200))[0].iloc[0]
    assert (row.raw, row.reason) == (0.4, signals.NO_CLEAR_KIND)


def test_a_kind_whose_positives_are_never_flagged_leaves_the_interval_wide():
    rates = rates_of({"a": 500}, ERRORS | {"headline": (0.0, 1.0)})
    row = tracked(rates, ("w", "a", *flagged("personal", 500, 0.6)), ("w", "a", "headline", 500, 0))[0].iloc[
        0
    ]
    assert row.ci_low < 0.3
    assert row.ci_high >= 0.8


def test_the_posts_of_one_unit_are_one_piece_of_evidence():
    tested = pd.DataFrame({"positive": [True, False] * 200, "flagged": [True, False, True, True] * 100})
    tested = tested.assign(negative=~tested["positive"], group="a", kind="any", weight=1.0, passed=True)
    apart, tied = (
        rates_by_kind(tested.assign(unit=tested.index // size), ["any"], True).iloc[0] for size in (1, 40)
    )
    assert tied.fpr == pytest.approx(apart.fpr)
    assert tied.fpr_high - tied.fpr_low > 3 * (apart.fpr_high - apart.fpr_low)
