"""Python loads this into the executors' workers. On SIGURG, one that is training a network stands still.

It only looks at the stack, and changes nothing of fairtrack's. Other processes ignore that signal.
"""

import os
import signal
import traceback
from contextlib import suppress


def _stop_if_training(_, frame):
    stack = traceback.extract_stack(frame)
    in_a_step = any(each.name == "train_on_batch" for each in stack)
    if in_a_step and any("/fairtrack/models/" in each.filename for each in stack):
        # Only the first to be caught.
        with suppress(FileExistsError):
            os.symlink(str(os.getpid()), os.environ["CAUGHT_TRAINING"])
            os.kill(os.getpid(), signal.SIGSTOP)


signal.signal(signal.SIGURG, _stop_if_training)
