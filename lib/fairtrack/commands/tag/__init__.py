"""`tag`: from posts to their dialects."""
