import math

from hypothesis import given
from hypothesis import strategies as st

from fairtrack.runtime.scheduling import Job, bundled


def jobs_of(seconds):
    return [Job([number], print, (), False, each) for number, each in enumerate(seconds)]


def sizes(seconds, cores):
    return [len(task) for task in bundled(jobs_of(seconds), cores)]


def test_short_fits_share_a_task_only_where_every_core_has_plenty():
    assert sizes([3] * 300 + [600], cores=2) == [1] + [3] * 100
    assert sizes([3] * 300, cores=64) == [1] * 300
    assert sizes([0.1] * 20, cores=2) == [1] * 20
    assert sizes([math.inf] * 100, cores=1) == [1] * 100


@given(st.lists(st.floats(0.01, 30), max_size=80), st.integers(1, 4))
def test_every_job_is_sent_once_and_the_longest_first(seconds, cores):
    tasks = bundled(jobs_of(seconds), cores)
    sent = [job for task in tasks for job in task]
    assert sorted(job.runs[0] for job in sent) == list(range(len(seconds)))
    assert [job.seconds for job in sent] == sorted(seconds, reverse=True)
    assert all(sum(job.seconds for job in task) <= 10.001 for task in tasks if task[1:])
