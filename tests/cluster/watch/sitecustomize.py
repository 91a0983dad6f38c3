"""Python loads this into the executors' workers. On SIGURG, one that is training a network stands still.

It only looks at the stack, and changes nothing of fairtrack's. Other processes ignore that signal.
"""

import os
import signal
import traceback
from contextlib import suppress


def _stop_if_training(_, frame):
    stack = traceback.extract_stack(frame)
    in_keras = any("/keras/" in each.filename and each.name == "train_on_batch" for each in stack)
    if in_keras and any("/fairtrack/models/" in each.filename for each in stack):
        # Only the first to be caught.
        with suppress(FileExistsError):
            os.symlink(str(os.getpid()), os.environ["CAUGHT_TRAINING"])
            os.kill(os.getpid(), signal.SIGSTOP)


signal.signal(signal.SIGURG, _stop_if_training)
