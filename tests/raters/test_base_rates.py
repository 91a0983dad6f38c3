import numpy as np
import pandas as pd
import pytest

import fairtrack
from fairtrack.stats.fair_raters import fair_rates


def panel(items, seed=0, extra_misses=0.0):
    """Three raters who err 15% of the time. Half of group a is positive, and 8% of group b."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"item": range(items), "group": np.resize(["a", "b"], items)})
    rows["truth"] = random.random(items) < np.where(rows["group"] == "a", 0.5, 0.08)
    rows = rows.merge(pd.DataFrame({"rater": ["Anke", "Bram", "Cleo"]}), "cross")
    missed = (rows["rater"] == "Cleo") & (rows["group"] == "b") & (random.random(len(rows)) < extra_misses)
    return rows.assign(positive=(rows["truth"] ^ (random.random(len(rows)) < 0.15)) & ~missed)


def gaps_of(rows):
    options = {"item": "item", "rater": "rater", "rating": "positive", "group": "group"}
    return fairtrack.raters(rows, **options, positive="1", reference="a").rater_gaps


def test_fair_raters_are_not_blamed_for_a_groups_base_rate():
    rows = panel(20_000)
    gaps = gaps_of(rows)
    assert set(gaps["verdict"]) == {"no-evidence"}
    together = gaps[gaps["rater"].isna()].set_index(["consensus", "group", "metric"])
    assert together.loc[("others", "b", "fnr"), "gap"] > 0.1
    assert "base rates" in together.loc[("others", "b", "fnr"), "reason"]
    assert list(fair_rates(rows)[together.index]) == pytest.approx(list(together["rate"]), abs=0.02)


def test_a_biased_rater_is_still_found_where_base_rates_differ():
    found = gaps_of(panel(3000, extra_misses=0.5)).query("verdict == 'gap' and metric == 'fnr'")
    assert set(found["rater"].dropna()) == {"Cleo"}
