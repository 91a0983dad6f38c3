"""`train-tagger`: from posts and a source of labels to a tagger."""
