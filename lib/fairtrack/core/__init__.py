"""Errors, the shared words as types, and the schemas of tables."""

VERSION = "0.1.0"
