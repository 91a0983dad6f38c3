import pandas as pd
import pytest

import fairtrack


def test_the_examples_asked_for_settle_it_and_far_fewer_do_not(rows_of, audited):
    def gate(negatives):
        errors = negatives // 10
        return fairtrack.gate(
            audited(rows_of(a=[1000, 200, 0, 1800], b=[500, errors, 0, negatives - errors])), 0.05
        )

    fpr = gate(20).gaps.iloc[0]
    assert (fpr.outcome, fpr.reference_more) == ("too-little-evidence", 0)
    assert fpr.posts == pytest.approx(fpr.more * 520 / 20, abs=1)
    assert gate(20 + int(fpr.more)).outcome == "pass"
    assert gate(int(0.8 * fpr.more)).outcome == "too-little-evidence"


def test_an_undefined_gap_never_passes_and_a_failure_outranks_it(rows_of, audited):
    rows = rows_of(a=[500, 0, 0, 500], b=[0, 0, 0, 500])
    assert fairtrack.gate(audited(rows), 0.9).outcome == "too-little-evidence"
    assert fairtrack.gate(audited(pd.concat([rows, rows_of(c=[9, 90, 0, 10])])), 0.5).outcome == "fail"


def test_options_choose_cells(cli, rows_of, audited, tmp_path):
    fair, unfair = (rows_of(a=[500, 0, 0, 500], b=[400 - missed, 0, missed, 400]) for missed in (0, 200))
    audited(pd.concat([fair.assign(system="new"), unfair.assign(system="old")]), model="system", out=tmp_path)
    choices = ([], ["--model", "new"], ["--model", "old"], ["--model", "newer"], ["--max-gap", 5])
    assert [cli("gate", tmp_path, "--max-gap", 0.05, *each).status for each in choices] == [3, 0, 3, 2, 2]
    assert cli("gate", tmp_path / "absent", "--max-gap", 0.05).status == 2
