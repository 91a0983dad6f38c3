"""Keeps the chatter of the JVM and of TensorFlow off the user's terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def output_to(path: str, descriptors: tuple[int, ...] = (1, 2)) -> Iterator[None]:
    """Redirect file descriptors. Native code obeys, and a child started inside stays redirected."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in descriptors}
    try:
        with open(path, "ab") as log:
            for descriptor in descriptors:
                os.dup2(log.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
