"""`plan`: checks a study, and says what running it would take."""
