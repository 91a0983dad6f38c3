"""A folder of intervals: the steps that fill it on a schedule, and what moved from one to the next."""
