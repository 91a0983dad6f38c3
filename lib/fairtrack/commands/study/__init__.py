"""A study's file and its inputs, for `init`, `plan` and `run`."""
