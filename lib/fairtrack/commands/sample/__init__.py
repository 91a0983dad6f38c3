"""`sample`: the posts to label next."""
