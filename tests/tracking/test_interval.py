import pandas as pd


def test_a_rerun_that_would_lose_results_is_refused(cli, run, labelled, tmp_path):
    days = [tmp_path / f"{day}.csv" for day in ("monday", "tuesday")]
    posts = labelled(400, 2)
    for place, day in enumerate(days):
        posts[place::2].to_csv(day, index=False)
    command = ["interval", "audit", tmp_path / "weeks", "--start", "2026-01-05", "--end", "2026-01-12"]
    command += ["--from", run, "--task", "sick", *(word for day in days for word in ("--input", day))]
    assert cli(*command).status == 0
    (gaps,) = tmp_path.glob("weeks/*/audit/gaps")
    before = pd.read_parquet(gaps)

    def refusal():
        outcome = cli(*command)
        assert outcome.status == 2
        pd.testing.assert_frame_equal(pd.read_parquet(gaps), before)
        return outcome.err

    days[0].unlink()
    assert "monday.csv' is empty or not there, but" in refusal()
    for day in days:
        posts[:0].to_csv(day, index=False)
    assert "has no rows, but" in refusal()
