"""`demo`: the whole flow on a synthetic corpus with a planted gap."""
