"""The features of a person, from their posts."""
