"""Errors, the shared words as types, and the schemas of tables."""
