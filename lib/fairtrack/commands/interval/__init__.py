"""`interval`: one step of one interval, for a scheduler."""
