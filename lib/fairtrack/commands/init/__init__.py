"""`init`: drafts a study for the columns of an input."""
