"""From predictions to the tables of gaps, for every command that has both."""
