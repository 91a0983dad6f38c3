"""Each command gives the tables that the release gave, from the release's own tagger and saved models."""

import shutil

import pytest

import fairtrack

from .commands import COMMANDS, LAST_INTERVAL, STEPS_OF_LAST_INTERVAL, run_all

WITHOUT_SPARK = ["audit", "audit-tagger", "sample", "raters"]
OVER_RELEASED = ["study", "intervals"]
ON_SPARK = [name for name in COMMANDS if name not in WITHOUT_SPARK + OVER_RELEASED]


@pytest.mark.parametrize("name", WITHOUT_SPARK)
def test_a_command_without_spark_gives_the_released_results(workplace, name):
    run_all(COMMANDS[name], "today")
    workplace.assert_as_released(name, "today")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["audit", "raters"])
def test_a_command_replaces_its_released_results(workplace, name):
    run_all(COMMANDS[name], f"outputs/{name}")
    assert workplace.untouched(name) == []
    workplace.assert_as_released(name, f"outputs/{name}")


@pytest.mark.parametrize("name", ON_SPARK)
def test_a_command_on_spark_gives_the_released_results(spark, workplace, name):
    run_all(COMMANDS[name], "today")
    workplace.assert_as_released(name, "today")


def test_a_study_run_over_its_released_folder_gives_the_same_results(spark, workplace):
    run_all(COMMANDS["study"], "outputs/study")
    # The release's finished fits are there, but other code made them.
    assert fairtrack.load_results("outputs/study").manifest["stages"]["fit"]["reused"] == 0
    assert workplace.untouched("study") == []
    workplace.assert_as_released("study", "outputs/study")


def test_an_interval_added_to_released_ones_gives_the_same_history(spark, workplace):
    shutil.rmtree(f"outputs/intervals/{LAST_INTERVAL}")
    run_all(STEPS_OF_LAST_INTERVAL, "outputs/intervals")
    earlier = {name.partition("/")[0] for name in workplace.untouched("intervals")}
    assert earlier == {"2024-01-01_2024-01-08", "2024-01-08_2024-01-15"}
    workplace.assert_as_released("intervals", "outputs/intervals")
