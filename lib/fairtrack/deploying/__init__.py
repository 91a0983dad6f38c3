"""The model that a study ends with: its training, its card and its folder."""
