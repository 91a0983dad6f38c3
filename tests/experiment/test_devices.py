import os
from functools import partial

from fairtrack.runtime.devices import call_on


def test_a_fit_sees_only_the_gpus_of_its_task_even_when_they_change():
    visible = partial(os.getenv, "CUDA_VISIBLE_DEVICES")
    assert [call_on(gpus, 1, visible) for gpus in (["3"], ["0", "1"])] == ["3", "0,1"]
