"""`features`: from posts to one row an author."""
