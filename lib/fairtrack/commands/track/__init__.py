"""`track`: from unlabelled posts to a signal that is corrected for each group."""
